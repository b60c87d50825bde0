"""What NumPy's and SciPy's functions do with a tensor.

A tensor with a fixed value is read. One that depends on a variable, a draw or an input would be frozen by that, and
cut off from its gradient. So the call goes to Ingot's own function, or is refused.
"""

import dis
import inspect
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

import ingot
from ingot._core import Tensor, _changing_source, _guard_reading
from ingot._errors import Error

_LIBRARIES = ("numpy.", "pandas.", "scipy.")
# The ufuncs that Ingot knows by another name. The rest are looked up by their own.
_RENAMED = {
    "absolute": "abs",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "expit": "sigmoid",
    "gammaln": "lgamma",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "power": "pow",
    "psi": "digamma",
    "right_shift": "bitwise_right_shift",
}
# `array + tensor` comes here as a ufunc, and is always a tensor.
_OPERATORS = {
    *(np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder, np.power, np.matmul),
    *(np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.left_shift, np.right_shift),
    *(np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal),
}
_REDUCTIONS = {np.all, np.any, np.argmax, np.argmin, np.max, np.mean, np.min, np.prod, np.std, np.sum, np.var}
# These only look at a value, or copy it as np.array does.
_READERS = {
    *(np.allclose, np.isclose, np.array_equal, np.array_equiv, np.array2string, np.array_repr, np.array_str),
    *(np.copy, np.save, np.savetxt, np.savez, np.savez_compressed, np.shares_memory, np.may_share_memory),
    *(np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj),
    *(np.empty_like, np.zeros_like, np.ones_like),
}


def _sources(arguments: object) -> Iterator[str]:
    if isinstance(arguments, Tensor):
        yield from filter(None, [_changing_source(arguments)])
    elif isinstance(arguments, list | tuple):
        for item in arguments:
            yield from _sources(item)


def _read(argument: Any) -> Any:
    if isinstance(argument, Tensor):
        return argument.numpy()
    return type(argument)(map(_read, argument)) if type(argument) in (list, tuple) else argument


def _call_on_values(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return function(*_read(args), **{key: _read(value) for key, value in kwargs.items()})


def _callers() -> tuple[list[str], FrameType | None]:
    """The modules of libraries that lie between this one and the user's frame, innermost first; and that frame."""
    modules = []
    frame = inspect.currentframe()
    while frame and (name := frame.f_globals.get("__name__", "")).startswith((__name__, *_LIBRARIES)):
        modules += [name] if name != __name__ else []
        frame = frame.f_back
    return modules, frame


def _is_testing() -> bool:
    return any(name.startswith("numpy.testing") for name in _callers()[0])


def _refusal(function: str, source: str) -> Error:
    return Error(
        f"{function} would freeze this tensor, which depends on {source}, and no gradient would pass.\n"
        "  Use Ingot's functions on it. To work with the value that it has now, pass np.asarray(tensor)."
    )


def _live(own: Callable[..., Tensor], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Tensor:
    """Whoever keeps a result of NumPy's expects it to keep its value, so reading it after a change is an error."""
    message = (
        f"NumPy's {own.__name__} was applied to a variable that has changed since. To keep a value, "
        f"pass np.asarray(tensor) to NumPy; to follow the variable, call ingot.{own.__name__}"
    )
    return _guard_reading(own(*args, **kwargs), [x for x in args if isinstance(x, Tensor)], message)


def check_reader(source: str) -> None:
    """Libraries, and the index of an array, read a tensor as np.asarray does. Only the caller tells them apart."""
    modules, frame = _callers()
    if modules and not _is_testing():
        raise _refusal(modules[-1].partition(".")[0], source)
    if frame and dis.opname[frame.f_code.co_code[frame.f_lasti]] in ("BINARY_SUBSCR", "BINARY_OP"):
        raise _refusal("Indexing a NumPy array", source)


def array_ufunc(ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
    if any(isinstance(out, Tensor) for out in kwargs.get("out", ())):
        raise TypeError("A tensor cannot be changed, so it cannot be the out of a NumPy function.")
    own = getattr(ingot, _RENAMED.get(ufunc.__name__, ufunc.__name__), None)
    can_pass_on = method == "__call__" and not kwargs and not _is_testing()
    # Before the search for a source, which would cost each operator a walk through the whole graph.
    if own and can_pass_on and ufunc in _OPERATORS and isinstance(inputs[0], np.ndarray | np.generic):
        return own(*inputs)
    source = next(_sources([*inputs, *kwargs.values()]), None)
    if own and can_pass_on and source:
        return _live(own, inputs, kwargs)
    if source and not _is_testing():
        raise _refusal(f"{ufunc.__name__}{' into an array' * ('out' in kwargs)}", source)
    return _call_on_values(getattr(ufunc, method), inputs, kwargs)


def array_function(function: Any, types: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    source = next(_sources([*args, *kwargs.values()]), None)
    if not source or function in _READERS or _is_testing():
        return _call_on_values(function, args, kwargs)
    if function in _REDUCTIONS and len(args) in (1, 2) and kwargs.keys() <= {"axis", "keepdims"}:
        return _live(getattr(ingot, function.__name__), args, kwargs)
    raise _refusal(f"{function.__module__}.{function.__name__}", source)
