"""Whether a pulse is one of a train, as those of a horn, a sawtooth or a voice are."""

from bsscli.base.arrays import Flags, Floats, Indices
from bsscli.kernels.jit import inline, kernel

REACH = 12  # samples on each side of a pulse's peak that make up its shape
JITTER = 0.02  # of the period
LEAST_HEIGHT, LEAST_LIKENESS = 0.4, 0.6  # of a twin. A likeness of 1 is the same shape and size.


@inline
def _alike(errors: Floats, peak: int, other: int) -> bool:
    shared, total = 0.0, 0.0
    for n in range(-REACH, REACH + 1):
        # Blurred, so that a shift by half a sample hardly matters.
        own = errors[peak + n - 1] + 2 * errors[peak + n] + errors[peak + n + 1]
        twin = errors[other + n - 1] + 2 * errors[other + n] + errors[other + n + 1]
        shared += 2 * own * twin
        total += own * own + twin * twin
    return shared > LEAST_LIKENESS * total


@inline
def _has_twin(errors: Floats, peak: int, step: int, slack: int) -> bool:
    height = errors[peak]
    for other in range(peak + step - slack, peak + step + slack + 1):
        if errors[other] * height > LEAST_HEIGHT * height * height and _alike(errors, peak, other):
            return True
    return False


@inline
def _in_train(errors: Floats, peak: int, step: int) -> bool:
    slack = 1 + int(JITTER * abs(step))
    return (
        _has_twin(errors, peak, step, 0)
        and _has_twin(errors, peak, 2 * step, slack)
        and (_has_twin(errors, peak, -step, slack) or _has_twin(errors, peak, 3 * step, 2 * slack))
    )


@kernel
def find_trains(
    start: int, stop: int, errors: Floats, gaps: Indices, shortest: int, longest: int, out: Flags
) -> None:
    """Flag the gaps whose prediction errors are one of four alike and evenly spaced."""
    for gap in range(start, stop):
        peak = gaps[gap, 0]
        for n in range(gaps[gap, 0], gaps[gap, 1]):
            if abs(errors[n]) > abs(errors[peak]):
                peak = n
        for period in range(shortest, longest):
            if _in_train(errors, peak, period) or _in_train(errors, peak, -period):
                out[gap] = True
                break
