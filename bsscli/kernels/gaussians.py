"""Gaussian sources, with a covariance R_n in each bin and a variance v_n in each frame.

With S = sum_n v_n R_n and z = S^-1 x, the Wiener estimate of source n is v_n R_n z. The likelihood
peaks in R_n where A = sum_t v_n S^-1 equals B = sum_t v_n z z^H, and in v_n where tr(S^-1 R_n)
equals z^H R_n z.
"""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices, Matrices, Spectrogram
from bsscli.kernels.elementary import ONE, ZERO, single
from bsscli.kernels.hermitian import (
    RUN,
    add_moments,
    combine,
    factorise_run,
    invert_run,
    outer_products,
    pack,
    put_run,
    solve_run,
    take_run,
    take_vectors,
    unpack,
)
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.masks import add_power
from bsscli.kernels.matrices import cholesky, solve_lower, solve_upper
from bsscli.kernels.projection import apply_filter
from bsscli.kernels.rows import add_scaled

LOADING = single(1e-6)
LEAST_POWER = single(1e-12)
LEAST_RATIO = single(1e-3)
LEAST_VARIANCE, LEAST_DOMINANCE = single(1e-10), single(1e-9)  # the cube of that stays normal


@inline
def _step_covariance(a: Floats, b: Floats, covariance: Matrices, work: Matrices) -> None:
    """R <- G R G^H with G = (3A + B)^-1 (A + 3B), from packed A and B. `work` is (3, M, M).

    Near the peak this is the multiplicative step B / A. It keeps R positive.
    """
    size, factor, columns, half = len(covariance), work[0], work[1], work[2]
    for k in range(len(a)):
        a[k], b[k] = 3 * a[k] + b[k], a[k] + 3 * b[k]
    unpack(a, factor)
    unpack(b, half)
    loading = 1e-30
    for i in range(size):
        loading += 1e-6 * factor[i, i].real
    cholesky(factor, loading)
    for j in range(size):
        for i in range(size):
            columns[j, i] = half[i, j] + loading * (i == j)
        solve_lower(factor, columns[j])
        solve_upper(factor, columns[j])
    for i in range(size):
        for j in range(size):
            value = 0j
            for k in range(size):
                value += columns[k, i] * covariance[k, j]
            half[i, j] = value
    for i in range(size):
        for j in range(i + 1):
            value = 0j
            for k in range(size):
                value += half[i, k] * columns[k, j].conjugate()
            covariance[i, j], covariance[j, i] = value, value.conjugate()


@kernel
def solve_mixture(
    start: int,
    stop: int,
    rows: Floats,
    covariances: Matrices,
    variances: Floats,
    steps: int,
    solved: Floats,
) -> None:
    """Put z into `solved`, laid out like `rows`.

    Before that, take `steps` on the covariances and then, if there were any, one on the variances
    of all but the last source, which stands for steady noise.
    """
    _, channels, _, frames = rows.shape
    sources, size = len(variances), channels * channels
    z, column = np.empty((channels, 2, RUN), np.float32), np.empty((channels, 2, RUN), np.float32)
    matrix, inverse = np.empty((size, RUN), np.float32), np.empty((size, RUN), np.float32)
    entries, tracers = np.empty((size, sources), np.float32), np.empty((sources, size), np.float32)
    moments, v = np.empty((2, sources, size), np.float32), np.empty((sources, RUN), np.float32)
    rise, fall = np.empty(RUN, np.float32), np.empty(RUN, np.float32)
    work, last = np.empty((3, channels, channels), np.complex128), steps + (steps > 0)
    for f in range(start, stop):
        for sweep in range(last + 1):
            for n in range(sources):
                pack(covariances[f, n], 1.0, tracers[n])
                for k in range(size):
                    entries[k, n] = tracers[n, k]
                pack(covariances[f, n], 2.0, tracers[n])
            moments.fill(ZERO)
            for first in range(0, frames, RUN):
                take_vectors(rows[f], first, z)
                for n in range(sources):
                    take_run(variances[n, f], first, v[n], ONE)
                for k in range(size):
                    combine(entries[k], v, matrix[k])
                fall.fill(LEAST_POWER)
                for i in range(channels):
                    add_scaled(LOADING, matrix[i * channels + i], fall)
                factorise_run(matrix, channels, fall)
                solve_run(matrix, z)
                if sweep == last:
                    for i in range(2 * channels):
                        put_run(z[i // 2, i % 2], first, solved[f, i // 2, i % 2])
                    continue
                invert_run(matrix, column, inverse)
                outer_products(z, matrix)
                for n in range(sources if sweep < steps else 0):
                    v[n, frames - first :].fill(ZERO)
                    add_moments(v[n], inverse, moments[0, n])
                    add_moments(v[n], matrix, moments[1, n])
                for n in range(sources - 1 if sweep == steps else 0):
                    combine(tracers[n], matrix, rise)
                    combine(tracers[n], inverse, fall)
                    for t in range(RUN):
                        v[n, t] *= max(rise[t] / max(fall[t], LEAST_POWER), LEAST_RATIO)
                    put_run(v[n], first, variances[n, f])
            for n in range(sources if sweep < steps else 0):
                _step_covariance(moments[0, n], moments[1, n], covariances[f, n], work)


@kernel
def power_around(start: int, stop: int, spectrogram: Spectrogram, out: Floats) -> None:
    """The power (bin, frame) of each bin and its two neighbours."""
    for f in range(start, stop):
        out[f].fill(LEAST_VARIANCE)
        for near in range(max(f - 1, 0), min(f + 2, len(spectrogram))):
            add_power(ONE, spectrogram[near], out[f])


@kernel
def dominance(start: int, stop: int, variances: Floats, weights: Floats, totals: Doubles) -> None:
    """With g = v_n / sum v: weights <- g^2 / sum v, and totals (bin, source) <- sum_t g^3."""
    sources, _, frames = variances.shape
    whole = np.empty(frames, np.float32)
    for f in range(start, stop):
        whole.fill(ZERO)
        for n in range(sources):
            add_scaled(ONE, variances[n, f], whole)
        for n in range(sources):
            total = ZERO
            for t in range(frames):
                share = max(variances[n, f, t] / whole[t], LEAST_DOMINANCE)
                weights[n, f, t] = share * share / whole[t]
                total += share * share * share
            totals[f, n] = total


@kernel
def sum_images(
    start: int,
    stop: int,
    solved: Floats,
    filters: Matrices,
    variances: Floats,
    group: Indices,
    out: Spectrogram,
) -> None:
    """out (bin, frame) <- the sum over a group of v_n filters[f, n] @ z."""
    frames = solved.shape[3]
    image, whole = np.empty((2, frames), np.float32), np.empty((2, frames), np.float32)
    for f in range(start, stop):
        whole.fill(ZERO)
        for n in group:
            apply_filter(solved[f], filters[f, n], image)
            for part in range(2):
                for t in range(frames):
                    whole[part, t] += variances[n, f, t] * image[part, t]
        for t in range(frames):
            out[f, t] = complex(whole[0, t], whole[1, t])
