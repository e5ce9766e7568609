"""Complex ISNMF: Gaussian sources whose phases gather around given phasors.

Arrays are (source, frame, bin). Source k has mean `mean` sqrt(v) U, variance `spread` v and
relation term `relation` v U^2.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Spectrogram
from bsscli.kernels.elementary import HALF, LN2, ONE, ZERO, log2, single
from bsscli.kernels.jit import kernel
from bsscli.kernels.phasors import scaled_to

TWO = single(2)


class Shape(NamedTuple):
    mean: np.float32
    spread: np.float32
    relation: np.float32


@kernel
def infer_source(
    start: int,
    stop: int,
    k: int,
    shape: Shape,
    mixture: Spectrogram,
    variances: Floats,
    phasors: Spectrogram,
    means: Spectrogram,
    squares: Spectrogram,
    statistics: Floats,
    costs: Doubles,
) -> None:
    """Source k's posterior mean and mean square, and p and q of its variance's cost.

    Fills each frame's negative log-likelihood too. Moments are taken as shares of the mixture's
    variance, as its determinant would otherwise leave float32.
    """
    bins = mixture.shape[1]
    total = np.empty(bins, np.float32)
    error = np.empty(bins, np.complex64)
    relation = np.empty(bins, np.complex64)
    skew = ONE / (shape.spread * shape.spread - shape.relation * shape.relation)
    for t in range(start, stop):
        for f in range(bins):
            total[f], error[f], relation[f] = ZERO, mixture[t, f], 0
        for other in range(len(variances)):
            for f in range(bins):
                v, u = variances[other, t, f], phasors[other, t, f]
                total[f] += shape.spread * v
                error[f] -= u * (shape.mean * np.sqrt(v))
                relation[f] += u * u * (shape.relation * v)
        cost = 0.0
        for f in range(bins):
            v, u, scale = variances[k, t, f], phasors[k, t, f], ONE / total[f]
            g = shape.spread * v * scale
            r = u * u * (shape.relation * v * scale)
            whole = relation[f] * scale
            inverse = ONE / (ONE - whole.real * whole.real - whole.imag * whole.imag)
            y = (error[f] - whole * error[f].conjugate()) * inverse
            cost += (
                LN2 * (log2(total[f]) - HALF * log2(inverse))
                + scale * (error[f].conjugate() * y).real
            )
            mean = u * (shape.mean * np.sqrt(v)) + y * g + r * y.conjugate()
            doubt = g - inverse * (
                g * g + r.real * r.real + r.imag * r.imag - TWO * g * (r * whole.conjugate()).real
            )
            square = (
                r - (r * (TWO * g) - whole * (g * g) - r * r * whole.conjugate()) * inverse
            ) * total[f] + mean * mean
            power = max(doubt, ZERO) * total[f] + mean.real * mean.real + mean.imag * mean.imag
            means[t, f], squares[t, f] = mean, square
            along = (square * (u * u).conjugate()).real
            statistics[0, t, f] = max(
                skew * (shape.spread * power - shape.relation * along), single(1e-20)
            )
            statistics[1, t, f] = (
                TWO * shape.mean * (mean * u.conjugate()).real / (shape.spread + shape.relation)
            )
        costs[t] = cost


@kernel
def turn_phasors(
    start: int,
    stop: int,
    parity: int,
    shape: Shape,
    tau: np.float32,
    variances: Floats,
    turns: Spectrogram,
    means: Spectrogram,
    squares: Spectrogram,
    phasors: Spectrogram,
) -> None:
    """Update one source's (frame, bin) phasors in every second frame."""
    frames, bins = phasors.shape
    skew = shape.relation / (shape.spread * shape.spread - shape.relation * shape.relation)
    pull = np.empty(bins, np.complex64)
    for t in range(2 * start + parity, min(2 * stop, frames), 2):
        for f in range(bins):
            v, u = variances[t, f], phasors[t, f]
            b = squares[t, f] * (skew / v)
            size = np.sqrt(b.real * b.real + b.imag * b.imag)
            gain = TWO * shape.mean / ((shape.spread + shape.relation) * np.sqrt(v))
            pull[f] = means[t, f] * gain + (b * u.conjugate() + u * size) * TWO
        for f in range(bins if t > 0 else 0):
            pull[f] += phasors[t - 1, f] * turns[t, f] * tau
        for f in range(bins if t + 1 < frames else 0):
            pull[f] += phasors[t + 1, f] * turns[t + 1, f].conjugate() * tau
        for f in range(bins):
            real, imag = scaled_to(ONE, pull[f].real, pull[f].imag)
            phasors[t, f] = complex(real, imag)
