"""The sinusoidal phase model, and the two filters that carry it from frame to frame.

Spectrograms are (source, frame, bin). Bins do not interact, so the filters work through fixed
chunks of them, whose parts stay in the cache as (source, real or imaginary part, bin).
"""

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Floats, Spectrogram
from bsscli.kernels.elementary import ONE, ZERO, single
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.phasors import LEAST_POWER, scaled_to

CHUNK_BINS = 128


@inline
def _peak_offset(left: float, peak: float, right: float) -> float:
    """QIFFT: the top of a parabola through three log magnitudes, in bins from the middle one."""
    fall, drop = np.log(max(left / peak, 1e-12)), np.log(max(right / peak, 1e-12))
    offset: float = 0.5 * (fall - drop) / min(fall + drop, -1e-12)
    return offset


@kernel
def peak_rotations(
    start: int, stop: int, magnitudes: Floats, threshold: float, turn: float, out: Spectrogram
) -> None:
    """Each bin's advance in phase over one hop: that of the peak in whose region it lies.

    Arrays are (row, bin), and `turn` is the advance in radians at one bin of frequency.
    """
    bins = out.shape[1]
    for row in range(start, stop):
        size, least = magnitudes[row], 0.0
        for f in range(bins):
            least = max(least, threshold * size[f])
        peak, filled, rotation = 0, 0, 0j
        for f in range(1, bins - 1):
            if size[f] > least and size[f] > size[f - 1] and size[f] >= size[f + 1]:
                if peak:  # the stronger of two peaks takes more of the bins between them
                    edge = int(peak + (f - peak) * (size[peak] / (size[peak] + size[f]))) + 1
                    out[row, filled:edge].fill(rotation)
                    filled = edge
                angle = turn * (f + _peak_offset(size[f - 1], size[f], size[f + 1]))
                peak, rotation = f, complex(np.cos(angle), np.sin(angle))
        for f in range(filled, bins):
            out[row, f] = rotation if peak else complex(np.cos(turn * f), np.sin(turn * f))


@inline
def _predict(
    t: int,
    low: int,
    count: int,
    magnitudes: Floats,
    rotations: Spectrogram,
    onsets: Flags,
    values: Spectrogram,
    out: Floats,
) -> None:
    """out <- the magnitudes of frame t, with phases given at onsets and unwrapped elsewhere"""
    for k in range(len(values)):
        size, turn = magnitudes[k, t, low:], rotations[k, t, low:]
        given = values[k, t, low:]
        before = values[k, max(t - 1, 0), low:]
        fresh = onsets[k, t, low:]
        for f in range(count):
            moved, take = before[f] * turn[f], fresh[f] or t == 0
            real = given[f].real if take else moved.real
            imag = given[f].imag if take else moved.imag
            out[k, 0, f], out[k, 1, f] = scaled_to(size[f], real, imag)


@inline
def _shares(t: int, low: int, count: int, magnitudes: Floats, whole: Floats, out: Floats) -> None:
    """The Wiener gains, and in `whole` the sum of the variances."""
    whole.fill(ZERO)
    for k in range(len(magnitudes)):
        size = magnitudes[k, t, low:]
        for f in range(count):
            out[k, f] = size[f] * size[f] + LEAST_POWER
            whole[f] += out[k, f]
    for k in range(len(magnitudes)):
        for f in range(count):
            out[k, f] /= whole[f]


@inline
def _mixing_error(
    mixture: Spectrogram, count: int, parts: Floats, gain: np.float32, out: Floats
) -> np.float32:
    """out <- mixture - gain * the sum of the parts. Returns its energy."""
    for f in range(count):
        out[0, f], out[1, f] = mixture[f].real, mixture[f].imag
    for k in range(len(parts)):
        for f in range(count):
            out[0, f] -= gain * parts[k, 0, f]
            out[1, f] -= gain * parts[k, 1, f]
    energy = ZERO
    for f in range(count):
        energy += out[0, f] * out[0, f] + out[1, f] * out[1, f]
    return energy


@kernel
def iterate_frames(
    start: int,
    stop: int,
    mixture: Spectrogram,
    magnitudes: Floats,
    rotations: Spectrogram,
    onsets: Flags,
    values: Spectrogram,
    costs: Doubles,
) -> None:
    """PU-Iter. `values` comes with the onset phases; costs is (chunk, iteration).

    With no iterations this is plain unwrapping.
    """
    sources, frames, bins = values.shape
    parts = np.empty((sources, 2, CHUNK_BINS), np.float32)
    shares = np.empty((sources, CHUNK_BINS), np.float32)
    error = np.empty((2, CHUNK_BINS), np.float32)
    for t in range(frames):
        for chunk in range(start, stop):
            low, count = chunk * CHUNK_BINS, min(CHUNK_BINS, bins - chunk * CHUNK_BINS)
            _predict(t, low, count, magnitudes, rotations, onsets, values, parts)
            _shares(t, low, count, magnitudes, error[0], shares)
            for iteration in range(costs.shape[1]):
                costs[chunk, iteration] += _mixing_error(mixture[t, low:], count, parts, ONE, error)
                for k in range(sources):
                    size = magnitudes[k, t, low:]
                    for f in range(count):
                        real = parts[k, 0, f] + shares[k, f] * error[0, f]
                        imag = parts[k, 1, f] + shares[k, f] * error[1, f]
                        parts[k, 0, f], parts[k, 1, f] = scaled_to(size[f], real, imag)
            for k in range(sources):
                for f in range(count):
                    values[k, t, low + f] = complex(parts[k, 0, f], parts[k, 1, f])


@kernel
def filter_frames(
    start: int,
    stop: int,
    mixture: Spectrogram,
    magnitudes: Floats,
    rotations: Spectrogram,
    onsets: Flags,
    mean_gain: np.float32,
    anisotropy: np.float32,
    values: Spectrogram,
) -> None:
    """The anisotropic Wiener filter. `values` comes with the onset phases.

    A source's relation term is `anisotropy` times its variance times its squared phasor. Variances
    are taken as shares of their sum, as the determinant would otherwise leave float32.
    """
    sources, frames, bins = values.shape
    parts = np.empty((sources, 2, CHUNK_BINS), np.float32)
    shares = np.empty((sources, CHUNK_BINS), np.float32)
    error = np.empty((2, CHUNK_BINS), np.float32)
    whole = np.empty(CHUNK_BINS, np.float32)
    relations = np.empty((sources + 1, CHUNK_BINS), np.complex64)
    for t in range(frames):
        for chunk in range(start, stop):
            low, count = chunk * CHUNK_BINS, min(CHUNK_BINS, bins - chunk * CHUNK_BINS)
            _predict(t, low, count, magnitudes, rotations, onsets, values, parts)
            _shares(t, low, count, magnitudes, whole, shares)
            _mixing_error(mixture[t, low:], count, parts, mean_gain, error)
            relations[sources].fill(0)
            for k in range(sources):
                for f in range(count):
                    a, b, gain = parts[k, 0, f], parts[k, 1, f], anisotropy / whole[f]
                    relations[k, f] = complex(gain * (a * a - b * b), gain * single(2) * a * b)
                    relations[sources, f] += relations[k, f]
            for f in range(count):
                a = error[0, f]
                b = error[1, f]
                c = relations[sources, f].real
                d = relations[sources, f].imag
                gain = ONE / (ONE - c * c - d * d)
                error[0, f], error[1, f] = gain * (a - c * a - d * b), gain * (b - d * a + c * b)
            for k in range(sources):
                for f in range(count):
                    a = error[0, f]
                    b = error[1, f]
                    c = relations[k, f].real
                    d = relations[k, f].imag
                    real = mean_gain * parts[k, 0, f] + shares[k, f] * a + c * a + d * b
                    imag = mean_gain * parts[k, 1, f] + shares[k, f] * b + d * a - c * b
                    values[k, t, low + f] = complex(real, imag)
