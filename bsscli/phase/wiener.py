"""The Wiener filter, plain and consistent (Le Roux and Vincent, 2013)."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.dsp.spectra import rows, shares
from bsscli.kernels.conjugate_gradient import combine, precondition
from bsscli.phase.problem import Problem

ITERATIONS, SMALLEST_STEP = 60, 1e-6
# Of the mean. Lower, and float32 rounding divided by a variance would swamp the gradient.
VARIANCE_FLOOR = 1e-8


def wiener(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    gains = problem.gains if start is None else shares(abs(start) ** 2)
    values: Spectrogram = gains * problem.mixture
    problem.log_misfit("wiener", values)
    return values


def _add(
    out: Spectrogram,
    gain: float,
    values: Spectrogram,
    weights: Floats | None = None,
    kept: float = 1,
) -> None:
    weights = np.ones((1, out.shape[-1]), np.float32) if weights is None else rows(weights)
    arguments = np.float32(kept), np.float32(gain), weights, rows(values), rows(out)
    in_parallel(combine, len(rows(out)), out.size, *arguments)


def conjugate_gradient(problem: Problem, values: Spectrogram) -> Iterator[float]:
    """Lower sum <Y, Y / v> + gamma I(Y) in place, keeping the sum over sources."""
    variances = problem.magnitudes**2
    level = float(variances.sum(axis=0).mean()) or 1.0
    precisions = np.reciprocal(np.maximum(variances, np.float32(VARIANCE_FLOOR * level)))
    gamma = np.float32(problem.settings.gamma / level)
    gains = 1 / (precisions + gamma * np.float32(1 - problem.stft.hop / problem.stft.window))
    precisions += gamma

    def curvature(direction: Spectrogram) -> Spectrogram:
        bent = problem.consistent(direction)
        _add(bent, 1, direction, precisions, kept=-float(gamma))
        return bent

    def preconditioned(residual: Spectrogram) -> Spectrogram:
        out, shape = np.empty_like(residual), (len(residual), -1, problem.stft.bins)
        arguments = (array.reshape(shape) for array in (gains, residual, out))
        in_parallel(precondition, out[0].size // shape[2], out.size, *arguments)
        return out

    residual = -curvature(values)
    cost, energy = -problem.product(values, residual), problem.product(values, values)
    direction = preconditioned(residual)
    slope = problem.product(direction, direction / gains)
    yield cost
    while slope > 0:
        bent = curvature(direction)
        step = slope / problem.product(direction, bent)
        _add(values, step, direction)
        cost -= step * slope
        yield cost
        if (
            problem.iterations is None
            and step**2 * problem.product(direction, direction) < SMALLEST_STEP * energy
        ):
            return
        _add(residual, -step, bent)
        descent = preconditioned(residual)
        slope, before = problem.product(residual, descent), slope
        _add(direction, 1, descent, kept=slope / before)


def consistent_wiener(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    values = problem.gains * problem.mixture if start is None else problem.mixing(start)
    costs = conjugate_gradient(problem, values)
    problem.journal.follow("consistent-wiener", costs, problem.iterations or ITERATIONS)
    return values
