"""Autoregressive models in double precision: prediction errors, and interpolation."""

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Floats, Indices
from bsscli.kernels.jit import inline, kernel

NOISE_FLOOR = 1e-9  # of a block's power, and the least power of unit-level audio that counts
CONTEXT = 200  # samples on each side of a gap that show the usual error
SMOOTHING = 5  # samples on each side that show the variance of a click
ESTIMATES = 4


@inline
def _inner(first: Doubles, second: Doubles) -> float:
    total = 0.0
    for n in range(len(first)):
        total += first[n] * second[n]
    return total


@inline
def fit_filter(samples: Doubles, taper: Doubles, taps: Doubles, work: Doubles) -> None:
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
def apply_filter(samples: Doubles, first: int, direction: int, taps: Doubles, out: Doubles) -> None:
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
    blocks: Indices,
    observed: Doubles,
    cleaned: Doubles,
    taper: Doubles,
    order: int,
    deviations: float,
    large: Flags,
    out: Floats,
) -> None:
    """Flag the `large` errors (forwards or backwards, sample) of `observed`.

    Each block's model is fitted to `cleaned`, and judges the middle half of the block. `out`
    receives the forward errors.
    """
    size, hop = len(taper), len(taper) // 2
    taps, work, errors = np.empty(order + 1), np.empty((2, size)), np.empty(hop)
    for block in blocks[start:stop]:
        fit_filter(cleaned[block * hop : block * hop + size], taper, taps, work)
        first = block * hop + hop // 2
        forwards, backwards, kept = large[0, first:], large[1, first:], out[first:]
        apply_filter(observed, first, 1, taps, errors)
        limit = deviations * _typical(errors)
        for n in range(hop):
            forwards[n], kept[n] = abs(errors[n]) > limit, errors[n]
        apply_filter(observed, first, -1, taps, errors)
        for n in range(hop):
            backwards[n] = abs(errors[n]) > limit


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


@inline
def _add_filtered(click: Doubles, sign: float, taps: Doubles, errors: Doubles) -> None:
    for n in range(len(click)):
        height, later = sign * click[n], errors[n:]
        for lag in range(len(taps)):
            later[lag] += height * taps[lag]


@inline
def _reweigh(click: Doubles, usual: float, loading: Doubles) -> None:
    """loading <- the model's error power over the click's variance, as the estimate shows it."""
    for n in range(len(click)):
        power, weights = 0.0, 0
        for j in range(max(n - SMOOTHING, 0), min(n + SMOOTHING + 1, len(click))):
            weight = SMOOTHING + 1 - abs(j - n)
            power += weight * click[j] * click[j]
            weights += weight
        loading[n] = usual / (power / weights + 1e-12 * usual)


@kernel
def fill_gaps(
    start: int,
    stop: int,
    observed: Doubles,
    cleaned: Doubles,
    gaps: Indices,
    groups: Indices,
    places: Indices,
    taper: Doubles,
    order: int,
    fits: int,
    floors: Doubles,
    out: Doubles,
    evidence: Doubles,
) -> None:
    """Repair the gaps (gap, first or end) of `observed`, each into `out` from its place.

    Gaps from groups[g] up to groups[g + 1] share a model, fitted to `cleaned`. A click is added
    noise, as strong at each sample as its last estimate, so a faint one keeps the signal under it.
    `floors`, laid out as `out`, bound the loading, and so the click's variance. Where they are 0,
    the first estimate is Janssen's, which takes the samples as lost.

    evidence (gap, 5) receives the error energy around the gap before and after, the usual error
    power on its left and on its right, and the click's energy.
    """
    size = len(taper)
    taps, band, work = np.empty(order + 1), np.empty(order + 1), np.empty((2, size))
    samples, errors = np.empty(size), np.empty(size)
    for group in range(start, stop):
        earliest, latest = gaps[groups[group], 0], gaps[groups[group + 1] - 1, 1]
        origin = (earliest + latest - size) // 2
        low = max(earliest - origin - CONTEXT, order)
        high = min(latest - origin + max(CONTEXT, order), size)
        for n in range(size):
            samples[n] = cleaned[origin + n]
        for _ in range(fits):
            fit_filter(samples, taper, taps, work)
            for lag in range(order + 1):
                band[lag] = _inner(taps[lag:], taps)
            apply_filter(samples, low, 1, taps, errors[low:high])
            for gap in range(groups[group], groups[group + 1]):
                first, end = gaps[gap, 0] - origin, gaps[gap, 1] - origin
                count, damaged = end - first, observed[origin + first :]
                near = errors[first : end + order]
                space = np.zeros((count + 3, count))
                click, pull, loading, factor = space[0], space[1], space[2], space[3:]
                left = _typical(errors[max(first - CONTEXT, low) : first]) ** 2
                right = _typical(errors[end : min(end + CONTEXT, high)]) ** 2
                for n in range(count):
                    click[n] = damaged[n] - samples[first + n]
                _add_filtered(click, 1.0, taps, near)
                before = _inner(near, near)
                for n in range(count):
                    pull[n] = _inner(taps, near[n:])
                for estimate in range(ESTIMATES):
                    if estimate:
                        _reweigh(click, max(left, right), loading)
                    for n in range(count):
                        click[n], loading[n] = pull[n], max(loading[n], floors[places[gap] + n])
                    _solve(band, loading, factor, click)
                _add_filtered(click, -1.0, taps, near)
                for n in range(count):
                    out[places[gap] + n] = samples[first + n] = damaged[n] - click[n]
                evidence[gap, 0], evidence[gap, 1] = before, _inner(near, near)
                evidence[gap, 2], evidence[gap, 3] = left, right
                evidence[gap, 4] = _inner(click, click)
