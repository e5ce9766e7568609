"""Which bins under a label hold the burst, going by the sound around. Arrays are (frame, bin)."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from bsscli.base.arrays import Flags, Floats
from bsscli.dsp.stft import Stft
from bsscli.restoration.beeps import AROUND_SECONDS, LOUD_QUANTILE, Beep
from bsscli.restoration.region import Region

# How far over the loud frames around a band must be: in half of the label, or at some moment.
STEADY_RATIO, MOMENT_RATIO = 1.5, 3
BROAD_SHARE, TONE_SKIRT_HZ = 0.25, 100
LEFT_OF_PURE, LEFT_OF_IMPURE = 0.3, 0.05  # shares of a tone that show it was not all taken out


class Marks(NamedTuple):
    suspect: Flags
    typical: Floats  # under each label, the median of the sound around it
    ceiling: Floats  # and the level of its loud frames
    noise: Floats  # the level of a burst that lasts through the label


def box_of(region: Region, stft: Stft, rate: int, skirt_hz: float = 0) -> tuple[slice, slice]:
    """The frames and bins that a region reaches."""
    half, (low, high) = stft.window // 2, region.band or (0, rate)
    first, last = (round(hz * stft.window / rate) for hz in (low - skirt_hz, high + skirt_hz))
    start, end = (region.start - half) // stft.hop + 1, -(-(region.stop + half) // stft.hop)
    return slice(max(start, 0), max(end, 0)), slice(max(first - 2, 0), last + 3)


def _leftovers(tones: list[Beep], lasting: Floats, stft: Stft, rate: int) -> Flags:
    """The bands of tones that decay or waver, so that subtracting them left much behind."""
    bands = np.zeros(stft.bins, np.bool_)
    for tone in tones:
        if tone.pure and tone.sweeps:  # what lasts in its band is the sound's own
            continue
        bins = box_of(tone.region, stft, rate, TONE_SKIRT_HZ)[1]
        left = lasting[bins].max(initial=0) / (tone.amplitude * stft.window / 4)
        bands[bins] |= left > (LEFT_OF_PURE if tone.pure else LEFT_OF_IMPURE)
    return bands


def find_marks(
    magnitudes: Floats, stft: Stft, rate: int, labels: list[Region], tones: list[list[Beep]]
) -> Marks:
    """`tones` were already taken out of each label. They account for it, unless noise remains."""
    shape, reach = magnitudes.shape, round(AROUND_SECONDS * rate / stft.hop)
    marks = Marks(np.zeros(shape, np.bool_), *np.zeros((3, *shape), np.float32))
    boxes, free = [box_of(label, stft, rate) for label in labels], np.ones(shape[0], np.bool_)
    for frames, _ in boxes:
        free[frames] = False
    for label, (frames, bins), found in zip(labels, boxes, tones, strict=True):
        near = slice(max(frames.start - reach, 0), frames.stop + reach)
        around, under = magnitudes[near][free[near]], magnitudes[frames]
        if not len(around) or not len(under):
            continue
        typical, loud = np.quantile(around, (0.5, LOUD_QUANTILE), axis=0)
        loud = ndimage.maximum_filter1d(loud, 3)
        held = np.median(under, axis=0)
        steady = held > STEADY_RATIO * loud
        suspect = steady | (under > MOMENT_RATIO * loud)
        if found and np.mean(held > MOMENT_RATIO * loud) < BROAD_SHARE:
            suspect &= _leftovers(found, held * steady, stft, rate)
        elif label.band:
            suspect[:] = True
        elif 2 * np.sum(under[:, steady] ** 2) > np.sum(under[suspect] ** 2):
            # The burst is what lasts, and loud moments in other bands are the sound's own.
            suspect[:] = steady
        marks.suspect[frames, bins] |= ndimage.maximum_filter(suspect, 3)[:, bins]
        marks.noise[frames] = held * steady
        marks.typical[frames], marks.ceiling[frames] = typical, loud
    return marks
