"""`scan` over nests of tensors."""

from collections.abc import Callable
from typing import Any

from ingot import _core
from ingot._core import Dim, DType, Tensor
from ingot._errors import Error
from ingot._tree import flatten, unflatten


class _Retype(Exception):
    """The step has shown that a carry which began as a plain number needs another dtype."""


def _is_number(leaf: object) -> bool:
    return type(leaf) in (bool, int, float)


def _tensor(leaf: Any, dtype: DType | None = None) -> Tensor:
    return _core.asarray(leaf, dtype if _is_number(leaf) else None)


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | str | Dim | None = None,
    reverse: bool = False,
    *,
    lengths: Any = None,
    recompute: bool = False,
) -> tuple[Any, Any]:
    """A differentiable loop over the first axis of `xs`, as in JAX.

    `step(carry, x)` returns the next carry and one row of output; `scan` returns the last carry and the stacked
    outputs. Each of these is a tensor, None, or a nest of tuples, lists and dicts. `step` is called to build the
    body, not once a row, and may use any tensor around it. `length` is needed only when there is no sequence.

    With `lengths`, integers [batch], an example keeps its carries and outputs zeros beyond its length; the carries and
    each step's outputs must then have the batch first. `recompute` makes the gradient repeat each step, to save memory.
    """
    first, carry_structure = flatten(init)
    sequences, row_structure = flatten(xs)
    sequences = [_tensor(x) for x in sequences]
    output_structure = None

    # A plain number is weak. It starts in the sequences' float type, and widens if the step widens it.
    real = next((x.dtype for x in sequences if x.dtype.is_floating), _core.float64)
    start = [_tensor(leaf, real if type(leaf) is float else None) for leaf in first]

    def widen(carry: list[Tensor]) -> None:
        changed = False
        for i, leaf in enumerate(first):
            old, new = start[i].dtype, carry[i].dtype
            if _is_number(leaf) and _core.result_type(start[i], carry[i]) == new != old:
                start[i] = _tensor(leaf, real if new.is_floating and not old.is_floating else new)
                changed = True
        if changed:
            raise _Retype

    def flat_step(carry: list[Tensor], rows: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        nonlocal output_structure
        result = step(unflatten(carry_structure, carry), unflatten(row_structure, rows))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise Error(f"scan: expected the step to return (carry, output), got {type(result).__name__}.")
        leaves, structure = flatten(result[0])
        if structure != carry_structure:
            raise Error(f"scan: the carry starts as {carry_structure}, but the step returns {structure}.")
        following = [_tensor(leaf, old.dtype) for leaf, old in zip(leaves, carry, strict=True)]
        widen(following)
        outputs, output_structure = flatten(result[1])
        return following, [_tensor(leaf) for leaf in outputs]

    while True:
        try:
            last, stacked = _core.flat_scan(flat_step, start, sequences, length, reverse, lengths, recompute)
        except _Retype:
            continue
        return unflatten(carry_structure, last), unflatten(output_structure, stacked)
