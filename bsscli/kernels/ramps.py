"""Where and how a known tone fades in, to a fraction of a sample."""

import numpy as np

from bsscli.base.arrays import Doubles
from bsscli.kernels.autoregression import apply_filter, fit_filter
from bsscli.kernels.jit import inline, kernel

ORDER = 16
WIDTH_STEP = 1.8
PLACES_PER_WIDTH = 4
FINEST_STEP = 0.002

Ramp = tuple[float, float, float]  # centre, width and curve


@inline
def _height(n: int, ramp: Ramp) -> float:
    """From 0 to 1: straight with a `curve` of 0, and a raised cosine with 1."""
    centre, width, curve = ramp
    share = min(max((n - centre) / width + 0.5, 0.0), 1.0)
    if curve and 0 < share < 1:
        share += curve * (np.sin(np.pi / 2 * share) ** 2 - share)
    return share


@inline
def _misfit(rows: Doubles, taps: Doubles, ramp: Ramp) -> float:
    """The energy of the prediction errors, once the tone is taken out with this ramp."""
    signal = rows[0]
    tone = rows[1]
    without = rows[2]
    within = rows[3]
    rest = rows[4]
    errors = rows[5]
    centre, width, curve = ramp
    first, end = int(centre - width / 2), int(centre + width / 2) + ORDER + 2
    if first < ORDER or end >= len(signal) or width < 1 or not 0 <= curve <= 1:
        return np.inf
    for n in range(first - ORDER, end):
        rest[n] = signal[n] - _height(n, ramp) * tone[n]
    apply_filter(rest, first, 1, taps, errors[: end - first])
    total: float = without[first - 1] - within[end - 1]
    for n in range(end - first):
        total += errors[n] * errors[n]
    return total


@inline
def _polish(rows: Doubles, taps: Doubles, ramp: Ramp) -> Ramp:
    """A pattern search."""
    best, step = _misfit(rows, taps, ramp), 0.25
    while step > FINEST_STEP:
        before, (centre, width, curve) = best, ramp
        for move in range(27):
            tried = (
                centre + (move % 3 - 1) * step * width / 2,
                width * (1 + step) ** (move // 3 % 3 - 1),
                curve + (move // 9 - 1) * 2 * step,
            )
            misfit = _misfit(rows, taps, tried)
            if misfit < best:
                best, ramp = misfit, tried
        if not best < before:
            step /= 2
    return ramp


@kernel
def fit_ramp(
    signal: Doubles, tone: Doubles, taper: Doubles, guess: int, reach: int, out: Doubles
) -> float:
    """Fill `out` with the tone's envelope, whose middle is near `guess`, and return its width.

    The other sound is first taken to be white. Once the tone is nearly out, an autoregressive
    model of that sound shows the ramp's corners.
    """
    size, ramp = len(signal), (float(guess), 1.0, 0.0)
    rows, taps, work = np.zeros((6, size)), np.zeros(ORDER + 1), np.empty((2, size))
    taps[0] = 1
    for widest in (size, 2 * PLACES_PER_WIDTH):
        for n in range(size):
            rows[0, n], rows[1, n], rows[4, n] = signal[n], tone[n], signal[n] - tone[n]
        # Running sums of the errors without the tone and within it leave only the ramp to filter.
        apply_filter(signal, ORDER, 1, taps, rows[2, ORDER:])
        apply_filter(rows[4], ORDER, 1, taps, rows[3, ORDER:])
        for n in range(ORDER, size):
            for row in range(2, 4):
                rows[row, n] = rows[row, n - 1] + rows[row, n] ** 2
        best, width = _misfit(rows, taps, ramp), 1.0
        while width < widest:
            for place in range(guess - reach, guess + reach, max(int(width / PLACES_PER_WIDTH), 1)):
                misfit = _misfit(rows, taps, (place + 0.5, width, 0.0))
                if misfit < best:
                    best, ramp = misfit, (place + 0.5, width, 0.0)
            width *= WIDTH_STEP
        ramp = _polish(rows, taps, ramp)
        for n in range(size):
            out[n] = _height(n, ramp)
            rows[4, n] = signal[n] - out[n] * tone[n]
        fit_filter(rows[4], taper, taps, work)
    return ramp[1]
