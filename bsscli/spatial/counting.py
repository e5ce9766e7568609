"""Count sources that sound at once, by demixing a few seconds and judging the outputs.

An output that holds a source has onsets of its own. One that holds only the echo of the others, or
noise, has none. Onsets that no output owns belong to a source for which there was no output left.
"""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.journal import run_unlogged
from bsscli.base.sizes import fast_size
from bsscli.dsp.levels import sounding
from bsscli.dsp.smoothing import block_means, running_mean
from bsscli.dsp.stft import Stft, stft_near
from bsscli.spatial.alignment import align_filters
from bsscli.spatial.changes import first_change
from bsscli.spatial.demixing import identity_filters, iterate, project_back
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.onsets import RISE, low_quantile, recent_peak
from bsscli.spatial.places import listening_frames
from bsscli.spatial.stationary import Stationary, band_edges
from bsscli.spatial.whitening import analyse

WINDOW_SECONDS = 0.256
HIGHEST_HZ = 3600
BAND_HZ = 500
MOST_OUTPUTS = 6
START_BANDS = {1: 12, 4: 6}  # their number: iterations
POLISH_ITERATIONS = 6
# Shares of the onsets that make an output a source. The second is where an echo goes, if any does.
SECOND_SHARE, LATER_SHARE = 0.045, 0.015
FEWEST_ONSETS, MANY_ONSETS = 0.008, 0.03  # shares of all bins and frames
ABOVE_QUIET = 16  # times its lower quartile, which steady noise passes once in a hundred frames
TWINS = 0.5  # correlation of two outputs' levels
FIRST_FRAMES = 3  # in which everything begins
STRAY_PER_OUTPUT = 0.115  # share of the onsets that collisions and echo leave without an owner


def _demixed(audio: Floats, rate: int) -> Floats:
    """Roughly, and only below HIGHEST_HZ."""
    whole = analyse(
        audio, stft_near(WINDOW_SECONDS * rate), MOST_OUTPUTS, round(HIGHEST_HZ * WINDOW_SECONDS)
    )
    filters, random = identity_filters(whole), np.random.default_rng(0)
    sizes = whole.channels, whole.frames

    for bands, iterations in START_BANDS.items():
        model = LowRank(band_edges(whole.bins, bands), *sizes, random)
        run_unlogged(iterate(whole, filters, model), iterations)
    align_filters(whole, filters, rate)
    each_bin = Stationary(band_edges(whole.bins, None), *sizes)
    run_unlogged(iterate(whole, filters, each_bin), POLISH_ITERATIONS)
    align_filters(whole, filters, rate)
    return project_back(whole, filters, np.full(whole.channels, audio.var(axis=1).argmax()))


def _sources_among(power: Floats, band: int, doubt: float) -> int:
    """How many of the outputs (output, bin, frame) hold a source of their own."""
    total, past = power.sum(axis=0), recent_peak(power)
    before = RISE * (past.sum(axis=0) - past) + past + ABOVE_QUIET * low_quantile(power, 0.25)
    owned = ((power > 0.8 * total) & (power > before)).sum(axis=2, dtype=np.float32)
    # Sorting in each band forgives bands that came out in another order.
    bands = block_means(owned, band)
    shares = np.sort(bands / (bands.sum(axis=0) + 1e-9), axis=0)[::-1].mean(axis=1)
    real = shares > np.where(np.arange(len(shares)) < 2, doubt * SECOND_SHARE, LATER_SHARE)
    count = len(real) if real.all() else max(int(real.argmin()), 1)
    # Where nothing else is left to separate, two outputs may hold one source.
    levels = np.log(power / power.mean(axis=2, keepdims=True) + np.float32(0.03))
    loud = levels[np.argsort(-owned.sum(axis=1))[:count]][:, total > low_quantile(total, 0.5)]
    twins = np.triu(np.atleast_2d(np.corrcoef(loud)), 1).max(axis=0)
    return int((twins < TWINS).sum())


def count_at_once(audio: Floats, rate: int, doubt: float = 1) -> int:
    """From 1 to one more than the channels, of which at most MOST_OUTPUTS are used.

    0 if the sound is too steady to have onsets. A second source needs `doubt` times the evidence.
    """
    stft, audio = listening_frames(rate), audio[:, sounding(audio, rate, rate)]
    bin_hz = rate / stft.window
    power = abs(stft.forward(_demixed(audio, rate))[:, 8 : round(HIGHEST_HZ / bin_hz)]) ** 2
    power += np.float32(1e-12)
    total = power.sum(axis=0)
    onsets = (total > 6 * (recent_peak(total) + low_quantile(total, 0.25)))[:, FIRST_FRAMES:]
    if onsets.mean() < FEWEST_ONSETS:
        return 0
    count = _sources_among(power, round(BAND_HZ / bin_hz), doubt)
    stray = (power.max(axis=0) < 0.9 * total)[:, FIRST_FRAMES:][onsets].mean()
    if count < len(power) or stray < STRAY_PER_OUTPUT * count or onsets.mean() < MANY_ONSETS:
        return count
    # Sources that move leave stray onsets too.
    if (move := first_change(audio[:, :0], audio, rate, count)) is None:
        return count + 1
    return count_at_once(max(np.hsplit(audio, [move]), key=np.size), rate, doubt)


def recurrence(audio: Floats, rate: int) -> tuple[float, float]:
    """How well the spectrum's fine structure lasts a third of a second, and how well it returns.

    Notes last and drums repeat, but the pitch of speech never holds: talkers give about 0.
    """
    window = fast_size(0.128 * rate)
    power = (abs(Stft(window, window // 2).forward(audio[:2])[:, 12:410]) ** 2).sum(axis=0)
    levels = np.log(power + 0.03 * power.mean(axis=1, keepdims=True) + np.float32(1e-12))
    fine = levels - running_mean(levels, 3, axis=0)
    fine -= fine.mean(axis=1, keepdims=True)
    products, size = fine.T @ fine, float((fine * fine).sum()) + 1e-9
    lagged = [float(products.trace(lag)) / size for lag in range(4, 36)]
    return sum(lagged[:3]), max(lagged)
