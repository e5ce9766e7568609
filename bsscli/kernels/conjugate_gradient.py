"""The vector arithmetic of the consistent Wiener filter."""

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.kernels.elementary import ONE, ZERO
from bsscli.kernels.jit import kernel


@kernel
def precondition(
    start: int, stop: int, gains: Floats, residual: Spectrogram, out: Spectrogram
) -> None:
    """Scale (source, row, bin) by the gains, within the plane where sources sum to zero."""
    sources, _, bins = out.shape
    sums = np.empty((3, bins), np.float32)
    for row in range(start, stop):
        sums.fill(ZERO)
        for k in range(sources):
            for f in range(bins):
                sums[0, f] += gains[k, row, f] * residual[k, row, f].real
                sums[1, f] += gains[k, row, f] * residual[k, row, f].imag
                sums[2, f] += gains[k, row, f]
        for k in range(sources):
            for f in range(bins):
                gain, value, share = gains[k, row, f], residual[k, row, f], ONE / sums[2, f]
                out[k, row, f] = complex(
                    gain * (value.real - share * sums[0, f]),
                    gain * (value.imag - share * sums[1, f]),
                )


@kernel
def combine(
    start: int,
    stop: int,
    kept: np.float32,
    gain: np.float32,
    weights: Floats,
    values: Spectrogram,
    out: Spectrogram,
) -> None:
    """out <- kept out + gain weights values. One row of weights stands for all."""
    for row in range(start, stop):
        weight = weights[row % len(weights)]
        for f in range(len(weight)):
            old, new, scale = out[row, f], values[row, f], gain * weight[f]
            out[row, f] = complex(
                kept * old.real + scale * new.real, kept * old.imag + scale * new.imag
            )
