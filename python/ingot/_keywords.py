"""Short errors for a bound function whose signature, which nanobind would print whole, fills a screen."""

import difflib
import functools
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def with_short_errors(function: Callable[P, R]) -> Callable[P, R]:
    name = function.__name__
    known = re.findall(r"[( ](\w+): ", (function.__doc__ or "").partition("\n")[0])

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        for keyword in kwargs:
            if keyword not in known:
                hint = "".join(f" Did you mean '{near}'?" for near in difflib.get_close_matches(keyword, known, 1))
                raise TypeError(f"{name}() got an unexpected keyword argument '{keyword}'.{hint}")
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # raised by a callback, not by the binding
                raise
        given = [type(value).__name__ for value in args] + [f"{k}={type(v).__name__}" for k, v in kwargs.items()]
        raise TypeError(f"{name}() cannot take ({', '.join(given)}). help(ingot.{name}) has the types.")

    return checked
