"""The lag as a smooth curve with jumps, fitted to how far it moved between pairs of sightings.

A sighting's own lag includes the sound's travel time, which changes with every talker. But two
sightings of one talker show the same room response, shifted by just what the clock gained in
between. Pairs of different talkers look unlike and fit no curve, and the fit ignores them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import fft, sparse

from bsscli.base.arrays import Doubles, Indices
from bsscli.clocks.guide import RATE
from bsscli.clocks.sightings import ECHO, SPREAD, Sightings

STRIDES = 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144  # between the sightings of a pair
OVERSAMPLING = 4
UNLIKE_BALANCE = 15.0  # dB
KNOT_SPACING = 20.0  # seconds
# How much a clock's pace may be expected to change from knot to knot.
RESTLESS, CALM = 1e-5, 3e-7
FINEST, COARSEST = 1e-5, 3e-4  # bounds on the misfit, in seconds, at which a pair stops counting
LEAST_JUMP = 1e-3
FIDGETING = 3e-3  # seconds of lag that a talker can gain by moving: a metre


class Pairs(NamedTuple):
    early: Indices
    late: Indices
    moves: Doubles  # of the lag
    likeness: Doubles  # of the two room responses and balances, from 0 to 1


def pairs_of(seen: Sightings) -> Pairs:
    count, size = len(seen.times), 2 * ECHO * OVERSAMPLING
    spectra = fft.rfft(seen.echoes * np.hanning(2 * ECHO).astype(np.float32) ** 0.5)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True)
    early = np.concatenate([np.arange(count - stride) for stride in STRIDES])
    late = np.concatenate([np.arange(stride, count) for stride in STRIDES])
    shifts, likeness = np.empty((2, len(early)))
    for start in range(0, len(early), 512):
        part = slice(start, start + 512)
        match = fft.irfft(spectra[late[part]] * spectra[early[part]].conj(), size) * (size / 2)
        peaks, rows = match.argmax(axis=1), np.arange(len(match))
        before, top, after = (match[rows, (peaks + side) % size] for side in (-1, 0, 1))
        vertex = peaks + (after - before) / (4 * top - 2 * (before + after) + 1e-20)
        shifts[part], likeness[part] = (vertex + size / 2) % size - size / 2, top
    moves = seen.lags[late] - seen.lags[early] + shifts / (OVERSAMPLING * RATE)
    # Where there is no echo to tell talkers apart, the microphones that they are near to do.
    likeness /= 1 + ((seen.balances[late] - seen.balances[early]) / UNLIKE_BALANCE) ** 2
    return Pairs(early, late, moves, likeness)


def weighted_median(values: Doubles, weights: Doubles) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, running[-1] / 2)]])


def _splines(times: Doubles, count: int) -> sparse.csr_array:
    """(time, coefficient) of a quadratic B-spline."""
    whole, part = np.divmod(times / KNOT_SPACING, 1)
    values = np.stack([(1 - part) ** 2 / 2, 0.5 + part * (1 - part), part**2 / 2], axis=1)
    columns = whole.astype(np.intp)[:, None] + np.arange(3)
    starts = 3 * np.arange(len(times) + 1)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(times), count))


@dataclass(frozen=True)
class Curve:
    slope: float
    bends: Doubles  # spline coefficients of what the slope leaves
    jumps: dict[int, float]  # by the first sighting after each
    scatter: float  # the typical misfit of a pair, in seconds

    def smooth(self, times: Doubles) -> Doubles:
        values: Doubles = self.slope * times + _splines(times, len(self.bends)) @ self.bends
        return values

    def at_sightings(self, times: Doubles) -> Doubles:
        steps = np.zeros(len(times))
        steps[list(self.jumps)] = list(self.jumps.values())
        return self.smooth(times) + np.cumsum(steps)

    def misfits(self, times: Doubles, pairs: Pairs) -> Doubles:
        lags = self.at_sightings(times)
        misfits: Doubles = pairs.moves - (lags[pairs.late] - lags[pairs.early])
        return misfits

    def trust(self, times: Doubles, pairs: Pairs) -> Doubles:
        """Each pair's weight: Geman and McClure's, for those that look alike."""
        tolerance = np.clip(5 * self.scatter, FINEST, COARSEST)
        off: Doubles = self.misfits(times, pairs) / tolerance
        return pairs.likeness**4 / (1 + off**2) ** 2


def _refitted(curve: Curve, times: Doubles, pairs: Pairs, stride: int, wander: float) -> Curve:
    """One step of reweighted least squares, on the pairs up to a stride. 0 wander is a line."""
    weights = curve.trust(times, pairs) * (pairs.late - pairs.early <= stride)
    weights /= weights.max() * len(STRIDES)  # as each sighting is in many pairs
    count = len(curve.bends)
    steps = np.arange(len(times))[:, None] >= np.array(list(curve.jumps))
    shapes = [times[:, None], _splines(times, count) * bool(wander), steps.astype(np.float64)]
    terms = sparse.hstack([sparse.csr_array(shape) for shape in shapes], format="csr")
    design = terms[pairs.late] - terms[pairs.early]
    normal = (design.T @ design.multiply(weights[:, None])).toarray()
    gradient = design.T @ (weights * curve.misfits(times, pairs))
    bending = np.diff(np.eye(count), 2, axis=0) * (curve.scatter / ((wander or 1) * KNOT_SPACING))
    stiffness, inner = bending.T @ bending, slice(1, count + 1)
    normal[inner, inner] += stiffness
    gradient[inner] -= stiffness @ curve.bends
    change = np.linalg.solve(normal + 1e-6 * np.eye(len(normal)), gradient)
    jumps = dict(zip(curve.jumps, list(curve.jumps.values()) + change[count + 1 :], strict=True))
    curve = Curve(curve.slope + change[0], curve.bends + change[inner], jumps, curve.scatter)
    misfits = abs(curve.misfits(times, pairs))
    near = (misfits < COARSEST) & (pairs.late - pairs.early <= stride)
    scatter = weighted_median(misfits, near * pairs.likeness**4) if near.any() else COARSEST
    return Curve(curve.slope, curve.bends, jumps, max(scatter, FINEST / 10))


def _next_jump(curve: Curve, seen: Sightings, pairs: Pairs) -> tuple[int, float] | None:
    """A place across which like sightings agree on one shift, and next to none on no shift.

    A new talker also shifts the lag, but brings another room response, and the old one returns.
    """
    misfits, count = curve.misfits(seen.times, pairs), len(seen.times)
    fitting = abs(misfits) < COARSEST
    usual = weighted_median(pairs.likeness, fitting * pairs.likeness**4)
    # Noise makes faint sightings look unlike, so nothing can be concluded from them.
    alike = pairs.likeness > 0.85 * usual
    votes = alike / np.sqrt(pairs.late - pairs.early)

    def across(weights: Doubles) -> Doubles:
        edges = np.bincount(pairs.early + 1, weights, count + 1)
        return np.cumsum(edges - np.bincount(pairs.late + 1, weights, count + 1))[:count]

    staying, leaving = across(votes * fitting), across(votes * (abs(misfits) > LEAST_JUMP))
    for place in map(int, np.argsort(-leaving / (staying + 0.1))):
        if leaving[place] < 4 * staying[place] + 1:
            continue
        crossing = np.flatnonzero((pairs.early < place) & (pairs.late >= place) & alike)
        support = (abs(misfits[crossing] - misfits[crossing, None]) < COARSEST) @ votes[crossing]
        size = misfits[crossing[support.argmax()]]
        if support.max() > 4 * staying[place] + 1 and abs(size) > LEAST_JUMP:
            return place, float(size)
    return None


def fit_curve(seen: Sightings, duration: float, slope: float) -> Curve:
    """`slope` stands if there is too little to go by."""
    times, pairs = seen.times, pairs_of(seen)
    bends = np.zeros(int(max(duration, times[-1]) / KNOT_SPACING) + 3)
    if len(times) < 3:
        return Curve(slope, bends, {}, np.inf)
    paces = pairs.moves / (times[pairs.late] - times[pairs.early])
    slope = weighted_median(paces, (pairs.late - pairs.early <= 3) * pairs.likeness**4)
    leaps = np.diff(seen.lags - slope * times)
    plain = np.flatnonzero(abs(leaps) > 2 * SPREAD + 2e-5 * np.diff(times))
    curve = Curve(slope, bends, {int(n) + 1: leaps[n] for n in plain}, COARSEST)
    for stride in STRIDES[2:]:  # near pairs say which of the farther ones to believe
        for _ in range(2):
            curve = _refitted(curve, times, pairs, stride, RESTLESS)
    for _ in range(len(times) // 3):
        if not (found := _next_jump(curve, seen, pairs)):
            break
        jumps = curve.jumps | {found[0]: curve.jumps.get(found[0], 0) + found[1]}
        curve = Curve(curve.slope, curve.bends, dict(sorted(jumps.items())), COARSEST / 5)
        for _ in range(3):
            curve = _refitted(curve, times, pairs, STRIDES[-1], RESTLESS)
    return _simplest(curve, times, pairs)


def _simplest(curve: Curve, times: Doubles, pairs: Pairs) -> Curve:
    """The stiffest curve that fits about as well, and a level one if the talkers can explain it."""
    lags = curve.smooth(times)
    slope = float(np.polyfit(times, lags, 1)[0])
    trend, wobble = abs(slope) * np.ptp(times), np.ptp(lags - slope * times)
    misfits = abs(replace(curve, slope=slope, bends=0 * curve.bends).misfits(times, pairs))
    unrest = weighted_median(misfits, (misfits < FIDGETING) * pairs.likeness**4)
    if trend < max(10 * unrest, 3 * wobble, FINEST) and np.ptp(lags) < FIDGETING:
        return Curve(0, 0 * curve.bends, curve.jumps, curve.scatter)
    for stiff, wander in (replace(curve, slope=slope, bends=0 * curve.bends), 0), (curve, CALM):
        for _ in range(3):
            stiff = _refitted(stiff, times, pairs, STRIDES[-1], wander)
        judged = replace(stiff, scatter=curve.scatter)
        if judged.trust(times, pairs).sum() > 0.85 * curve.trust(times, pairs).sum():
            return stiff
    return curve
