"""Tell bursts of noise from the other things that a low-rank model misses, such as much of speech.

Arrays are (frame, bin).
"""

import numpy as np
from scipy import ndimage

from bsscli.base.arrays import Flags, Floats

LEAST_RATIO, FAINTEST = 5, 0.03  # against the model; against the frames' mean peak
BAND_HZ = 130
SKIRT_HZ = 600
USUAL_QUANTILE = 0.9
LONGEST_WINDOWS = 16
# How much each sign counts, after a logistic regression on bursts in speech and music.
UNEXPLAINED = 0.45
ABRUPT = 0.15
RARE = 0.4
MOST_COMPANY = 4
SURE, LENIENCY = 1.3, 0.3


def _extent(levels: Floats, frame: int, longest: int) -> tuple[int, int]:
    """The frames around a peak that stay within 6 dB of it."""
    first, end, half = frame, frame + 1, levels[frame] / 2
    while first > max(frame - longest, 0) and levels[first - 1] > half:
        first -= 1
    while end < min(frame + longest, len(levels)) and levels[end] > half:
        end += 1
    return first, end


def find_bursts(
    magnitudes: Floats,
    model: Floats,
    bin_hz: float,
    overlap: int,
    threshold: float,
    known: list[tuple[float, int]],
) -> Flags:
    """Boxes around the bursts. `overlap` frames span one window.

    A burst is unexplained, rare in its band, starts and stops abruptly, and comes alone, whereas a
    syllable or a note lifts other bands with it. `known` holds the magnitude and the frames of
    each burst that was taken out before.
    """
    reach, skirt = max(round(BAND_HZ / bin_hz), 1), round(SKIRT_HZ / bin_hz)
    bands = ndimage.maximum_filter1d(magnitudes, 2 * reach + 1, axis=1)
    usual = np.quantile(bands[:: max(overlap // 2, 1)], USUAL_QUANTILE, axis=0)
    energies = np.square(magnitudes, dtype=np.float64)
    least = np.maximum(LEAST_RATIO * model, FAINTEST * magnitudes.max(axis=1).mean())
    peaks = np.argwhere((magnitudes == bands) & (magnitudes > least))
    nearby = np.clip(peaks[:, :1] + np.arange(overlap + 1) - (overlap + 1) // 2, 0, len(bands) - 1)
    peaks = peaks[bands[nearby, peaks[:, 1:]].max(axis=1) == magnitudes[tuple(peaks.T)]]
    totals, boxes = energies.sum(axis=1), np.zeros(magnitudes.shape, np.bool_)
    found = []
    for frame, bin_ in peaks.tolist():
        first, end = _extent(bands[:, bin_], frame, LONGEST_WINDOWS * overlap)
        around = np.clip(
            [first - overlap, first - overlap + 1, end + overlap - 2, end + overlap - 1],
            0,
            len(totals) - 1,
        )
        own = slice(max(bin_ - 2 * reach, 0), bin_ + 2 * reach + 1)
        during, outside = (
            (totals[t] - energies[t, own].sum(axis=1)).mean() for t in (slice(first, end), around)
        )
        company = np.clip(during / (abs(outside) + 1e-20), 1, MOST_COMPANY**2) ** 0.5
        against = np.array([model[frame, bin_], bands[around, bin_].max(), usual[bin_]]) + 1e-10
        signs = (magnitudes[frame, bin_] / against) ** (UNEXPLAINED, ABRUPT, RARE)
        steadiness = magnitudes[first:end, bin_].sum() / bands[first:end, bin_].sum()
        frames = slice(max(first - overlap // 2, 0), end + overlap // 2)
        bins = slice(max(bin_ - skirt, 0), bin_ + skirt + 1)
        score = signs.prod() * np.sqrt(steadiness) / company
        found.append((score, magnitudes[frame, bin_], frames, bins))
    # Damage tends to repeat, so a doubtful burst of the size and length of sure ones is more of it.
    sure = known + [
        (size, frames.stop - frames.start)
        for score, size, frames, _ in found
        if score > SURE * threshold
    ]
    for score, size, frames, bins in found:
        length = frames.stop - frames.start
        alike = sum(size / SURE < other < size * SURE and abs(length - n) < 3 for other, n in sure)
        boxes[frames, bins] |= score > threshold * (LENIENCY if alike > 1 else 1)
    return boxes
