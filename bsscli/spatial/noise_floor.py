"""The covariance of steady noise, from the patches of a spectrogram that hold nothing else.

Judging whole patches, and not single values, keeps the choice from favouring low values of the
noise itself.
"""

import numpy as np

from bsscli.base.arrays import Floats, Matrices
from bsscli.dsp.smoothing import block_means, widened
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.covariances import loaded, traces, transformed, weighted_covariances

PATCH_HZ, PATCH_SECONDS = 250, 0.1
FIRST_SHARE, LEAST_SHARE = 0.05, 0.02  # of the patches, for the first estimate and the second
RESTING_SHARE = 0.08  # of a band's patches that lie on a real floor
SPREAD = 1.25  # the power of a patch of noise alone seldom exceeds its mean by more
EMPTY = 1e-7  # of the mean power: digital silence, which says nothing of the room


def _patch(bin_hz: float, frame_rate: float) -> tuple[int, int]:
    return max(round(PATCH_HZ / bin_hz), 1), max(round(PATCH_SECONDS * frame_rate), 1)


def excess(rows: Floats, noise: Matrices) -> Floats:
    """x^H noise^-1 x / M as (bin, frame), which averages 1 where there is only noise."""
    bins, channels = rows.shape[:2]
    mixture = AngularMixture(rows, np.ones((1, bins, 1), np.float32), noise[:, None])
    scales = np.exp(-np.linalg.slogdet(noise)[1] / channels).astype(np.float32)
    ratios: Floats = mixture.posteriors_and_variances()[1, 0] * scales[:, None]
    return ratios


def noise_covariance(rows: Floats, bin_hz: float, frame_rate: float) -> Matrices:
    """(bin, channel, channel), of whitened rows."""
    bins, _, _, frames = rows.shape
    height, width = _patch(bin_hz, frame_rate)

    def patches(power: Floats) -> Floats:
        return block_means(block_means(power, height, 0), width)

    def quietest(levels: Floats, share: float, most: float = -np.inf) -> Matrices:
        levels = np.where(live, levels, np.inf)
        rank = (share * live.sum(axis=1, keepdims=True)).astype(np.intp)
        chosen = levels <= np.maximum(np.take_along_axis(np.sort(levels), rank, 1), most)
        weights = chosen.astype(np.float32).repeat(width, 1)[:, :frames]
        weights /= weights.sum(axis=1, keepdims=True)
        sums = weighted_covariances(rows, weights.repeat(height, 0)[None, :bins])
        return loaded(sums[:, 0], 1e-4) + EMPTY * np.eye(rows.shape[1])

    power = np.einsum("fcpt,fcpt->ft", rows, rows)
    # A patch beside a silence is partly silent too.
    live = ~widened(patches(power) < EMPTY, 1, 1)
    first = quietest(patches(np.log(power + np.float32(EMPTY))), FIRST_SHARE)
    return quietest(patches(excess(rows, first)), LEAST_SHARE, SPREAD)


def floor_power(rows: Floats, colouring: Matrices, bin_hz: float, frame_rate: float) -> float:
    """Of the noise, summed over the bands whose level rests on it and does not only dip to it."""
    noise, (height, width) = noise_covariance(rows, bin_hz, frame_rate), _patch(bin_hz, frame_rate)
    resting = block_means(block_means(excess(rows, noise), height, 0), width) < SPREAD
    floored = (resting.mean(axis=1) > RESTING_SHARE).repeat(height)[: len(rows)]
    return float(traces(transformed(noise[:, None], colouring))[floored].sum())
