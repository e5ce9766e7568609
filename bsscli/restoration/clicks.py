"""Find clicks: short stretches that an autoregressive model can neither predict nor excuse.

Signals have unit power, and come with `margin` samples to spare at both ends.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Floats, Indices
from bsscli.base.threads import in_parallel
from bsscli.kernels.autoregression import prediction_errors
from bsscli.kernels.recurrence import find_trains
from bsscli.restoration.click_odds import are_clicks, prominences
from bsscli.restoration.gaps import (
    HIGHEST_ORDER,
    LONGEST_GAP,
    WINDOW_PER_ORDER,
    covered,
    filled,
    joined,
)

ORDER = 24
BLOCK_SECONDS = 0.04
SHORTEST_BLOCK = 512
PASSES = 3
LONGEST_CLICK_SECONDS = 0.008
PADDING = 3
BRIDGE = 8
DEVIATIONS = 4.0  # of a prediction error that makes a candidate
# What a fill must save, in usual error powers: for its place, and for each sample that it fits.
PRICE, PRICE_PER_SAMPLE = 30, 2
LOWEST_PITCH, HIGHEST_PITCH = 30, 1500
TALLEST_SPOILT = 2  # against the pulses beside it. Above that, a click is the greater harm.
HEAD_SECONDS = 0.0002
TAIL_SECONDS = 0.00055
FADE_SECONDS = 0.0003
LOUDEST_TAIL = 300  # in usual error powers
RINGING_SHARE = 0.01  # of a click's energy, in the padding at its end


class Clicks(NamedTuple):
    gaps: Indices
    cleaned: Doubles  # a first repair
    spared: Indices  # pulses that recur with a pitch


def margin(rate: int) -> int:
    return max(4 * rate // LOWEST_PITCH, LONGEST_GAP + WINDOW_PER_ORDER * HIGHEST_ORDER)


def _candidates(large: Flags, longest: int) -> Indices:
    """Errors forwards start with a click and trail after it; errors backwards do the opposite."""
    forwards = joined(np.flatnonzero(large[0])[:, None] + (-PADDING, BRIDGE + 1))
    backwards = joined(np.flatnonzero(large[1])[:, None] + (-BRIDGE, PADDING + 1))
    firsts, ends = np.sort(np.vstack([forwards, backwards]), axis=0).T
    lengths = ends[:-1] - firsts[1:]  # where two stretches overlap
    both: Indices = np.stack([firsts[1:], ends[:-1]], axis=1)[(lengths > 0) & (lengths < longest)]
    return both


def _recurring(errors: Floats, gaps: Indices, rate: int) -> Flags:
    """The pulses of a train, and those where a train is due, whose shape a click has spoilt."""
    found = np.zeros(len(gaps), np.bool_)
    periods = max(rate // HIGHEST_PITCH, 2), rate // LOWEST_PITCH
    in_parallel(find_trains, len(gaps), len(gaps) * periods[1], errors, gaps, *periods, found)
    lengths = gaps[:, 1] - gaps[:, 0]
    heights = np.maximum.reduceat(abs(errors[covered(gaps)]), lengths.cumsum() - lengths)
    centres, tallest = gaps[found].sum(axis=1) // 2, TALLEST_SPOILT * heights[found]
    steps, recurring = np.diff(centres), found.copy()
    for due, limits in (centres[1:] + steps, tallest[1:]), (centres[:-1] - steps, tallest[:-1]):
        hit = np.minimum(np.searchsorted(gaps[:, 1], due, "right"), len(gaps) - 1)
        spoilt = (gaps[hit, 0] <= due) & (due < gaps[hit, 1]) & (heights[hit] < limits)
        recurring[hit[spoilt & (steps < periods[1])]] = True
    return recurring


def find_clicks(observed: Doubles, rate: int, seconds: float, caution: float) -> Clicks:
    """`seconds` of the signal are real. `caution` scales the bars, as an amplitude."""
    size = max(round(BLOCK_SECONDS * rate / 4) * 4, SHORTEST_BLOCK)
    longest, spare = min(round(LONGEST_CLICK_SECONDS * rate), size // 3), margin(rate)
    large, errors = np.zeros((2, len(observed)), np.bool_), np.zeros(len(observed), np.float32)
    blocks = np.arange(2 * len(observed) // size - 1)
    cleaned, gaps = observed.copy(), np.empty((0, 2), np.intp)
    # Any lower, and the sound's own errors would run the candidates together.
    samples, deviations = covered(gaps), DEVIATIONS * max(caution, 1)
    # A model learns a click unless it is fitted to a repair, and a loud click hides faint ones.
    for done in range(PASSES):
        arguments = blocks, observed, cleaned, np.hanning(size), ORDER, deviations
        in_parallel(
            prediction_errors, len(blocks), len(blocks) * size * 4, *arguments, large, errors
        )
        large[:, :spare] = large[:, -spare:] = False
        # A gap that shrank would have its old repair around it, and seem a click against that.
        gaps = joined(np.vstack([gaps, _candidates(large, longest)]))
        gaps = gaps[gaps[:, 1] - gaps[:, 0] < min(size // 2, LONGEST_GAP)]
        recurring = _recurring(errors, gaps, rate)
        gaps, spared = gaps[~recurring], gaps[recurring]
        repair, evidence = filled(observed, cleaned, gaps, size, ORDER, fits=1 if done else 2)
        lengths, usual = gaps[:, 1] - gaps[:, 0], np.maximum(evidence.left, evidence.right)
        kept = evidence.before - evidence.after > usual * (PRICE + PRICE_PER_SAMPLE * lengths)
        if done == PASSES - 1:
            prominence = kept * prominences(evidence, lengths, ORDER, rate) / caution**2
            kept = are_clicks(prominence, evidence.energy, seconds)
        cleaned[samples] = observed[samples]
        gaps = gaps[kept]
        samples = covered(gaps)
        cleaned[samples] = repair[np.repeat(kept, lengths)]
        blocks = np.unique(gaps[:, :, None] // (size // 2) - (0, 1))
    return Clicks(gaps, cleaned, spared)


def _ring_on(observed: Doubles, clicks: Clicks) -> bool:
    """Whether most clicks fade out, as a stylus does, rather than stop dead, as data errors do."""
    samples, ends = covered(clicks.gaps), np.cumsum(np.diff(clicks.gaps))
    totals = np.append(0, np.cumsum((observed[samples] - clicks.cleaned[samples]) ** 2))
    last, whole = totals[ends] - totals[ends - PADDING], np.diff(totals[ends], prepend=0)
    return bool(2 * np.count_nonzero(last > RINGING_SHARE * whole) > len(ends))


def with_tails(observed: Doubles, clicks: Clicks, rate: int) -> tuple[Indices, Doubles]:
    """The gaps, widened as far as their neighbours allow, and the floors that `fill_gaps` takes.

    A click rings on in bands where the music hides it. What could not be seen cannot be loud.
    """
    ringing = _ring_on(observed, clicks)
    head, tail = (ringing * round(seconds * rate) for seconds in (HEAD_SECONDS, TAIL_SECONDS))
    every = np.sort(np.vstack([clicks.gaps, clicks.spared]), axis=0)
    ends = np.minimum(every[:, 1] + tail, np.append(every[1:, 0], len(observed)))
    firsts = np.maximum(every[:, 0] - head, np.append(0, ends[:-1]))
    gaps = np.stack([firsts, ends], axis=1)[np.searchsorted(every[:, 0], clicks.gaps[:, 0])]
    samples, (first, end) = covered(gaps), np.repeat(clicks.gaps, gaps[:, 1] - gaps[:, 0], 0).T
    away = np.maximum(np.maximum(first - samples, samples - end + 1), 0)
    return gaps, (away > 0) * np.exp(away / (FADE_SECONDS * rate)) / LOUDEST_TAIL
