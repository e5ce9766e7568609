"""Find clicks: short stretches that an autoregressive model can neither predict nor excuse.

Gaps are (gap, first sample or end). Signals come with `margin` samples to spare at both ends.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Indices
from bsscli.base.threads import in_parallel
from bsscli.kernels.autoregression import fill_gaps, prediction_errors

ORDER, BLOCK_SECONDS, SHORTEST_BLOCK = 24, 0.04, 512
LONGEST_CLICK_SECONDS, LONGEST_GAP = 0.008, 2048
PASSES, EDGE_SHARES, PADDING = 3, (0.1, 0.001), 3
REPAIR_ORDER_SECONDS, LOWEST_ORDER, HIGHEST_ORDER, WINDOW_PER_ORDER = 0.006, 64, 400, 16
FIRST_DROP, LEAST_DROP, CAUTION = 2.0, 30.0, 0.7
FAINTEST = 1e-4  # energy, at unit power. Below it lie the flickers of the last bit in a silence.
CANDIDATE_SHARE, SHRINKS = 0.8, 3


def margin(rate: int) -> int:
    return max(block_size(rate), LONGEST_GAP + WINDOW_PER_ORDER * HIGHEST_ORDER)


def block_size(rate: int) -> int:
    return max(round(BLOCK_SECONDS * rate / 4) * 4, SHORTEST_BLOCK)


class Filled(NamedTuple):
    signal: Doubles
    evidence: Doubles  # see fill_gaps


def _fill(
    observed: Doubles,
    cleaned: Doubles,
    gaps: Indices,
    size: int,
    order: int,
    fits: int,
    shrinks: int,
) -> Filled:
    out, evidence = cleaned.copy(), np.empty((len(gaps), 3))
    arguments = (
        observed,
        cleaned,
        np.ascontiguousarray(gaps),
        np.hanning(size),
        order,
        fits,
        shrinks,
    )
    in_parallel(fill_gaps, len(gaps), len(gaps) * size * 8, *arguments, out, evidence)
    return Filled(out, evidence)


def _candidates(errors: Doubles, threshold: float, longest: int) -> Indices:
    """A click starts with the first large error forwards, and ends with the last one backwards."""
    large = np.flatnonzero(np.maximum(*errors) > threshold)
    if not len(large):
        return np.empty((0, 2), np.intp)
    starts = np.flatnonzero(np.diff(large, prepend=-2 * ORDER) > ORDER)
    sizes = errors[:, large]
    peaks, counts = np.maximum.reduceat(sizes, starts, axis=1), np.diff(starts, append=len(large))
    gaps = np.zeros((len(starts), 2), np.intp)
    for share in EDGE_SHARES:  # the lowest that keeps a click apart from what surrounds it wins
        clear = sizes > np.repeat(np.maximum(share * peaks, threshold), counts, axis=1)
        first = np.minimum.reduceat(np.where(clear[0], large, large[-1] + 2 * ORDER), starts)
        last = np.maximum.reduceat(np.where(clear[1], large, -2 * ORDER), starts)
        usable = (first <= last + 3) & (last - first < longest)
        gaps[usable] = np.sort(np.stack([first, last], axis=1))[usable] + (-PADDING, PADDING + 1)
    found: Indices = gaps[gaps[:, 1] > 0]
    return found


def _are_clicks(observed: Doubles, gaps: Indices, filled: Filled, threshold: float) -> Flags:
    """Filling a click takes away much error for each sample, and all that was unusual.

    Attacks and glottal pulses ring on after the gap. They also look like clicks only to the faint
    treble, so that filling them would move the signal far more than it lowers the error.
    """
    before, after, usual = filled.evidence.T
    moved = np.cumsum((observed - filled.signal)[covered(gaps)] ** 2)
    lengths = gaps[:, 1] - gaps[:, 0]
    moved = np.diff(moved[lengths.cumsum() - 1], prepend=0)
    bar = threshold**2 * np.maximum(moved / before, 1) ** CAUTION
    clicks: Flags = (before > LEAST_DROP * after) & (before - after > bar * usual * lengths)
    clicks &= moved > FAINTEST
    return clicks


def joined(gaps: Indices) -> Indices:
    """In order, with those that touch made one."""
    firsts, ends = np.sort(gaps, axis=0).T
    apart = firsts[1:] > ends[:-1]
    return np.stack(
        [np.append(firsts[:1], firsts[1:][apart]), np.append(ends[:-1][apart], ends[-1:])], axis=1
    )


def covered(gaps: Indices) -> Indices:
    """The samples in the gaps."""
    lengths = gaps[:, 1] - gaps[:, 0]
    samples: Indices = np.repeat(gaps[:, 1] - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    return samples


def find_clicks(observed: Doubles, rate: int, threshold: float) -> tuple[Indices, Doubles]:
    """The gaps, and a first repair. A model learns a click unless it is fitted to such a repair."""
    size, cleaned = block_size(rate), observed
    errors, spare = np.zeros((2, len(observed))), margin(rate)
    gaps = np.empty((0, 2), np.intp)
    for done in range(PASSES):
        blocks = 2 * len(observed) // size - 1
        in_parallel(
            prediction_errors,
            blocks,
            errors.size * 4,
            observed,
            cleaned,
            np.hanning(size),
            ORDER,
            errors,
        )
        np.abs(errors, out=errors)
        errors[:, :spare] = errors[:, -spare:] = 0
        longest = min(round(LONGEST_CLICK_SECONDS * rate), size // 3)
        # A gap that shrank would have its old repair around it, and seem a click against that.
        gaps = joined(np.vstack([gaps, _candidates(errors, CANDIDATE_SHARE * threshold, longest)]))
        gaps = gaps[gaps[:, 1] - gaps[:, 0] < size // 2]
        filled = _fill(observed, cleaned, gaps, size, ORDER, 1 if done else 2, shrinks=0)
        if done == PASSES - 1:
            gaps = gaps[_are_clicks(observed, gaps, filled, threshold)]
        else:
            gaps = gaps[filled.evidence[:, 0] > FIRST_DROP * filled.evidence[:, 1]]
        cleaned = observed.copy()
        cleaned[covered(gaps)] = filled.signal[covered(gaps)]
    return gaps, cleaned


def interpolate(
    observed: Doubles, cleaned: Doubles, gaps: Indices, rate: int, fits: int
) -> Doubles:
    """The final repair, by models long enough for each gap."""
    lengths, usual = gaps[:, 1] - gaps[:, 0], max(round(REPAIR_ORDER_SECONDS * rate), LOWEST_ORDER)
    classes = np.ceil(np.log2(np.maximum(lengths / usual, 1))).astype(int)
    for doublings in np.unique(classes):
        order = min(usual << doublings, HIGHEST_ORDER)
        size = WINDOW_PER_ORDER * order + min(usual << doublings, LONGEST_GAP)
        cleaned = _fill(
            observed, cleaned, gaps[classes == doublings], size, order, fits, shrinks=SHRINKS
        ).signal
    return cleaned
