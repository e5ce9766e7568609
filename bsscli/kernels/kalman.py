"""High-resolution NMF: one Kalman smoother for each band.

Each source is autoregressive along frames, and the state stacks the last values of all of them.
The backward pass is Durbin and Koopman's, which needs no matrix inverse.
"""

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Floats, Indices, Matrices, Spectrogram
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.matrices import cholesky, solve_lower, solve_upper, squared_modulus


@inline
def _through(
    rows: Indices, columns: Indices, values: Matrices, matrix: Matrices, out: Matrices
) -> None:
    """out <- (Phi @ matrix)^H, for a sparse Phi"""
    out.fill(0)
    for entry in range(len(values)):
        for j in range(matrix.shape[1]):
            out[j, rows[entry]] += (values[entry] * matrix[columns[entry], j]).conjugate()


@inline
def _moved(
    rows: Indices, columns: Indices, values: Matrices, vector: Matrices, out: Matrices
) -> None:
    out.fill(0)
    for entry in range(len(values)):
        out[rows[entry]] += values[entry] * vector[columns[entry]]


@inline
def _observe(
    value: complex,
    noise: float,
    seen: bool,
    order: int,
    mean: Matrices,
    spread: Matrices,
    gain: Matrices,
) -> tuple[complex, float]:
    """Correct the state in place. Returns the innovation and its precision, 0 if unseen."""
    size, variance = len(mean), noise
    gain.fill(0)
    for lead in range(0, size, order):
        value -= mean[lead]
        for i in range(size):
            gain[i] += spread[i, lead]
    for lead in range(0, size, order):
        variance += gain[lead].real
    precision = 1 / max(variance, noise) if seen else 0.0
    for i in range(size):
        mean[i] += gain[i] * (precision * value)
        for j in range(size):
            spread[i, j] -= gain[i] * gain[j].conjugate() * precision
    for i in range(size):
        gain[i] *= precision
    return value, precision


@inline
def _recall(
    innovation: complex,
    precision: float,
    order: int,
    gain: Matrices,
    score: Matrices,
    curvature: Matrices,
    work: Matrices,
) -> tuple[complex, float]:
    """Take an observation into the backward pass. Returns its own score and curvature."""
    size, pull, bend = len(gain), innovation * precision, precision
    for i in range(size):
        pull -= gain[i].conjugate() * score[i]
        work[i] = 0
        for j in range(size):
            work[i] += curvature[i, j] * gain[j]
        bend += (gain[i].conjugate() * work[i]).real
    for lead in range(0, size, order):
        score[lead] += pull
        for i in range(size):
            curvature[i, lead] -= work[i]
            curvature[lead, i] -= work[i].conjugate()
        for other in range(0, size, order):
            curvature[lead, other] += bend
    return pull, bend


@inline
def _moments(
    lead: int,
    variance: float,
    mean: Matrices,
    spread: Matrices,
    reach: Matrices,
    score: Matrices,
    curvature: Matrices,
    work: Matrices,
    z: Matrices,
    out: Matrices,
) -> None:
    """The posterior mean z and second moments of one source's past values, then its innovation.

    `mean` and `spread` are the filter's, one frame back, and `reach` is spread @ Phi^H.
    """
    order, size = len(z) - 1, len(score)
    z[order] = variance * score[lead]
    out[order, order] = variance - variance * variance * curvature[lead, lead].real
    for p in range(order):
        z[p] = mean[lead + p]
        for i in range(size):
            z[p] += reach[lead + p, i] * score[i]
            work[i] = 0
            for j in range(size):
                work[i] += reach[lead + p, j] * curvature[j, i]
        out[p, order] = -variance * work[lead]
        out[order, p] = out[p, order].conjugate()
        for q in range(order):
            out[p, q] = spread[lead + p, lead + q]
            for i in range(size):
                out[p, q] -= work[i] * reach[lead + q, i].conjugate()
    for p in range(order + 1):
        for q in range(order + 1):
            out[p, q] += z[p] * z[q].conjugate()


@inline
def _fit_filter(
    moments: Matrices, variances: Floats, taps: Matrices, gram: Matrices, change: Matrices
) -> None:
    """The M-step of one source's filter. Replaces the variances by the power that it leaves."""
    order = len(taps)
    gram.fill(0)
    change.fill(0)
    for t in range(len(variances)):
        for p in range(order):
            change[p] += moments[t, order, p] * (1 / variances[t])
            for q in range(order):
                gram[p, q] += moments[t, q, p] * (1 / variances[t])
    cholesky(gram[:order], 1e-9 * abs(gram[0, 0].real) + 1e-30)
    solve_lower(gram, change[:order])
    solve_upper(gram, change[:order])
    change[order] = -1
    for t in range(len(variances)):
        power = 0.0
        for p in range(order + 1):
            for q in range(order + 1):
                power += (change[p] * moments[t, p, q] * change[q].conjugate()).real
        variances[t] = max(power, 1e-6 * variances[t])
    for p in range(order):
        taps[p] += change[p]


@kernel
def smooth_bands(
    start: int,
    stop: int,
    mixture: Spectrogram,
    seen: Flags,
    noise: float,
    rows: Indices,
    columns: Indices,
    taps: Matrices,
    variances: Floats,
    sources: Spectrogram,
    sums: Doubles,
) -> None:
    """One E-step, and the M-step of the taps (bin, source, lag).

    mixture is (bin, frame); sources and variances are (bin, source, frame). `rows` and `columns`
    place the taps in Phi, and then the ones that shift the state. sums (bin, 2) receives the cost
    and the noise's energy.
    """
    _, count, order = taps.shape
    frames, size = len(seen), count * order
    means = np.zeros((frames + 1, size), np.complex128)
    gains = np.empty((frames, size), np.complex128)
    spreads = np.zeros((frames + 1, size, size), np.complex128)
    reaches = np.empty((frames, size, size), np.complex128)
    innovations, precisions = np.empty(frames, np.complex128), np.empty(frames)
    moments = np.empty((count, frames, order + 1, order + 1), np.complex128)
    values, adjoint = np.ones(len(rows), np.complex128), np.ones(len(rows), np.complex128)
    score = np.empty(size, np.complex128)
    work = np.empty(size, np.complex128)
    z = np.empty(order + 1, np.complex128)
    curvature, half = np.empty((size, size), np.complex128), np.empty((size, size), np.complex128)
    gram = np.empty((order + 1, order + 1), np.complex128)
    for f in range(start, stop):
        for i in range(size):
            values[i] = taps[f, i // order, i % order]
            adjoint[i] = values[i].conjugate()
        cost = energy = 0.0
        for t in range(frames):
            _moved(rows, columns, values, means[t], means[t + 1])
            _through(rows, columns, values, spreads[t], reaches[t])
            _through(rows, columns, values, reaches[t], spreads[t + 1])
            for k in range(count):
                spreads[t + 1, k * order, k * order] += variances[f, k, t]
            innovations[t], precisions[t] = _observe(
                np.complex128(mixture[f, t]),
                noise,
                seen[t],
                order,
                means[t + 1],
                spreads[t + 1],
                gains[t],
            )
            if seen[t]:
                cost += precisions[t] * squared_modulus(innovations[t]) - np.log(precisions[t])
        score.fill(0)
        curvature.fill(0)
        for t in range(frames - 1, -1, -1):
            pull, bend = _recall(
                innovations[t], precisions[t], order, gains[t], score, curvature, work
            )
            if seen[t]:
                energy += noise + noise * noise * (squared_modulus(pull) - bend)
            for k in range(count):
                _moments(
                    k * order,
                    np.float64(variances[f, k, t]),
                    means[t],
                    spreads[t],
                    reaches[t],
                    score,
                    curvature,
                    work,
                    z,
                    moments[k, t],
                )
                for p in range(order):
                    z[order] += taps[f, k, p] * z[p]
                sources[f, k, t] = z[order]
            _moved(columns, rows, adjoint, score, work)
            score, work = work, score
            _through(columns, rows, adjoint, curvature, half)
            _through(columns, rows, adjoint, half, curvature)
        sums[f, 0], sums[f, 1] = cost, energy
        for k in range(count):
            _fit_filter(moments[k], variances[f, k], taps[f, k], gram, z)
