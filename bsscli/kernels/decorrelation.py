"""Decorrelate each bin's channels in double precision, and lay them out for the other kernels."""

import numpy as np

from bsscli.base.arrays import Floats, Matrices, Spectrogram
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.matrices import cholesky, invert_lower

# Directions this far below a bin's power are rounding noise, which must not be amplified.
RELATIVE_LOADING = 1e-12


@inline
def _covariance(channels: Floats, out: Matrices) -> float:
    """Fill the lower triangle from (channel, part, frame) rows; return the trace."""
    frames = channels.shape[2]
    trace = 0.0
    for i in range(len(channels)):
        for j in range(i + 1):
            real = imag = 0.0
            for t in range(frames):
                a, b = np.float64(channels[i, 0, t]), np.float64(channels[i, 1, t])
                real += a * channels[j, 0, t] + b * channels[j, 1, t]
                imag += b * channels[j, 0, t] - a * channels[j, 1, t]
            out[i, j] = complex(real / frames, imag / frames)
        trace += out[i, i].real
    return trace


@kernel
def whiten_bins(
    start: int,
    stop: int,
    spectrogram: Spectrogram,
    floor: float,
    rows: Floats,
    colouring: Matrices,
) -> None:
    """Fill rows (bin, channel, part, frame), and zeroed `colouring` with Cholesky factors."""
    channels, _, frames = spectrogram.shape
    whitening = np.empty((channels, channels), np.complex128)
    column = np.empty(channels, np.complex128)
    total = np.empty((2, frames))
    for f in range(start, stop):
        for i in range(channels):
            for t in range(frames):
                rows[f, i, 0, t] = spectrogram[i, f, t].real
            for t in range(frames):
                rows[f, i, 1, t] = spectrogram[i, f, t].imag
        trace = _covariance(rows[f], colouring[f])
        cholesky(colouring[f], RELATIVE_LOADING * trace + floor)
        invert_lower(colouring[f], whitening, column)
        # Last channel first: each needs only those before it.
        for i in range(channels - 1, -1, -1):
            for t in range(frames):
                total[0, t] = total[1, t] = 0
            for j in range(i + 1):
                a, b = whitening[i, j].real, whitening[i, j].imag
                for t in range(frames):
                    total[0, t] += a * rows[f, j, 0, t] - b * rows[f, j, 1, t]
                    total[1, t] += a * rows[f, j, 1, t] + b * rows[f, j, 0, t]
            for part in range(2):
                for t in range(frames):
                    rows[f, i, part, t] = total[part, t]
