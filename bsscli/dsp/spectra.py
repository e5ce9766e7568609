"""Arithmetic on spectrograms laid out as (..., frame, bin)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.dsp.stft import Stft
from bsscli.kernels.phasors import LEAST_POWER, impose_magnitudes


def rows(values: NDArray[Any]) -> NDArray[Any]:
    return values.reshape(-1, values.shape[-1])


def with_magnitudes(
    magnitudes: Floats,
    current: Spectrogram,
    previous: Spectrogram | None = None,
    momentum: float = 0,
) -> Spectrogram:
    """The phases of `current`, or of a point beyond it as seen from `previous`."""
    out = np.empty(magnitudes.shape, np.complex64)
    if current.shape != out.shape:
        current = np.ascontiguousarray(np.broadcast_to(current, out.shape))
    arguments = rows(magnitudes), rows(current), rows(current if previous is None else previous)
    in_parallel(
        impose_magnitudes, len(rows(out)), out.size, *arguments, np.float32(momentum), rows(out)
    )
    return out


def phasors(values: Spectrogram) -> Spectrogram:
    return with_magnitudes(np.ones(values.shape, np.float32), np.ascontiguousarray(values))


def shares(variances: Floats) -> Floats:
    """The Wiener gains. Where every source is silent, they are equal."""
    gains: Floats = variances + LEAST_POWER
    gains /= gains.sum(axis=0)
    return gains


def bin_counts(stft: Stft) -> Floats:
    """How often each bin stands in the full spectrum, which makes `consistent` orthogonal."""
    counts = np.full(stft.bins, 2, np.float32)
    counts[0], counts[-1] = 1, 1 + stft.window % 2
    return counts
