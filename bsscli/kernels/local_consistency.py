"""Le Roux's update: each bin takes the phase that the bins around it imply."""

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.kernels.elementary import ZERO
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.phasors import scaled_to


@inline
def _mirror(row: Floats, reach: int, odd: int) -> None:
    """Continue a padded (part, bin) row beyond 0 and the Nyquist frequency."""
    last = row.shape[1] - reach - 1
    for p in range(1, reach + 1):
        row[0, reach - p], row[1, reach - p] = row[0, reach + p], -row[1, reach + p]
        row[0, last + p], row[1, last + p] = row[0, last - p + odd], -row[1, last - p + odd]


@inline
def _add_neighbours(taps: Spectrogram, row: Floats, out: Floats) -> None:
    for p in range(len(taps)):
        a, b, real, imag = taps[p].real, taps[p].imag, row[0, p:], row[1, p:]
        for f in range(out.shape[1]):
            out[0, f] += a * real[f] - b * imag[f]
            out[1, f] += a * imag[f] + b * real[f]


@kernel
def sweep_locally(
    start: int,
    stop: int,
    magnitudes: Floats,
    taps: Spectrogram,
    twists: Spectrogram,
    odd: int,
    values: Spectrogram,
) -> None:
    """One in-place sweep of Le Roux's update over values (signal, frame, bin).

    taps[q, p] weighs the neighbour q frames and p bins from the corner of a bin's neighbourhood,
    and twists[q] is the phase that a shift of that frame gives each bin.
    """
    _, frames, bins = values.shape
    span, reach = len(taps) // 2, taps.shape[1] // 2
    padded = np.zeros((frames + 2 * span, 2, bins + 2 * reach), np.float32)
    others, part = np.empty((2, bins), np.float32), np.empty((2, bins), np.float32)
    for signal in range(start, stop):
        for t in range(frames):
            for f in range(bins):
                padded[t + span, 0, f + reach] = values[signal, t, f].real
                padded[t + span, 1, f + reach] = values[signal, t, f].imag
            _mirror(padded[t + span], reach, odd)
        for t in range(frames):
            own = padded[t + span]
            others.fill(ZERO)
            for q in range(len(taps)):
                if q != span:
                    part.fill(ZERO)
                    _add_neighbours(taps[q], padded[t + q], part)
                    for f in range(bins):
                        a, b = twists[q, f].real, twists[q, f].imag
                        others[0, f] += a * part[0, f] - b * part[1, f]
                        others[1, f] += a * part[1, f] + b * part[0, f]
            # Bins further apart than the reach do not interact, so each class moves at once.
            for first in range(reach + 1):
                part.fill(ZERO)
                _add_neighbours(taps[span], own, part)
                for f in range(first, bins, reach + 1):
                    real, imag = others[0, f] + part[0, f], others[1, f] + part[1, f]
                    real, imag = scaled_to(magnitudes[signal, t, f], real, imag)
                    own[0, f + reach], own[1, f + reach] = real, imag
                    values[signal, t, f] = complex(real, imag)
                _mirror(own, reach, odd)
