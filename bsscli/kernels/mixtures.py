"""Sources with a full-rank covariance in each bin: clustering, and the Wiener filter."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Matrices
from bsscli.kernels.elementary import LN2, ONE, ZERO, exp2, log2, single
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.matrices import cholesky, invert_lower, solve_lower, solve_upper
from bsscli.kernels.projection import factor_covariances, output_power
from bsscli.kernels.rows import add_scaled, total

LEAST_SHARE = single(1e-12)


@inline
def _posteriors(variances: Floats, channels: int, posteriors: Floats, work: Floats) -> float:
    """From priors in `posteriors` (source, frame), for covariances of determinant 1.

    Returns the mean negative log-likelihood.
    """
    sources, frames = variances.shape
    least, whole = work[0], work[1]
    least.fill(np.inf)
    whole.fill(ZERO)
    for n in range(sources):
        for t in range(frames):
            posteriors[n, t] = single(channels) * log2(variances[n, t]) - log2(posteriors[n, t])
        for t in range(frames):
            least[t] = min(least[t], posteriors[n, t])
    for n in range(sources):
        for t in range(frames):
            posteriors[n, t] = exp2(least[t] - posteriors[n, t]) + LEAST_SHARE
        add_scaled(ONE, posteriors[n], whole)
    for n in range(sources):
        for t in range(frames):
            posteriors[n, t] /= whole[t]
    cost = 0.0
    for t in range(frames):
        cost += least[t] - log2(whole[t])
    return cost * float(LN2) / len(least)


@inline
def _unit_determinant(factor: Matrices) -> None:
    log_mean = 0.0
    for i in range(len(factor)):
        log_mean += np.log(factor[i, i].real) / len(factor)
    scale = np.exp(-log_mean)
    for i in range(len(factor)):
        for j in range(i + 1):
            factor[i, j] *= scale


@kernel
def cluster_bins(
    start: int,
    stop: int,
    rows: Floats,
    priors: Floats,
    factors: Matrices,
    keep: bool,
    kept: Floats,
    costs: Doubles,
) -> None:
    """One EM step for a mixture of complex angular central Gaussians.

    `factors` (bin, source, channel, channel) are Cholesky factors of the covariances. Priors
    (source, bin, frame) stay as they are; priors (source, bin, 1) are learnt. With `keep`, only
    the E-step runs, and kept (2, source, bin, frame) receives the posteriors and the variances.
    """
    _, channels, _, frames = rows.shape
    sources = len(priors)
    posteriors, variances = (
        np.empty((sources, frames), np.float32),
        np.empty((sources, frames), np.float32),
    )
    weights = posteriors.reshape(sources, 1, frames)
    power = np.empty((channels, 1, frames), np.float32)
    work = np.empty((3, frames), np.float32)
    inverse, column = (
        np.empty((channels, channels), np.complex128),
        np.empty(channels, np.complex128),
    )
    for f in range(start, stop):
        variances.fill(ZERO)
        for n in range(sources):
            invert_lower(factors[f, n], inverse, column)
            output_power(rows[f], inverse, power, 0, work)
            for i in range(channels):
                add_scaled(ONE / single(channels), power[i, 0], variances[n])
            posteriors[n].fill(priors[n, f, 0])
            if priors.shape[2] > 1:
                for t in range(frames):
                    posteriors[n, t] = priors[n, f, t]
        costs[f] = _posteriors(variances, channels, posteriors, work)
        for n in range(sources):
            if keep:
                for t in range(frames):
                    kept[0, n, f, t] = posteriors[n, t]
                for t in range(frames):
                    kept[1, n, f, t] = variances[n, t]
                continue
            if priors.shape[2] == 1:
                priors[n, f, 0] = total(posteriors[n]) / single(frames)
            for t in range(frames):
                posteriors[n, t] /= variances[n, t]
        if not keep:
            factor_covariances(rows[f], weights, 0, factors[f])
            for n in range(sources):
                _unit_determinant(factors[f, n])


@kernel
def solve_mixture(
    start: int, stop: int, rows: Floats, covariances: Matrices, variances: Floats, out: Floats
) -> None:
    """out <- (sum_n variance_n covariance_n)^-1 x, laid out like `rows`."""
    _, channels, _, frames = rows.shape
    matrix = np.empty((channels, channels), np.complex128)
    vector = np.empty(channels, np.complex128)
    for f in range(start, stop):
        for t in range(frames):
            trace = 0.0
            for i in range(channels):
                vector[i] = complex(rows[f, i, 0, t], rows[f, i, 1, t])
                for j in range(i + 1):
                    real = imag = 0.0
                    for n in range(len(variances)):
                        real += variances[n, f, t] * covariances[f, n, i, j].real
                        imag += variances[n, f, t] * covariances[f, n, i, j].imag
                    matrix[i, j] = complex(real, imag)
                trace += matrix[i, i].real
            cholesky(matrix, 1e-9 * trace)
            solve_lower(matrix, vector)
            solve_upper(matrix, vector)
            for i in range(channels):
                out[f, i, 0, t], out[f, i, 1, t] = vector[i].real, vector[i].imag
