"""A cost as a function of one flat vector, which is what SciPy's optimizers take."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ingot import _core
from ingot._core import Function, Tensor, Variable
from ingot._errors import Error

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ingot.typing import TensorLike


class Objective:
    """See `objective`. Every method that takes `x` leaves the variables at `x`."""

    def __init__(self, cost: Tensor, variables: Sequence[Variable], inputs: Sequence[Tensor] = ()) -> None:
        self._variables = list(variables)
        if not self._variables:
            raise Error("objective: expected at least one variable, got none.")
        for variable in self._variables:
            if not isinstance(variable, Variable):
                raise Error(f"objective: expected variables, got a {type(variable).__name__}.")
        if _core._has_draws(cost):
            raise Error(
                "objective: the cost holds a random draw, so each call would differ.\n  Keep the draw with eval()."
            )
        self._cost = cost
        self._inputs = list(inputs)
        self._gradients = _core.grad(cost, self._variables)
        self._ends = np.cumsum([variable.size for variable in self._variables])
        self.size = int(self._ends[-1])
        """The length of the flat vector."""
        self.x0 = np.array(self._flat(self._variables))
        """The variables' values when the objective was made."""

    def __call__(self, x: ArrayLike, *arguments: TensorLike) -> tuple[float, NDArray[np.float64]]:
        """The value and the gradient, for `minimize(..., jac=True)`."""
        self.assign(x)
        value, gradient = self._value_and_gradient(*arguments)
        return float(value), np.array(gradient)

    def value(self, x: ArrayLike, *arguments: TensorLike) -> float:
        """The cost alone."""
        self.assign(x)
        return float(self._value(*arguments)[0])

    def gradient(self, x: ArrayLike, *arguments: TensorLike) -> NDArray[np.float64]:
        """The gradient alone."""
        return self(x, *arguments)[1]

    def hessp(self, x: ArrayLike, direction: ArrayLike, *arguments: TensorLike) -> NDArray[np.float64]:
        """The Hessian at `x` times `direction`."""
        self.assign(x)
        return np.array(self._hessian_product(*self._split(direction), *arguments)[0])

    def assign(self, x: ArrayLike) -> None:
        """Sets the variables from a flat vector, such as an optimizer's result."""
        for variable, part in zip(self._variables, self._split(x), strict=True):
            variable.assign(part)

    def _split(self, x: ArrayLike) -> list[NDArray[np.float64]]:
        vector = np.asarray(x, np.float64)
        if vector.shape != (self.size,):
            raise Error(f"objective: expected a vector of {self.size} values, got the shape {vector.shape}.")
        parts = np.split(vector, self._ends[:-1])
        return [part.reshape(variable.shape) for part, variable in zip(parts, self._variables, strict=True)]

    @staticmethod
    def _flat(tensors: Sequence[Tensor]) -> Tensor:
        return _core.concat([_core.reshape(_core.astype(x, _core.float64), x.size) for x in tensors])

    @cached_property
    def _value(self) -> Function:
        return _core.compile(self._inputs, [self._cost])

    @cached_property
    def _value_and_gradient(self) -> Function:
        return _core.compile(self._inputs, [self._cost, self._flat(self._gradients)])

    @cached_property
    def _hessian_product(self) -> Function:
        direction = [_core.input("direction", variable.shape, variable.dtype) for variable in self._variables]
        product = _core.vjp(self._gradients, direction, self._variables, allow_unused=True)
        return _core.compile(direction + self._inputs, [self._flat(product)])


def objective(cost: Tensor, variables: Sequence[Variable], inputs: Sequence[Tensor] = ()) -> Objective:
    """A scalar `cost` as a function of its `variables`, laid end to end in one float64 vector.

        f = ig.objective(cost, [w, b])
        result = scipy.optimize.minimize(f, f.x0, jac=True, hessp=f.hessp, method="trust-ncg")
        f.assign(result.x)

    If the cost depends on `inputs`, their values follow the vector in each call, as SciPy's `args` do.
    """
    return Objective(cost, variables, inputs)
