"""Autoregressive models in double precision: prediction errors, and interpolation."""

import numpy as np

from bsscli.base.arrays import Doubles, Indices
from bsscli.kernels.jit import inline, kernel

NOISE_FLOOR = 1e-9  # of a block's power, and the least power of unit-level audio that counts
CONTEXT = 300  # samples on each side of a gap that show the usual error


@inline
def _inner(first: Doubles, second: Doubles) -> float:
    total = 0.0
    for n in range(len(first)):
        total += first[n] * second[n]
    return total


@inline
def _fit(samples: Doubles, taper: Doubles, taps: Doubles, work: Doubles) -> None:
    """The error filter, by Levinson's recursion. `work` is (2, sample) scratch space."""
    tapered, lags, size = work[0], work[1], len(samples)
    for n in range(size):
        tapered[n] = samples[n] * taper[n]
    for lag in range(len(taps)):
        lags[lag] = _inner(tapered[lag:size], tapered)
    error = lags[0] * (1 + NOISE_FLOOR) + 1e-30
    taps[0] = 1
    for order in range(1, len(taps)):
        reflection = 0.0
        for j in range(order):
            reflection -= taps[j] * lags[order - j]
        reflection /= error
        taps[order] = 0
        for j in range(order // 2 + 1):
            low, high = taps[j], taps[order - j]
            taps[j], taps[order - j] = low + reflection * high, high + reflection * low
        error *= 1 - reflection * reflection


@inline
def _filter(samples: Doubles, first: int, direction: int, taps: Doubles, out: Doubles) -> None:
    out.fill(0)
    for lag in range(0, len(taps), 2):  # two at a time halves the passes over `out`
        other = min(lag + 1, len(taps) - 1)
        a, b = taps[lag], taps[other] if other > lag else 0.0
        near, far = samples[first - direction * lag :], samples[first - direction * other :]
        for n in range(len(out)):
            out[n] += a * near[n] + b * far[n]


@inline
def _typical(errors: Doubles) -> float:
    """The standard deviation of all but the outliers."""
    limit = 1e300
    for _ in range(30):
        total = 0.0
        for n in range(len(errors)):
            total += min(abs(errors[n]), limit)
        limit, before = 2.5 * total / len(errors), limit
        if limit >= 0.95 * before:
            break
    deviation: float = max(0.52 * limit, np.sqrt(NOISE_FLOOR))
    return deviation


@kernel
def prediction_errors(
    start: int,
    stop: int,
    observed: Doubles,
    cleaned: Doubles,
    taper: Doubles,
    order: int,
    out: Doubles,
) -> None:
    """Errors (forwards or backwards, sample) of `observed`, in standard deviations.

    Each block's model is fitted to `cleaned`, and judges the middle half of the block.
    """
    size, hop = len(taper), len(taper) // 2
    taps, work = np.empty(order + 1), np.empty((2, size))
    for block in range(start, stop):
        _fit(cleaned[block * hop : block * hop + size], taper, taps, work)
        first = block * hop + hop // 2
        for row in range(2):
            errors = out[row, first : first + hop]
            _filter(observed, first, 1 - 2 * row, taps, errors)
            scale = 1 / _typical(errors)
            for n in range(hop):
                errors[n] *= scale


@inline
def _solve(band: Doubles, loading: Doubles, factor: Doubles, values: Doubles) -> None:
    """values <- (Toeplitz(band) + diag(loading))^-1 values, by a banded Cholesky factor."""
    size, width = len(values), len(band) - 1
    for i in range(size):
        low = max(i - width, 0)
        for j in range(low, i + 1):
            rest = band[i - j] - _inner(factor[i, low:j], factor[j, low:j])
            factor[i, j] = rest / factor[j, j] if j < i else np.sqrt(max(rest + loading[i], 1e-12))
        values[i] = (values[i] - _inner(factor[i, low:i], values[low:i])) / factor[i, i]
    for i in range(size - 1, -1, -1):
        values[i] /= factor[i, i]
        for j in range(max(i - width, 0), i):
            values[j] -= factor[i, j] * values[i]


@kernel
def fill_gaps(
    start: int,
    stop: int,
    observed: Doubles,
    cleaned: Doubles,
    gaps: Indices,
    taper: Doubles,
    order: int,
    fits: int,
    shrinks: int,
    out: Doubles,
    evidence: Doubles,
) -> None:
    """Janssen's interpolation of gaps (gap, first or end) in `cleaned`, written to `out`.

    The last `shrinks` passes take the damage to be added noise as strong as what was removed, so
    that faint damage keeps some of the signal under it. evidence (gap, 3) receives the error energy
    around the gap before and after, and the usual error power.
    """
    size = len(taper)
    taps, band, work = np.empty(order + 1), np.empty(order + 1), np.empty((2, size))
    samples, scratch = np.empty(size), np.empty(size)
    for gap in range(start, stop):
        count, origin = gaps[gap, 1] - gaps[gap, 0], (gaps[gap, 0] + gaps[gap, 1] - size) // 2
        first, damaged = gaps[gap, 0] - origin, observed[gaps[gap, 0] : gaps[gap, 1]]
        before = min(first - order, CONTEXT)
        errors = scratch[: min(before + count + order + CONTEXT, size - first + before)]
        near = errors[before : before + count + order]
        factor, loading, change = np.empty((count, count)), np.zeros(count), np.empty(count)
        for n in range(size):
            samples[n] = cleaned[origin + n]
        for fit in range(fits + max(shrinks, 1)):
            if fit < fits:
                _fit(samples, taper, taps, work)
                for lag in range(order + 1):
                    band[lag] = _inner(taps[lag:], taps)
            else:
                if fit == fits:
                    _filter(samples, first - before, 1, taps, errors)
                    evidence[gap, 1], evidence[gap, 2] = _inner(near, near), _typical(errors) ** 2
                for n in range(count if shrinks else 0):
                    low, high, power = max(n - 3, 0), min(n + 4, count), 1e-30
                    for j in range(low, high):
                        power += change[j] * change[j] / (high - low)
                    loading[n] = evidence[gap, 2] / power
            if fit <= fits:
                for n in range(count):
                    samples[first + n] = damaged[n]
                _filter(samples, first, 1, taps, near)
                evidence[gap, 0] = _inner(near, near)
            for n in range(count):
                change[n] = _inner(taps, near[n:])
            _solve(band, loading, factor, change)
            for n in range(count):
                out[gaps[gap, 0] + n] = samples[first + n] = damaged[n] - change[n]
