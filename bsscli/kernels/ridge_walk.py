"""Ridges of a spectrogram (frame, bin) that start abruptly, hold their level and stop abruptly."""

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Floats, Indices
from bsscli.kernels.jit import inline, kernel

RISE = 3.0  # over the same bins, a window or two away
BRIEF = 8  # windows. A shorter ridge is the likelier by chance, and is held to more.
RIPPLE = 0.15  # in energy, that half of its frames keep within
LEAST_SHARE, NEIGHBOURS = 0.4, 1.6  # of the energy within this ratio of its frequency
STEEPEST = 20  # bins a frame
PATIENCE = 2  # frames for which other sound may cancel a ridge


@inline
def _peak(row: Floats, place: float, reach: int) -> int:
    best = min(max(round(place), reach + 1), len(row) - reach - 2)
    for other in range(best - reach, best + reach + 1):
        if row[other] > row[best]:
            best = other
    return best


@inline
def _quiet(magnitudes: Floats, frame: int, bin_: int, step: int) -> float:
    """The lower of the levels one and two steps away."""
    near, far = frame + step, frame + 2 * step
    if not 0 <= far < len(magnitudes):
        return 0.0
    return float(min(magnitudes[near, bin_], magnitudes[far, bin_]))


@inline
def _slope(magnitudes: Floats, frame: int, bin_: int) -> float:
    """Of the line from here whose weakest of the next three frames is strongest."""
    best, found = 0.0, 0.0
    for thirds in range(-3 * STEEPEST, 3 * STEEPEST + 1):
        weakest = np.inf
        for ahead in range(1, 4):
            place = min(max(bin_ + round(thirds * ahead / 3), 0), magnitudes.shape[1] - 1)
            weakest = min(weakest, magnitudes[frame + ahead, place])
        if weakest > best:
            best, found = weakest, thirds / 3
    return found


@inline
def _walk(
    magnitudes: Floats, frame: int, slope: float, agility: float, step: int, track: Indices
) -> int:
    """Extend `track` from `frame`, and return its last frame.

    An alpha-beta filter foresees each bin. With an `agility` of 0 it keeps to one.
    """
    place, level = float(track[frame]), float(magnitudes[frame, track[frame]])
    last = frame
    while 0 <= frame + step < len(magnitudes) and abs(frame - last) <= PATIENCE:
        frame += step
        place += step * slope
        reach = 0 if agility == 0 else 1 + int(min(abs(slope), STEEPEST) / 3)
        track[frame] = _peak(magnitudes[frame], place, reach)
        found = magnitudes[frame, track[frame]]
        if found > level / 2:
            last = frame
            if found < 2 * level:  # else other sound hides it
                miss = agility * (track[frame] - place)
                place, slope = place + miss, slope + step * miss * agility / 2
                level += agility / 2 * (found - level)
    return last


@inline
def _energy(row: Floats, low: float, high: float) -> float:
    total = 0.0
    for level in row[max(int(low), 0) : int(high) + 1]:
        total += level * level
    return total


@inline
def _holds(
    magnitudes: Floats, track: Indices, first: int, last: int, ripple: float, energies: Doubles
) -> bool:
    """Whether most frames have the same energy, and a large share of that around them."""
    count, alone = last - first - 1, 0
    for n in range(count):
        frame = first + 1 + n
        row, bin_ = magnitudes[frame], track[frame]
        reach = 1.5 + abs(track[frame + 1] - track[frame - 1]) * 0.75
        energies[n] = _energy(row, bin_ - reach + 0.5, bin_ + reach)
        alone += energies[n] > LEAST_SHARE * _energy(row, bin_ / NEIGHBOURS, bin_ * NEIGHBOURS)
    for tried in range(0, count if 2 * alone > count else 0, count // 16 + 1):
        alike = 0
        for n in range(count):
            alike += abs(energies[n] - energies[tried]) < ripple * energies[tried]
        if 2 * alike > count:
            return True
    return False


@kernel
def find_ridges(
    magnitudes: Floats, floors: Floats, overlap: int, agility: float, seen: Flags, out: Indices
) -> int:
    """Fill `out` with each ridge's first frame, end and bins in turn, and return the length used.

    Ridges start at peaks above the `floors` of their bins. `overlap` frames span one window.
    """
    frames, bins = magnitudes.shape
    track, energies, used = np.empty(frames, np.intp), np.empty(frames), 0
    for frame in range(frames - 3):
        row = magnitudes[frame]
        for bin_ in range(2, bins - 2):
            level = row[bin_]
            if level <= floors[bin_] or level <= row[bin_ - 1] or level < row[bin_ + 1]:
                continue
            if seen[frame, bin_] or level < RISE * _quiet(magnitudes, frame, bin_, -overlap):
                continue
            slope = _slope(magnitudes, frame, bin_) if agility else 0.0
            following = magnitudes[frame + 1, _peak(magnitudes[frame + 1], bin_ + slope, 1)]
            if not 0.8 * level < following < 1.15 * level:
                continue
            track[frame] = bin_
            last = _walk(magnitudes, frame, slope, agility, 1, track)
            first = _walk(magnitudes, frame, slope, agility, -1, track)
            count, mean = last + 1 - first, 0.0
            for other in range(first, last + 1):
                mean += magnitudes[other, track[other]] / count
                for beside in range(track[other] - 1, track[other] + 2):
                    seen[other, beside] |= magnitudes[other, track[other]] < 1.5 * level
            before = _quiet(magnitudes, first, track[first], -overlap)
            after = _quiet(magnitudes, last, track[last], overlap)
            rigour = max(BRIEF * overlap / count, 1)
            if count < overlap or mean < RISE * rigour * max(before, after):
                continue
            holds = _holds(magnitudes, track, first, last, RIPPLE / rigour, energies)
            if holds and used + count + 2 <= len(out):
                out[used], out[used + 1] = first, last + 1
                for other in range(count):
                    out[used + 2 + other] = track[first + other]
                used += count + 2
    return used
