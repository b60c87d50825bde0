"""What the decompositions in `ingot.linalg` return, under NumPy's names."""

from typing import NamedTuple

from ingot._core import Tensor


class SlogdetResult(NamedTuple):
    """The determinant is `sign * exp(logabsdet)`."""

    sign: Tensor
    logabsdet: Tensor


class QRResult(NamedTuple):
    """The matrix is `Q @ R`."""

    Q: Tensor
    R: Tensor


class EighResult(NamedTuple):
    """Column `i` of `eigenvectors` goes with `eigenvalues[..., i]`."""

    eigenvalues: Tensor
    eigenvectors: Tensor


class SVDResult(NamedTuple):
    """The matrix is `U @ diag(S) @ Vh`."""

    U: Tensor
    S: Tensor
    Vh: Tensor
