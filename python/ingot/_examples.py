"""What programs hold in a row, as the file that they read it from would have it."""

import datetime
import decimal
import numbers
from collections.abc import Callable, Mapping
from typing import Any

# By name, since pandas and NumPy need not be installed.
_MISSING_TYPES = ("NAType", "NaTType", "MaskedConstant")
# From here on, a float stands for several whole numbers.
_LEAST_INEXACT = 2**53


def _duration_text(duration: datetime.timedelta) -> str:
    minutes, seconds = divmod(duration.seconds, 60)
    fraction = f".{duration.microseconds:06}" if duration.microseconds else ""
    return f"{duration.days} days {minutes // 60:02}:{minutes % 60:02}:{seconds:02}{fraction}"


def cell_text(value: Any) -> str | None:
    """The cell for a gap, a truth value, a time or a large whole number. None for anything else."""
    kind = type(value).__name__
    if kind in _MISSING_TYPES:
        return ""
    if kind in ("datetime64", "timedelta64") and str(value) == "NaT":
        return ""
    if kind == "timedelta64":
        value = value.astype("timedelta64[us]").item()
    if isinstance(value, datetime.timedelta):
        return _duration_text(value)
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if isinstance(value, bool) or kind == "datetime64":
        return str(value)
    if isinstance(value, numbers.Integral) and abs(int(value)) >= _LEAST_INEXACT:
        return str(int(value))
    if isinstance(value, decimal.Decimal) and value.is_finite() and abs(value) >= _LEAST_INEXACT:
        return f"{value:f}"
    return None


def named_values(example: Any, is_input: Callable[[str], bool]) -> dict[Any, Any] | None:
    """The values of a row by name, or None if the example is one value, such as an array."""
    if hasattr(example, "_asdict"):
        names, values = example._fields, example
    elif isinstance(example, Mapping):
        return dict(example)
    elif hasattr(example, "keys"):  # a pandas Series or a database's row
        names = list(example.keys())
        values = [example[name] for name in names]
    elif names := getattr(getattr(example, "dtype", None), "names", None):  # a NumPy record
        values = [example[name] for name in names]
    else:
        return None
    # Several numbers under other names may be the elements of one array.
    is_row = len(names) == 1 or any(is_input(str(name)) for name in names)
    return dict(zip(names, values, strict=True)) if is_row else None
