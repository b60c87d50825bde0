"""The names that Ingot's signatures use for what converts to its types."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy.typing as npt

from ingot._core import Dim, DType, Tensor


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


TensorLike: TypeAlias = Tensor | Dim | SupportsDLPack | npt.ArrayLike
DTypeLike: TypeAlias = DType | npt.DTypeLike
DimLike: TypeAlias = int | str | Dim
ShapeLike: TypeAlias = DimLike | Sequence[DimLike]
AxesLike: TypeAlias = int | Sequence[int]
