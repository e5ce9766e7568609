"""Which close microphones have a source of their own, and how their gains differ.

Sound loses about as much on its way from seat m to microphone n as from seat n to microphone m. So
the difference in level between two tracks swings equally far to both sides of that between their
gains. If it hardly swings, the two hear one source, and the room tone tells their gains instead.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Floats
from bsscli.base.sizes import fast_size

FRAME_SECONDS, PATCH_FRAMES = 0.064, 4
EDGES_HZ = 30, 160, 400, 900, 1800, 3600, 7000
FLOOR_SHARE = 0.03
EXTREME_SHARE = 0.003
FEWEST_PATCHES = 3
# In dB
AUDIBLE = 6  # above the floor
SWING = 14  # the least for two sources, each 7 dB down at the other's microphone
NEARER = 4
STEEPEST = 20
IN_STEP = 0.7  # a correlation
SURE = 1.5  # standard deviations


class Seating(NamedTuple):
    gains: Floats  # make the microphones equally sensitive
    owns: Flags  # (source, microphone). A stereo pair has one source, an unused microphone none.

    def at(self, microphones: Flags) -> Seating:
        owns = self.owns[:, microphones]
        return Seating(self.gains[microphones], owns[owns.any(axis=1)])


def patch_size(rate: int) -> int:
    return PATCH_FRAMES * fast_size(FRAME_SECONDS * rate)


def patch_levels(audio: Floats, rate: int) -> Floats:
    """In dB, as (channel, band, patch) of whole patches. NaN where any of one is silent."""
    size = patch_size(rate) // PATCH_FRAMES
    count = audio.shape[1] // patch_size(rate) * PATCH_FRAMES
    frames = audio[:, : count * size].reshape(len(audio), count, size)
    taper = np.hanning(size).astype(np.float32)
    edges = np.unique(np.clip(np.rint(np.array(EDGES_HZ) * size / rate), 1, size // 2 + 1))
    spectra = np.fft.rfft(frames * taper, norm="forward")[..., : int(edges[-1])]
    power = np.add.reduceat(abs(spectra).astype(np.float64) ** 2, edges[:-1].astype(int), axis=2)
    power[power == 0] = np.nan
    levels: Floats = 10 * np.log10(
        power.reshape(len(audio), -1, PATCH_FRAMES, len(edges) - 1).mean(2)
    )
    return levels.swapaxes(1, 2).astype(np.float32)


def _floors(levels: Floats) -> Floats:
    """(channel, band, 1)"""
    ranks = FLOOR_SHARE * np.isfinite(levels).sum(axis=2, keepdims=True)
    return np.take_along_axis(np.sort(levels), ranks.astype(np.intp), 2)


def _extreme(values: Floats) -> float:
    """The highest, but for a few."""
    rank = max(int(EXTREME_SHARE * len(values)), FEWEST_PATCHES)
    return float(np.sort(values)[-rank]) if len(values) >= rank else -np.inf


def _broad_lead(lead: Floats, onsets: Flags) -> float:
    """The most by which a track leads in most bands at once. One band could be a room's mode."""
    broad = onsets.sum(axis=0) >= len(onsets) / 2
    return _extreme(np.nanmedian(np.where(onsets, lead, np.nan)[:, broad], axis=0))


def _band_swing(lead: Floats, first: Flags, second: Flags) -> float:
    """The widest in any band. Instruments that all play at once never lead in most bands."""
    bands = zip(lead, first, second, strict=True)
    return max(_extreme(band[up]) + _extreme(-band[down]) for band, up, down in bands)


def _earlier(levels: Floats, lead: Floats, audible: Flags) -> float:
    """In standard deviations, how much more the first track leads in rises than in decays.

    Echo makes the farther one lag. Gains and noise are the same both ways, so they cannot mislead.
    """
    both = levels.sum(axis=0)
    slopes = np.clip(both[:, 2:] - both[:, :-2], -STEEPEST, STEEPEST)
    clear = (audible[0] & audible[1])[:, 1:-1] & np.isfinite(slopes)
    products = np.zeros(1)
    for own, slope, chosen in zip(lead[:, 1:-1], slopes, clear, strict=True):
        if chosen.any():
            own, slope = own[chosen], slope[chosen]
            products = np.append(products, (own - own.mean()) * (slope - slope.mean()))
    return float(products.sum() / (np.linalg.norm(products) + 1e-9))


def _in_step(levels: Floats, floors: Floats) -> bool:
    """Whether two tracks rise and fall together where they are loud, as they do with one source."""
    margins = np.nan_to_num((levels - floors).min(axis=0), nan=0)
    loud = margins > min(AUDIBLE, float(np.median(margins[margins > 0])))
    first, second = np.diff(levels)[:, loud[:, 1:] & loud[:, :-1]]
    return bool(first @ second > IN_STEP * np.sqrt((first @ first) * (second @ second)))


def _compare(levels: Floats, floors: Floats, rising: Flags) -> tuple[float, bool] | None:
    """Of two tracks: the first one's extra gain, and whether both are at one source."""
    lead = levels[0] - levels[1]
    if not np.isfinite(lead).any():
        return None
    # As a sound dies away, only its echo is left, which is as loud everywhere.
    audible = (levels - floors > AUDIBLE) & np.isfinite(lead)
    first, second = audible & rising
    high, low = _broad_lead(lead, first), -_broad_lead(-lead, second)
    if high - low > SWING:
        return (low + high) / 2, False
    gain, onsets = float(np.median(floors[0] - floors[1])), first & second
    if not onsets.any() or not _in_step(levels, floors):
        return gain, False
    usual = float(np.median(lead[onsets]))
    # One recorder may be noisier than another, so the sound must bear the floors out.
    support = _earlier(levels, lead, audible) * np.sign(usual - gain)
    if _band_swing(lead, first, second) > SWING:
        one_source = support < -SURE and (high < gain if usual < gain else low > gain)
    else:
        one_source = support < SURE or abs(usual - gain) < NEARER
    return (usual, True) if one_source else (gain, False)


def find_seating(levels: Floats) -> Seating:
    """From the `patch_levels` of a whole recording."""
    count, floors = len(levels), _floors(levels)
    rising = np.diff(levels, prepend=levels[..., :1]) > 0
    equations, together = [np.append(np.ones(count), 0)], np.eye(count, dtype=bool)
    for pair in map(list, combinations(range(count), 2)):
        if found := _compare(levels[pair], floors[pair], rising[pair]):
            equations.append(np.zeros(count + 1))
            equations[-1][[*pair, -1]] = 1, -1, found[0]
            if found[1]:
                together[np.ix_(*[together[pair].any(axis=0)] * 2)] = True
    system = np.array(equations)
    extra: Doubles = np.linalg.lstsq(system[:, :-1], system[:, -1])[0]
    even = np.nan_to_num(levels - extra[:, None, None], nan=-np.inf)
    onsets = rising & (levels - floors > AUDIBLE)

    def has_source(group: Flags) -> bool:
        leading = even[group] > even[~group].max(axis=0, initial=-np.inf) + NEARER
        return bool((leading & onsets[group]).sum() >= FEWEST_PATCHES)

    groups = np.unique(together, axis=0)[::-1]
    return Seating((10 ** (-extra / 20)).astype(np.float32), groups[list(map(has_source, groups))])
