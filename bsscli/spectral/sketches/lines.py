"""Follow the one line that stands out in a register, whatever else is playing."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Indices

LOBE_BINS, PARTIALS = 0.9, 40
USUAL_OCTAVES = 1.5  # the spread of a line's pitches about the usual one


class Register(NamedTuple):
    """What is expected of a line."""

    lowest_hz: float
    usual_hz: float
    highest_hz: float
    steps: int  # to a semitone
    partials: int  # that count towards a pitch
    slope: float  # partial k counts as k to the minus this
    wobble: float  # of a partial's frequency, within one frame
    compression: float  # of the magnitudes
    glide_cost: float  # of each semitone moved, in frames of usual salience
    leap_cost: float  # of a move of any size


class Line(NamedTuple):
    hz: Floats  # (frame, 1)
    salience: Floats  # (frame, 1), about 1 where it stands out as much as usual
    lobes: Floats  # (frame, bin): 1 on its partials, and 0 between them
    magnitudes: Floats  # what lies under those


def _combs(hz: Floats, bin_hz: float, bins: int, most: int, wobble: float) -> tuple[Floats, Floats]:
    """The nearest partial and its lobe, each as (pitch, bin)."""
    spacing, positions = hz[:, None] / np.float32(bin_hz), np.arange(bins, dtype=np.float32)
    partial = np.clip(np.rint(positions / spacing), 1, most)
    centres = partial * spacing
    distance = (positions - centres) ** 2 / (LOBE_BINS**2 + (wobble * centres) ** 2)
    return partial, np.exp(np.maximum(-distance / 2, -30))


def _saliences(magnitudes: Floats, bin_hz: float, hz: Floats, register: Register) -> Floats:
    """(frame, pitch). The gaps of a comb count against it, so noise matches none."""
    bins = min(
        round((register.partials + 1) * register.highest_hz / bin_hz) + 1, magnitudes.shape[1]
    )
    partial, lobes = _combs(hz, bin_hz, bins, register.partials, register.wobble)
    reached = abs(np.arange(bins) * bin_hz / hz[:, None] - partial) < 0.5
    envelope = partial**-register.slope * reached + np.float32(1e-9)
    combs = envelope * (lobes - np.average(lobes, 1, envelope, keepdims=True))
    combs /= np.linalg.norm(combs, axis=1, keepdims=True) + np.float32(1e-6)
    saliences: Floats = np.maximum(magnitudes[:, :bins] ** register.compression @ combs.T, 0)
    saliences *= np.exp(-((np.log2(hz / register.usual_hz) / USUAL_OCTAVES) ** 2) / 2)
    saliences /= saliences.max(axis=1).mean() + np.float32(1e-20)
    return saliences


def _best_line(saliences: Floats, register: Register) -> Indices:
    """By Viterbi's algorithm."""
    semitones = np.arange(saliences.shape[1], dtype=np.float32) / register.steps
    costs = np.minimum(
        register.glide_cost * abs(semitones[:, None] - semitones), register.leap_cost
    )
    totals = saliences.copy()
    for frame in range(1, len(totals)):
        totals[frame] += (totals[frame - 1, :, None] - costs).max(axis=0)
    path = [totals[-1].argmax()]
    for earlier in totals[-2::-1]:
        path.append((earlier - costs[path[-1]]).argmax())
    return np.array(path[::-1])


def follow_line(magnitudes: Floats, bin_hz: float, register: Register) -> Line:
    octaves = np.log2(register.highest_hz / register.lowest_hz)
    grid = np.arange(0, octaves, 1 / (12 * register.steps), dtype=np.float32)
    hz, frames = register.lowest_hz * 2**grid, np.arange(len(magnitudes))
    saliences = _saliences(magnitudes, bin_hz, hz, register)
    path = _best_line(saliences, register)
    partial, lobes = _combs(hz, bin_hz, magnitudes.shape[1], PARTIALS, register.wobble)
    slots, lobes = frames[:, None] * PARTIALS + partial.astype(np.intp)[path] - 1, lobes[path]
    under, sizes = (
        np.bincount(slots.ravel(), (lobes * each).ravel()) for each in (magnitudes, lobes)
    )
    amplitudes = (under / (sizes + 0.01)).astype(np.float32)
    return Line(hz[path, None], saliences[frames, path, None], lobes, amplitudes[slots] * lobes)
