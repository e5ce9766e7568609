"""Find stretches of one guide in another: a few anywhere, then all near where they should be."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.clocks.guide import RATE, Guide

PROBE = 8000  # samples, at the rate of the search
CHUNK = 2 * RATE
NEAR = RATE  # how far from its expected place a chunk is looked for
ECHO = 256  # samples to each side of a peak that show the room
# Peaks are in standard deviations. Chance reaches about this in a few thousand trials.
CHANCE, CONVINCING = 4.5, 10.0
SPREAD = 0.06  # seconds by which lags may differ because talkers sit in different places
LOOK_BACK = 1000


class Sightings(NamedTuple):
    """In order of time."""

    times: Doubles  # in the track's own seconds
    lags: Doubles
    heights: Doubles
    balances: Doubles  # dB by which the track is louder than the anchor
    echoes: Floats  # (sighting, lag): the correlation around each peak

    def only(self, chosen: Indices) -> "Sightings":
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


def _ticks(start: float, count: int, pace: float = 1) -> Doubles:
    return start + np.arange(count) * (pace / RATE)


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
    size = 8192 * 8 * narrowing
    if (long.clock.stop - long.clock.start) * RATE < size / 4:
        size //= 2
    step, bins = size - width, size // narrowing // 2 + 1
    count = min(count, int(2 * duration * RATE / width))
    starts = short.clock.start + np.linspace(0, duration - width / RATE, max(count, 1))
    probes = np.array([short.at(_ticks(start, width, pace)) for start in starts])
    spectra = np.array([fft.rfft(row, size)[:bins].conj() for row in probes])
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + np.float32(1e-20)
    places, heights, power = [], [], 1e-20
    for first in np.arange(long.clock.start - width / RATE / 2, long.clock.stop, step / RATE):
        block = long.at(_ticks(first, size))
        spectrum = fft.rfft(block)[:bins]
        power = max(
            power, float((abs(spectrum) ** 2).mean()) / max(int(np.count_nonzero(block)), width)
        )
        found = abs(fft.irfft(spectra * spectrum)[:, : step // narrowing])
        found = found[:, : found.shape[1] // 8 * 8].reshape(len(probes), 8, -1)
        peaks = found.argmax(axis=2)
        places.append(first + (peaks + np.arange(8) * found.shape[2]) * narrowing / RATE)
        heights.append(np.take_along_axis(found, peaks[..., None], axis=2)[..., 0])
    tall = np.hstack(heights) * (bins - 1) / np.sqrt(power * size / 2)
    rows, columns = np.arange(len(probes))[:, None], np.argsort(-tall, axis=1)[:, :6]
    here = np.broadcast_to(starts[:, None] + pace * width / RATE / 2, columns.shape).ravel()
    there = np.hstack(places)[rows, columns].ravel() + width / RATE / 2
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
    heard = anchor.at(_ticks(time + lag - (1 + slope) * size / 2 / RATE, size, 1 + slope))
    size = fft.next_fast_len(size + 1, real=True)
    cross = fft.rfft(heard, size) * fft.rfft(track.cut(first, first + CHUNK), size).conj()
    values: Floats = fft.irfft(cross, size)[: 2 * reach + 1]
    return values


def follow(anchor: Guide, track: Guide, lags: Doubles, slopes: Doubles) -> Sightings:
    """The tallest peaks of every chunk, near the lag that is expected of it."""
    found = []
    for time, lag, slope in zip(chunk_times(track), lags, slopes, strict=True):
        values = correlation(anchor, track, time, lag, slope, NEAR + ECHO)
        if not values.any():
            continue
        # The louder half counts, as the anchor may be silent under the other.
        values /= max(values[:NEAR].std(), values[-NEAR:].std(), values.std() / 2)
        sizes = abs(values[ECHO:-ECHO])
        balance = track.level(time, CHUNK / RATE) - anchor.level(time + lag, CHUNK / RATE)
        for _ in range(3):
            if sizes[peak := int(sizes.argmax())] < CHANCE:
                break
            echo = values[peak : peak + 2 * ECHO].copy()
            found.append(
                (time, lag + (1 + slope) * (peak - NEAR) / RATE, sizes[peak], balance, echo)
            )
            sizes[max(peak - ECHO, 0) : peak + ECHO] = 0
    times, lags, heights, balances = np.reshape([row[:4] for row in found], (-1, 4)).T
    echoes = np.array([row[4] for row in found], np.float32).reshape(-1, 2 * ECHO)
    return Sightings(times, lags, heights, balances, echoes)
