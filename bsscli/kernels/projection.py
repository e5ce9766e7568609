"""The filter update by iterative projection (eqs. 21, 23, 24) and the power it yields (eq. 13).

`rows` is whitened audio, (bin, channel, real or imaginary part, frame). Row n of a demixing
matrix is the paper's w_n^H, and a mixing matrix is its inverse.

Every observation x is taken to carry white noise of variance RELATIVE_NOISE |x|^2 + ABSOLUTE_NOISE.
That one assumption both loads the covariances and floors the powers, so the updates remain
exact descent steps while float32 sums stay positive definite.
"""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices, Matrices, Spectrogram
from bsscli.kernels.elementary import ZERO, single
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.matrices import cholesky, solve_lower, solve_upper, squared_modulus

RELATIVE_NOISE = single(1e-6)
ABSOLUTE_NOISE = single(1e-9)


@inline
def _weighted_products(
    x: Floats, y: Floats, first: Floats, second: Floats
) -> tuple[complex, complex]:
    """The sum over frames of x conj(y), under each of two weightings."""
    real1 = imag1 = real2 = imag2 = ZERO
    for t in range(len(first)):
        real = x[0, t] * y[0, t] + x[1, t] * y[1, t]
        imag = x[1, t] * y[0, t] - x[0, t] * y[1, t]
        real1 += first[t] * real
        imag1 += first[t] * imag
        real2 += second[t] * real
        imag2 += second[t] * imag
    return complex(real1, imag1), complex(real2, imag2)


@inline
def factor_covariances(channels: Floats, weights: Floats, band: int, out: Matrices) -> None:
    """Cholesky factors of eq. 21 times the frame count, one for each source's weights."""
    sources = len(weights)
    for n in range(0, sources, 2):
        other = min(n + 1, sources - 1)
        for i in range(len(channels)):
            for j in range(i + 1):
                out[n, i, j], out[other, i, j] = _weighted_products(
                    channels[i], channels[j], weights[n, band], weights[other, band]
                )
    for n in range(sources):
        total = ZERO
        for t in range(weights.shape[2]):
            total += weights[n, band, t]
        loading = np.float64(ABSOLUTE_NOISE) * total
        for i in range(len(channels)):
            loading += RELATIVE_NOISE * out[n, i, i].real
        cholesky(out[n], loading)


@inline
def _project(
    n: int, factor: Matrices, frames: int, demixing: Matrices, mixing: Matrices, w: Matrices
) -> float:
    """Update filter n and the inverse with it. Returns the factor by which |det W| grew."""
    size = len(w)
    for i in range(size):
        w[i] = mixing[i, n]
    solve_lower(factor, w)
    energy = 0.0
    for i in range(size):
        energy += squared_modulus(w[i])
    solve_upper(factor, w)
    scale = np.sqrt(frames / energy)
    growth: float = scale * energy
    for i in range(size):
        demixing[n, i] = w[i].conjugate() * scale
        mixing[i, n] *= 1 / growth
    for other in range(size):
        if other != n:
            leak = 0j
            for i in range(size):
                leak += demixing[n, i] * mixing[i, other]
            for i in range(size):
                mixing[i, other] -= leak * mixing[i, n]
    return growth


@inline
def apply_filter(channels: Floats, row: Matrices, out: Floats) -> None:
    """out (part, frame) <- row @ channels"""
    a, b = single(row[0].real), single(row[0].imag)
    for t in range(out.shape[1]):
        real, imag = channels[0, 0, t], channels[0, 1, t]
        out[0, t] = a * real - b * imag
        out[1, t] = a * imag + b * real
    for i in range(1, len(channels)):
        a, b = single(row[i].real), single(row[i].imag)
        for t in range(out.shape[1]):
            real, imag = channels[i, 0, t], channels[i, 1, t]
            out[0, t] += a * real - b * imag
            out[1, t] += a * imag + b * real


@inline
def output_power(channels: Floats, demixing: Matrices, power: Floats, f: int, work: Floats) -> None:
    """Fill power[:, f]. `work` is (3, frame) scratch space."""
    output, noise = work[:2], work[2]
    for t in range(len(noise)):
        noise[t] = ABSOLUTE_NOISE
    for i in range(len(channels)):
        for t in range(len(noise)):
            real, imag = channels[i, 0, t], channels[i, 1, t]
            noise[t] += RELATIVE_NOISE * (real * real + imag * imag)
    for n in range(len(power)):
        apply_filter(channels, demixing[n], output)
        gain = ZERO
        for i in range(len(channels)):
            gain += single(squared_modulus(demixing[n, i]))
        for t in range(len(noise)):
            real, imag = output[0, t], output[1, t]
            power[n, f, t] = real * real + imag * imag + gain * noise[t]


@kernel
def update_bins(
    start: int,
    stop: int,
    rows: Floats,
    weights: Floats,
    band_of_bin: Indices,
    demixing: Matrices,
    mixing: Matrices,
    growth: Doubles,
    power: Floats,
) -> None:
    """Sweep over the filters under fixed weights (source, band, frame).

    Adds each sweep's change of log |det W| to growth (sweep, bin). Then fills power
    (source, bin, frame), which may be the same array as `weights`.
    """
    _, channels, _, frames = rows.shape
    factors = np.zeros((channels, channels, channels), np.complex128)
    column = np.empty(channels, np.complex128)
    work = np.empty((3, frames), np.float32)
    for f in range(start, stop):
        if len(growth):
            factor_covariances(rows[f], weights, band_of_bin[f], factors)
        for sweep in range(len(growth)):
            for n in range(channels):
                factor = _project(n, factors[n], frames, demixing[f], mixing[f], column)
                growth[sweep, f] += np.log(factor)
        output_power(rows[f], demixing[f], power, f, work)


@kernel
def filter_bins(start: int, stop: int, rows: Floats, filters: Matrices, out: Spectrogram) -> None:
    """out (output, bin, frame) <- filters (bin, output, channel) @ rows"""
    frames = rows.shape[3]
    parts = np.empty((2, frames), np.float32)
    for f in range(start, stop):
        for n in range(len(out)):
            apply_filter(rows[f], filters[f, n], parts)
            for t in range(frames):
                out[n, f, t] = complex(parts[0, t], parts[1, t])
