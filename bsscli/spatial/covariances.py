"""Spatial covariances, stacked as (bin, ..., channel, channel)."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Matrices, Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.kernels.mixtures import sum_outer_products


def adjoint[Stack: (Matrices, Spectrogram)](matrices: Stack) -> Stack:
    return matrices.conj().swapaxes(-1, -2)


def traces(matrices: Matrices) -> Doubles:
    sums: Doubles = np.einsum("...ii", matrices).real
    return sums


def loaded(covariances: Matrices, share: float) -> Matrices:
    """With white noise of that share of each one's mean power."""
    size = covariances.shape[-1]
    noise = share * traces(covariances) / size + 1e-30
    out: Matrices = covariances + noise[..., None, None] * np.eye(size)
    return out


def transformed(covariances: Matrices, transform: Matrices) -> Matrices:
    """The covariances (bin, source, ...) of `transform` @ x, from those of x."""
    return transform[:, None] @ covariances @ adjoint(transform)[:, None]


def weighted_covariances(rows: Floats, weights: Floats) -> Matrices:
    """sum_t weights[n, f, t] x x^H, as (bin, n, channel, channel)."""
    bins, channels = rows.shape[:2]
    out = np.empty((bins, len(weights), channels, channels), np.complex128)
    arguments = rows, np.ascontiguousarray(weights, np.float32), out
    in_parallel(sum_outer_products, bins, rows.size, *arguments)
    return out


def inverse(matrices: Matrices) -> Matrices:
    return np.asarray(np.linalg.inv(matrices), np.complex128)
