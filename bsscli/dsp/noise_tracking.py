"""The power of the noise under a voice, in every bin and frame.

A voice comes and goes within seconds, and noise stays. So the changes of the noise are those of
the floor that is left when every peak shorter than a phrase has been cut off. With them divided
out, its spectrum is a mean over the frames, each weighted by how little stands above it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bsscli.base.arrays import Floats
from bsscli.dsp.powers import shrinkage, smoothed, spread
from bsscli.dsp.smoothing import block_means
from bsscli.dsp.stft import Stft

CELL_HZ = 64
CELL_SECONDS = 0.06
PHRASE_SECONDS = 4.0
# A voice can hold its pitch through a long phrase, but not a whole kilohertz. So a change must
# show in so many bands to each side, and a peak stands only so far above the bands beside it.
AGREEING_BANDS = 10
NEAR_BANDS = 3
HIGHEST_PEAK = 4
CHANCE_DB = 3  # by which the floor of a steady noise wanders
FIRST_QUANTILE = 0.07
FIRST_BIAS = 1.8
ROUNDS = 2
# Noise dips only so far below its mean, and less in a short clip. A voice without pauses dips more.
DEEPEST_DIP, DIP_PER_CELL = 8, 0.036
LEAST = 1e-10  # of the mean power


def opened(values: Floats, size: int) -> Floats:
    """Without the peaks that are shorter than `size`. Steps stay where they are."""
    size = min(size, values.shape[1])
    lows = sliding_window_view(values.T.copy(), size, axis=0).min(axis=2)
    padded = np.pad(lows, ((size - 1, size - 1), (0, 0)), mode="edge")
    highs: Floats = sliding_window_view(padded, size, axis=0).max(axis=2).T
    return highs


def median_across(values: Floats, reach: int) -> Floats:
    """Over neighbouring rows, which near an edge are all on one side."""
    reach = min(reach, (len(values) - 1) // 2)
    middles = np.partition(sliding_window_view(values, 2 * reach + 1, 0), reach)[..., reach]
    return np.pad(middles, ((reach, reach), (0, 0)), mode="edge")


def changes(cells: Floats, phrase: int) -> Floats:
    """The floor in each (band, cell), against its usual height."""
    decibels = 10 * np.log10(opened(smoothed(cells, 1, 1), phrase))
    decibels -= np.median(decibels, axis=1, keepdims=True)
    decibels = median_across(decibels, AGREEING_BANDS)
    factors: Floats = 10 ** (0.1 * decibels * shrinkage(abs(decibels), CHANCE_DB))
    return factors


def steady_spectrum(powers: Floats, width: int) -> Floats:
    """Of (bin, cell) powers, as (bin, 1). Bands of `width` bins judge what is voice."""
    bins = len(powers)
    noise: Floats = FIRST_BIAS * np.quantile(smoothed(powers, 0, 1), FIRST_QUANTILE, 1)[:, None]
    for _ in range(ROUNDS):
        excess = smoothed(block_means(powers / noise, width, 0), 3, 1)
        weights = spread(np.maximum(excess, 1) ** -2, width, bins, 0)
        noise = np.average(powers, axis=1, weights=weights, keepdims=True)
    reach = NEAR_BANDS * width
    around = median_across(np.pad(noise, ((reach, reach), (0, 0)), mode="edge"), reach)
    noise = np.minimum(noise, HIGHEST_PEAK * around[reach:-reach])
    lowest = smoothed(block_means(powers / noise, width, 0), 1, 1).min(axis=1, keepdims=True)
    dip = min(DEEPEST_DIP, DIP_PER_CELL * powers.shape[1])
    return noise * spread(np.minimum(dip * lowest, 1), width, bins, 0)


def noise_power(powers: Floats, stft: Stft, rate: int) -> Floats:
    """Both are (bin, frame). The result is positive."""
    width = max(round(CELL_HZ * stft.window / rate), 1)
    span = max(round(CELL_SECONDS * rate / stft.hop), 1)
    coarse = block_means(powers, span, 1) if span > 1 else powers.copy()
    coarse += LEAST * coarse.mean() + 1e-20
    phrase = round(PHRASE_SECONDS * rate / (span * stft.hop))
    level = spread(changes(block_means(coarse, width, 0), phrase), width, len(powers), 0)
    return spread(level * steady_spectrum(coarse / level, width), span, powers.shape[1], 1)
