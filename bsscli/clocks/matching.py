"""One track's clock, from the sound that it shares with a track already placed."""

from itertools import pairwise

import numpy as np
from scipy import fft

from bsscli.base.arrays import Doubles
from bsscli.clocks.clock import Clock, Run
from bsscli.clocks.curve import Curve, fit_curve
from bsscli.clocks.guide import RATE, Guide
from bsscli.clocks.sightings import (
    CHANCE,
    CHUNK,
    CONVINCING,
    ECHO,
    Sightings,
    best_chain,
    chunk_times,
    correlation,
    follow,
    probe,
)

# Narrowing, slope and number of probes. The later searches are for a short overlap, for sound
# without low pitches, and for clocks as far off as video's pull-down of 0.1 % puts them.
SEARCHES = [(4, 0.0, 32), (4, 0.0, 128), (1, 0.0, 32)]
SEARCHES += [(4, sign * slope, 16) for slope in (3.5e-4, 7e-4, 1e-3) for sign in (1, -1)]
SLACK = 3e-4  # how far the true slope may be from a search's
REACHES = 3936, 864  # about 1 s and 0.2 s, such that the transforms are quick
FIRST_CHUNKS = 700  # are enough to learn the slopes from
TRAVEL = 0.02  # seconds of lag that are put down to the sound's travel, if nothing else differs
LONGEST_DOUBT = 300.0  # seconds in which the moment of a jump is sought


def find_clock(anchor: Guide, track: Guide, thorough: bool = True) -> Clock | None:
    """None if they share no sound. Its runs overlap where the anchor lost some."""
    for narrowing, slope, count in SEARCHES if thorough else SEARCHES[:1]:
        seen = probe(anchor, track, narrowing, slope, count)
        seen = seen.only(best_chain(seen, CHANCE + 1, slope, SLACK))
        if len(seen.times) and (found := _followed(anchor, track, seen, slope)):
            return _clock(anchor, track, *found)
    return None


def _followed(
    anchor: Guide, track: Guide, seen: Sightings, slope: float
) -> tuple[Sightings, Curve] | None:
    """Twice, since a chunk's correlation is only sharp once its slope is known."""
    every, curve = chunk_times(track), None
    strides = len(every) // FIRST_CHUNKS + 1, 1
    for stride, slack, reach in zip(strides, (SLACK, SLACK / 4), REACHES, strict=True):
        times = every[::stride]
        slopes = (
            curve.smooth(times + 0.5) - curve.smooth(times - 0.5) if curve else slope + 0 * times
        )
        nearest = np.searchsorted((seen.times[1:] + seen.times[:-1]) / 2, times)
        lags = seen.lags[nearest] + slopes * (times - seen.times[nearest])
        seen = follow(anchor, track, times, lags, slopes, reach)
        seen = seen.only(best_chain(seen, CHANCE, float(slopes.mean()), slack))
        shared = (times + lags > anchor.clock.start) & (times + lags < anchor.clock.stop)
        if not _convincing(seen, times[shared], stride * CHUNK / RATE):
            return None
        curve = fit_curve(seen, every[-1] + CHUNK / RATE, slope)
    return (seen, curve) if curve else None


def _convincing(seen: Sightings, overlap: Doubles, spacing: float) -> bool:
    """Clear sightings over most of the overlap, or a minute of them. A shared jingle is neither."""
    clear = seen.times[seen.heights > CHANCE + 1.5]
    if not len(overlap) or np.sum(seen.heights**2 - CHANCE**2) < CONVINCING**2:
        return False
    parts = min(len(overlap), 8)
    counts = np.histogram(clear, parts, (overlap[0] - 1, overlap[-1] + 1))[0]
    return bool(np.count_nonzero(counts) > parts / 2 or len(clear) * spacing >= 60)


def _clock(anchor: Guide, track: Guide, seen: Sightings, curve: Curve) -> Clock:
    # Midway between the talkers' lags, each reaches their own microphone before the other.
    travel = seen.lags - curve.at_sightings(seen.times)
    clear = travel[seen.heights >= np.median(seen.heights) / 2]
    lag = float(np.quantile(clear, [0.1, 0.9]).mean())
    straight = not curve.bends.any()
    if straight and not curve.slope and abs(lag) < TRAVEL:
        lag = 0
    own = np.linspace(0, track.duration, 2 if straight else int(track.duration) + 2)
    steps = np.cumsum([lag, *curve.jumps.values()])
    whole = [Run(own, curve.smooth(own) + step) for step in steps]
    cuts = [0.0]
    for place, runs in zip(curve.jumps, pairwise(whole), strict=True):
        cuts.append(max(cuts[-1], _moment_of_jump(anchor, track, seen.times, place, *runs)))
    parts = zip(whole, cuts, [*cuts[1:], track.duration], strict=True)
    kept = tuple(run.part(start, stop) for run, start, stop in parts if start < stop)
    overlap = np.array([anchor.clock.start, anchor.clock.stop]) - steps[[0, -1]]
    first, last = overlap.clip(0, track.duration)
    return Clock(kept, guessed=float(np.diff([first, *seen.times, last]).max()))


def _response(anchor: Guide, track: Guide, run: Run, times: Doubles) -> Doubles:
    """The sum of some chunks' correlations, about the lags that a run gives them."""
    total = np.zeros(2 * ECHO + 1)
    for time in times:
        before, lag, after = np.interp([time - 0.5, time, time + 0.5], *run)
        total += correlation(anchor, track, time, lag, after - before, ECHO)
    return total


def _moment_of_jump(
    anchor: Guide, track: Guide, times: Doubles, place: int, before: Run, after: Run
) -> float:
    """When the track stops following the anchor by one run, and starts to by the other."""
    response = _response(anchor, track, before, times[max(place - 5, 0) : place])
    response += _response(anchor, track, after, times[place : place + 5])
    # What the anchor lost, the track holds without a match.
    unmatched = round(max(before.lags[0] - after.lags[0], 0) * RATE)
    around = times[max(place - 3, 0) : place + 3]
    start, stop = around[0] - 1, min(around[-1] + 1, track.duration)
    last = round(stop * RATE) - unmatched
    first = min(max(round(start * RATE), last - round(LONGEST_DOUBT * RATE)), last - 1)

    def evidence(run: Run, first: int, last: int) -> Doubles:
        count = last - first + 2 * ECHO
        own = np.array([first - ECHO, last + ECHO]) / RATE
        start, stop = own + np.interp(own, *run)
        size = fft.next_fast_len(count, real=True)
        heard = fft.rfft(anchor.along(start, count, (stop - start) * RATE / count), size)
        expected = fft.irfft(heard * fft.rfft(response, size).conj(), size)[: last - first]
        return np.cumsum(expected * track.cut(first, last))

    lead = evidence(before, first, last) - evidence(after, first + unmatched, last + unmatched)
    return (first + int(lead.argmax()) + unmatched) / RATE


def sharpness(anchor: Guide, track: Guide, clock: Clock) -> float:
    """The energy of the correlation of two whole guides, which a wrong clock smears."""
    times = chunk_times(track)
    inside = (times[(times >= run.own[0]) & (times < run.own[-1])] for run in clock.runs)
    total = sum(_response(anchor, track, *part) for part in zip(clock.runs, inside, strict=True))
    return float(np.sum(np.square(total)))
