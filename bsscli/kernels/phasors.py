"""The steps that phase recovery methods share, on spectrograms laid out as (row, bin)."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Spectrogram
from bsscli.kernels.elementary import ZERO, single
from bsscli.kernels.jit import inline, kernel

# Added to a real part, so that the phasor of zero is 1. Spectrograms come from unit-power audio.
NUDGE, LEAST_POWER = single(1e-15), single(1e-30)


@inline
def scaled_to(
    size: np.float32, real: np.float32, imag: np.float32
) -> tuple[np.float32, np.float32]:
    real += NUDGE
    gain: np.float32 = size / np.sqrt(max(real * real + imag * imag, LEAST_POWER))
    return gain * real, gain * imag


@kernel
def impose_magnitudes(
    start: int,
    stop: int,
    magnitudes: Floats,
    current: Spectrogram,
    previous: Spectrogram,
    momentum: np.float32,
    out: Spectrogram,
) -> None:
    """out <- magnitudes times the phasors of current + momentum (current - previous)"""
    for row in range(start, stop):
        for f in range(out.shape[1]):
            now, before = current[row, f], previous[row, f]
            real = now.real + momentum * (now.real - before.real)
            imag = now.imag + momentum * (now.imag - before.imag)
            real, imag = scaled_to(magnitudes[row, f], real, imag)
            out[row, f] = complex(real, imag)


@kernel
def row_products(
    start: int,
    stop: int,
    first: Spectrogram,
    second: Spectrogram,
    counts: Floats,
    apart: bool,
    out: Doubles,
) -> None:
    """Each row's inner product or, if `apart`, squared distance. Bins weigh `counts`."""
    for row in range(start, stop):
        total = ZERO
        if apart:
            for f in range(len(counts)):
                gap = first[row, f] - second[row, f]
                total += counts[f] * (gap.real * gap.real + gap.imag * gap.imag)
        else:
            for f in range(len(counts)):
                a, b = first[row, f], second[row, f]
                total += counts[f] * (a.real * b.real + a.imag * b.imag)
        out[row] = total


@kernel
def share_remainder(
    start: int, stop: int, whole: Spectrogram, gains: Floats, values: Spectrogram
) -> None:
    """Add to (source, row, bin) values their share of what they leave of the whole."""
    sources, _, bins = values.shape
    rest = np.empty(bins, np.complex64)
    for row in range(start, stop):
        for f in range(bins):
            rest[f] = whole[row, f]
        for k in range(sources):
            for f in range(bins):
                rest[f] -= values[k, row, f]
        for k in range(sources):
            for f in range(bins):
                gain = gains[k, row, f]
                values[k, row, f] += complex(gain * rest[f].real, gain * rest[f].imag)
