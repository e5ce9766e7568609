"""Mixtures of complex angular central Gaussians, and the weighted covariances that start them."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Matrices
from bsscli.kernels.elementary import LN2, ONE, ZERO, exp2, log2, single
from bsscli.kernels.hermitian import (
    RUN,
    add_moments,
    combine,
    outer_products,
    pack,
    put_run,
    take_run,
    take_vectors,
    unpack,
)
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.matrices import cholesky, solve_lower, solve_upper
from bsscli.kernels.projection import ABSOLUTE_NOISE, RELATIVE_NOISE
from bsscli.kernels.rows import add_scaled, total

LEAST_SHARE = single(1e-12)


@kernel
def sum_outer_products(start: int, stop: int, rows: Floats, weights: Floats, out: Matrices) -> None:
    """out[f, n] <- sum_t weights[n, f, t] x x^H"""
    _, channels, _, frames = rows.shape
    x, weight = np.empty((channels, 2, RUN), np.float32), np.empty(RUN, np.float32)
    products = np.empty((channels * channels, RUN), np.float32)
    sums = np.empty((len(weights), channels * channels), np.float32)
    for f in range(start, stop):
        sums.fill(ZERO)
        for first in range(0, frames, RUN):
            take_vectors(rows[f], first, x)
            outer_products(x, products)
            for n in range(len(weights)):
                take_run(weights[n, f], first, weight, ZERO)
                add_moments(weight, products, sums[n])
        for n in range(len(weights)):
            unpack(sums[n], out[f, n])


@inline
def _pack_inverse(covariance: Matrices, work: Matrices, out: Floats) -> None:
    """Dot products of `out` with x x^H give x^H B^-1 x / M, for B scaled to determinant 1.

    Like the filters' update, it takes x to carry a trace of white noise. `work` is (3, M, M).
    """
    size, factor, inverse, column = len(covariance), work[0], work[1], work[2, 0]
    trace = log_det = 0.0
    for i in range(size):
        trace += covariance[i, i].real
        for j in range(i + 1):
            factor[i, j] = covariance[i, j]
    cholesky(factor, 1e-12 * trace + 1e-30)
    for i in range(size):
        log_det += 2 * np.log(factor[i, i].real)
    scale, trace = np.exp(log_det / size) / size, 0.0
    for j in range(size):
        for i in range(size):
            column[i] = scale * (i == j)
        solve_lower(factor, column)
        solve_upper(factor, column)
        trace += column[j].real
        for i in range(size):
            inverse[i, j] = column[i]
    for i in range(size):
        inverse[i, i] += RELATIVE_NOISE * trace
    pack(inverse, 2.0, out)
    out[-1] = ABSOLUTE_NOISE * trace


@inline
def _posteriors(variances: Floats, channels: int, posteriors: Floats, work: Floats) -> None:
    """From priors in `posteriors` (source, frame). work[0] receives -log2 of the likelihoods."""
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
    for t in range(frames):
        least[t] -= log2(whole[t])


@inline
def _add_noise(sums: Floats, out: Matrices) -> None:
    """Unpack sums of x x^H, whose last entry is the sum of their weights."""
    unpack(sums, out)
    loading = np.float64(ABSOLUTE_NOISE) * sums[-1]
    for i in range(len(out)):
        loading += RELATIVE_NOISE * out[i, i].real
    for i in range(len(out)):
        out[i, i] += loading


@kernel
def cluster_bins(
    start: int,
    stop: int,
    rows: Floats,
    priors: Floats,
    covariances: Matrices,
    keep: bool,
    kept: Floats,
    costs: Doubles,
) -> None:
    """One EM step. Covariances are (bin, source, channel, channel), at any scale.

    Priors (source, bin or 1, frame) stay as they are; priors (source, bin, 1) are learnt. With
    `keep`, only the E-step runs, and kept (2, source, bin, frame) receives the posteriors and the
    variances, which go with covariances of determinant 1.
    """
    _, channels, _, frames = rows.shape
    sources, size = len(priors), channels * channels + 1
    x, products = np.empty((channels, 2, RUN), np.float32), np.ones((size, RUN), np.float32)
    posteriors = np.empty((sources, RUN), np.float32)
    variances = np.empty((sources, RUN), np.float32)
    inverses, sums = np.empty((sources, size), np.float32), np.empty((sources, size), np.float32)
    work, shares = np.empty((2, RUN), np.float32), np.empty(sources, np.float32)
    matrices = np.empty((3, channels, channels), np.complex128)
    for f in range(start, stop):
        for n in range(sources):
            _pack_inverse(covariances[f, n], matrices, inverses[n])
        sums.fill(ZERO)
        shares.fill(ZERO)
        costs[f] = 0
        for first in range(0, frames, RUN):
            count = min(RUN, frames - first)
            take_vectors(rows[f], first, x)
            outer_products(x, products)
            for n in range(sources):
                combine(inverses[n], products, variances[n])
                for t in range(RUN):
                    variances[n, t] = max(variances[n, t], inverses[n, -1])
                prior = priors[n, min(f, priors.shape[1] - 1)]
                take_run(prior, first, posteriors[n], prior[0])
            _posteriors(variances, channels, posteriors, work)
            costs[f] += total(work[0, :count]) * np.float64(LN2) / frames
            for n in range(sources):
                if keep:
                    put_run(posteriors[n], first, kept[0, n, f])
                    put_run(variances[n], first, kept[1, n, f])
                    continue
                posteriors[n, count:].fill(ZERO)
                shares[n] += total(posteriors[n])
                for t in range(RUN):
                    posteriors[n, t] /= variances[n, t]
                add_moments(posteriors[n], products, sums[n])
        for n in range(0 if keep else sources):
            _add_noise(sums[n], covariances[f, n])
            if priors.shape[2] == 1:
                priors[n, f, 0] = shares[n] / single(frames)
