"""The slow way in: whatever NumPy can read but DLPack cannot hand over as it is."""

import sys
from typing import Any

import numpy as np

from ingot._errors import Error

_WIDER = {"uint16": "int32", "uint32": "int64", "uint64": "int64"}
_HELD = {"bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"}


def check_unmasked(value: object, depth: int = 0) -> None:
    """Refuses an array that hides elements, also under `depth` levels of lists."""
    if "numpy.ma" not in sys.modules:  # then there is none, and the import takes time
        return
    if depth > 0 and isinstance(value, list | tuple):
        for item in value:
            check_unmasked(item, depth - 1)
    elif isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise Error(
            "asarray: a tensor has no mask, so the elements that this masked array hides would count.\n"
            "  Use its filled(value) or compressed(), or pass its data and its mask apart."
        )


def plain_array(value: object, dtype: str | None) -> tuple[Any, str]:
    """A dense array in the machine's byte order, and the name of the dtype that its bits have."""
    array = np.asarray(value, None if dtype == "bfloat16" else dtype)
    name = _WIDER.get(array.dtype.name, array.dtype.name)
    if name not in _HELD:
        raise Error(f"asarray: expected booleans, integers or real numbers, got the dtype {array.dtype}.")
    check_unmasked(value, array.ndim - 1)
    if array.dtype.name == "uint64" and array.max(initial=0) > np.iinfo(np.int64).max:
        raise Error(f"asarray: the number {array.max()} does not fit in int64.")
    if name == "bfloat16":
        return np.array(array, order="C").view(np.int16), name
    return np.array(array, name, order="C"), name


def as_bfloat16(bits: Any) -> Any:
    """An int16 array as the bfloat16 numbers that it holds the bits of."""
    try:
        import ml_dtypes
    except ImportError:
        raise Error("NumPy has no bfloat16.\n  Install ml_dtypes, or convert the tensor with astype().") from None
    return bits.view(ml_dtypes.bfloat16)
