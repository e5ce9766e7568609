"""Phases from magnitudes alone: a partial advances by its frequency, from onset to onset."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bsscli.base.arrays import Doubles, Flags, Floats, Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.dsp.smoothing import widened
from bsscli.dsp.spectra import rows
from bsscli.dsp.stft import Stft
from bsscli.kernels.partials import CHUNK_BINS, iterate_frames, peak_rotations

JUMP = 6  # in magnitude, from one frame to the next
PEAK_THRESHOLD = 1e-4  # of a frame's highest
TREND_SECONDS = 0.25
APART_SECONDS = 0.05
WEAKEST_ONSET = 0.1


def rotations(magnitudes: Floats, stft: Stft) -> Spectrogram:
    """The phasor by which each bin turns in one hop, from QIFFT and regions of influence."""
    out = np.empty(magnitudes.shape, np.complex64)
    arguments = (
        rows(np.ascontiguousarray(magnitudes)),
        PEAK_THRESHOLD,
        2 * np.pi * stft.hop / stft.window,
    )
    in_parallel(peak_rotations, len(rows(out)), out.size, *arguments, rows(out))
    return out


def _around(values: Floats, reach: int) -> Floats:
    return sliding_window_view(np.pad(values, reach), 2 * reach + 1)


def onsets(magnitudes: Floats, frame_rate: float) -> Flags:
    """The frames of a (frame, bin) spectrogram where the spectral flux peaks, and the first."""
    levels = np.log(1 + magnitudes * np.float32(1000 / max(float(magnitudes.max()), 1e-20)))
    flux = np.maximum(np.diff(levels, axis=0, prepend=np.float32(0)), 0).sum(axis=1)
    flux = np.maximum(flux - _around(flux, round(TREND_SECONDS * frame_rate)).mean(axis=1), 0)
    highest = _around(flux, max(round(APART_SECONDS * frame_rate), 1)).max(axis=1)
    # The first frame rises from nothing, and would set too high a bar.
    found: Flags = (flux == highest) & (flux > WEAKEST_ONSET * flux[2:].max(initial=0))
    found[0] = True
    return found


def new_partials(magnitudes: Floats, found: Flags) -> Flags:
    """The bins that jump at an onset. Partials that carry on through it keep their phase."""
    fresh = np.ones(magnitudes.shape, np.bool_)
    fresh[:, 1:] = found[:, 1:, None] & (magnitudes[:, 1:] > JUMP * magnitudes[:, :-1])
    return fresh


def attacks(found: Flags) -> Flags:
    """Every frame that overlaps an onset."""
    return widened(found, 1, 2)


def chunks_of(bins: int) -> int:
    return -(-bins // CHUNK_BINS)


def unwrap_frames(
    values: Spectrogram,
    magnitudes: Floats,
    turns: Spectrogram,
    found: Flags,
    mixture: Spectrogram,
    iterations: int,
) -> Doubles:
    """Unwrap (source, frame, bin) values in place from their onsets, and fit each frame to the
    mixture with so many iterations. `found` flags the onsets, as frames or as single bins.

    Returns the mixing error before each of those.
    """
    costs = np.zeros((chunks_of(values.shape[2]), iterations))
    fresh = found if found.ndim == 3 else np.repeat(found[..., None], values.shape[2], axis=2)
    arguments = mixture, magnitudes, turns, fresh, values, costs
    in_parallel(iterate_frames, len(costs), values.size * (iterations + 1), *arguments)
    totals: Doubles = costs.sum(axis=0)
    return totals
