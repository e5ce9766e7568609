"""Find stretches of one guide in another: a few anywhere, then all near where they should be."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.base.threads import each_in_parallel
from bsscli.clocks.guide import RATE, Guide

PROBE = 8000  # samples, at the rate of the search
CHUNK = 2 * RATE
ECHO = 256  # samples to each side of a peak that show the room
# Peaks are in standard deviations. Chance reaches about this in a few thousand trials.
CHANCE, CONVINCING = 4.5, 10.0
SPREAD = 0.06  # seconds by which lags may differ because talkers sit in different places
RIVALS = 6  # places that are kept for each probe, since sounds may repeat
LOOK_BACK = 1000  # sightings, for one to follow on from

Peak = tuple[float, float, float, float, Floats]  # one row of Sightings


class Sightings(NamedTuple):
    """In order of time."""

    times: Doubles  # in the track's own seconds
    lags: Doubles
    heights: Doubles
    balances: Doubles  # dB by which the track is louder than the anchor
    echoes: Floats  # (sighting, lag): the correlation around each peak

    def only(self, chosen: Indices) -> Sightings:
        return Sightings(*(values[chosen] for values in self))  # type: ignore[arg-type]


def best_chain(seen: Sightings, chance: float, slope: float, slack: float) -> Indices:
    """The sightings that best tell one story, in which the lag seldom jumps.

    Between jumps it moves at `slope`, give or take `slack`. Repeated sounds and chance give
    sightings too, but those do not line up for long.
    """
    times, lags = seen.times, seen.lags - slope * seen.times
    worth = np.minimum((seen.heights - chance) / (CONVINCING - chance), 1) + seen.heights / 200
    totals, parents = worth.copy(), np.full(len(times), -1)
    for index in range(1, len(times)):
        past = slice(max(index - LOOK_BACK, 0), index)
        waited, moved = times[index] - times[past], lags[index] - lags[past]
        offers = totals[past] - 2.5 * (abs(moved) > SPREAD + slack * waited)
        offers[(waited <= 0) | (waited + moved <= 0)] = 0
        if offers[best := offers.argmax()] > 0:
            totals[index] += offers[best]
            parents[index] = past.start + best
    chain = [int(totals.argmax())] if len(times) else []
    while chain and parents[chain[-1]] >= 0:
        chain.append(parents[chain[-1]])
    return np.array(chain[::-1], np.intp)


def _peaks_in(guide: Guide, probes: list[Floats], narrowing: int) -> tuple[Doubles, Doubles]:
    """The time and height of each probe's best match in every few seconds, as (probe, stretch)."""
    width, size = len(probes[0]), narrowing << 15
    bins, stretch = size // narrowing // 2 + 1, (size - width) // narrowing // 4
    spectra = np.array([fft.rfft(row, size)[:bins].conj() for row in probes])
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + np.float32(1e-20)
    step = 4 * stretch * narrowing / RATE
    firsts = np.arange(guide.clock.start - width / RATE / 2, guide.clock.stop, step)

    def search(first: float) -> tuple[Doubles, Floats, float]:
        block = guide.along(first, size)
        spectrum = fft.rfft(block)[:bins]
        found = abs(fft.irfft(spectra * spectrum)[:, : 4 * stretch]).reshape(len(probes), 4, -1)
        places = first + (found.argmax(axis=2) + stretch * np.arange(4)) * narrowing / RATE
        sounding = max(int(np.count_nonzero(block)), width)
        return places, found.max(axis=2), float(np.mean(abs(spectrum) ** 2)) / sounding

    places, heights, powers = zip(*each_in_parallel(search, firsts), strict=True)
    deviation = np.sqrt(max(powers) * size / 2 + 1e-20)
    return np.hstack(places), np.hstack(heights) * (bins - 1) / deviation


def probe(anchor: Guide, track: Guide, narrowing: int, slope: float, count: int) -> Sightings:
    """Look for `count` stretches of the shorter guide all through the longer.

    Only the lowest 1 / `narrowing` of the band is used. That is quicker, and a lag that creeps
    blurs low pitches least, so the stretches can be longer.
    """
    swapped = anchor.clock.stop - anchor.clock.start < track.duration
    short, long = (anchor, track) if swapped else (track, anchor)
    pace = 1 + slope if swapped else 1 / (1 + slope)
    duration = short.clock.stop - short.clock.start
    width = min(PROBE * narrowing, int(duration * RATE / 2) // narrowing * narrowing + narrowing)
    count = max(min(count, int(2 * duration * RATE / width)), 1)
    starts = short.clock.start + np.linspace(0, duration - width / RATE, count)
    places, tall = _peaks_in(long, [short.along(start, width, pace) for start in starts], narrowing)
    rows, columns = np.arange(count)[:, None], np.argsort(-tall, axis=1)[:, :RIVALS]
    here = np.broadcast_to(starts[:, None] + pace * width / RATE / 2, columns.shape).ravel()
    there = places[rows, columns].ravel() + width / RATE / 2
    times, lags = (there, here - there) if swapped else (here, there - here)
    seen = Sightings(
        times, lags, tall[rows, columns].ravel(), 0 * times, np.empty((len(times), 0), "f")
    )
    order = np.argsort(times)
    return seen.only(order[seen.heights[order] > CHANCE])


def chunk_times(track: Guide) -> Doubles:
    """The middles of its chunks."""
    return (np.arange(max(round(len(track.samples) / CHUNK), 1)) + 0.5) * (CHUNK / RATE)


def correlation(
    anchor: Guide, track: Guide, time: float, lag: float, slope: float, reach: int
) -> Floats:
    """Of the chunk around `time` with the anchor, for `reach` samples to each side of `lag`."""
    first, size = round(time * RATE) - CHUNK // 2, CHUNK + 2 * reach
    heard = anchor.along(time + lag - (1 + slope) * size / 2 / RATE, size, 1 + slope)
    size = fft.next_fast_len(size, real=True)
    cross = fft.rfft(heard, size) * fft.rfft(track.cut(first, first + CHUNK), size).conj()
    values: Floats = fft.irfft(cross, size)[: 2 * reach + 1]
    return values


def follow(
    anchor: Guide, track: Guide, times: Doubles, lags: Doubles, slopes: Doubles, reach: int
) -> Sightings:
    """The tallest peaks of the chunks at some times, within `reach` samples of their lags."""

    def peaks(chunk: tuple[float, float, float]) -> list[Peak]:
        time, lag, slope = chunk
        values = correlation(anchor, track, time, lag, slope, reach + ECHO)
        found: list[Peak] = []
        # The louder side counts, as the anchor may be silent under the other.
        power = max(float(part @ part) / len(part) for part in (values[:reach], values[-reach:]))
        values /= np.sqrt(max(power, float(values @ values) / len(values) / 4, 1e-20))
        sizes = abs(values[ECHO:-ECHO])
        while len(found) < 3 and sizes[peak := int(sizes.argmax())] > CHANCE:
            there = lag + (1 + slope) * (peak - reach) / RATE
            balance = track.level(time, CHUNK / RATE) - anchor.level(time + there, CHUNK / RATE)
            found.append((time, there, sizes[peak], balance, values[peak : peak + 2 * ECHO].copy()))
            sizes[max(peak - ECHO, 0) : peak + ECHO] = 0
        return found

    chunks = zip(times, lags, slopes, strict=True)
    found = [peak for row in each_in_parallel(peaks, chunks) for peak in row]
    times, lags, heights, balances = np.reshape([row[:4] for row in found], (-1, 4)).T
    echoes = np.array([row[4] for row in found], np.float32).reshape(-1, 2 * ECHO)
    return Sightings(times, lags, heights, balances, echoes)
