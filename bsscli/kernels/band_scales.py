"""The NMF source model: updates 18 and 19, weights 22 and the source terms of cost 12.

`power` is r / |F|, the mean over a band's bins: (source, band, frame). `bases` is u as
(source, band, basis), `activations` is v as (source, basis, frame), and mu is their product.

A source distribution enters only through its `fit`, the derivative of its data term by log r,
per bin. The weight is then fit / power, and both updates move the mean fit towards 1.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.kernels.elementary import HALF, LN2, ONE, ZERO, exp2, log2, sum_log2
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.rows import product, total


class SourceLaw(NamedTuple):
    beta: np.float32
    domain: np.float32
    dof: np.float32  # of Student's t, with beta = 1; infinite for the exponential power law
    low: np.float32  # factors are held within [low, high]
    high: np.float32


@inline
def _power_ratio(power: Floats, law: SourceLaw, mu: Floats, fit: Floats) -> None:
    """fit <- (power / mu^d)^beta and mu <- 1 / mu"""
    if law.domain == ONE and law.beta == ONE:
        for t in range(len(power)):
            mu[t] = ONE / mu[t]
            fit[t] = power[t] * mu[t]
    elif law.domain == ONE and law.beta == HALF:
        for t in range(len(power)):
            mu[t] = ONE / mu[t]
            fit[t] = np.sqrt(power[t] * mu[t])
    else:
        for t in range(len(power)):
            fit[t] = exp2(law.beta * (log2(power[t]) - law.domain * log2(mu[t])))
            mu[t] = ONE / mu[t]


@inline
def _fit(power: Floats, width: np.float32, law: SourceLaw, mu: Floats, fit: Floats) -> None:
    """Fill `fit`, and replace mu by 1 / mu."""
    _power_ratio(power, law, mu, fit)
    if law.dof < np.inf:
        _temper(HALF * law.dof / width, fit)


@inline
def _temper(dof_per_part: np.float32, fit: Floats) -> None:
    """Turn the Gaussian fit into that of Student's t, which outliers cannot drive up."""
    for t in range(len(fit)):
        fit[t] *= (ONE + dof_per_part) / (fit[t] + dof_per_part)


@inline
def _data_term(width: np.float32, law: SourceLaw, fit: Floats) -> float:
    """Sum it over frames from the power ratio, and leave the fit in that ratio's place."""
    if law.dof < np.inf:
        dof_per_part = HALF * law.dof / width
        logs = 0.0
        for t in range(len(fit)):
            logs += float(log2(ONE + fit[t] / dof_per_part))
        _temper(dof_per_part, fit)
        return logs * float(LN2 * (ONE + dof_per_part))
    return np.float64(total(fit)) / np.float64(law.beta)


@inline
def step(factor: np.float32, rise: np.float32, fall: np.float32, law: SourceLaw) -> np.float32:
    moved = factor * exp2(log2(rise / fall) / (ONE + law.beta * law.domain))
    return min(max(moved, law.low), law.high)


@kernel
def update_bases(
    start: int,
    stop: int,
    power: Floats,
    widths: Floats,
    law: SourceLaw,
    bases: Floats,
    activations: Floats,
    rises: Floats,
    falls: Floats,
) -> None:
    """Apply eq. 18 to some chunks of bands, and gather their share of the sums of eq. 19.

    Its numerators `rises` and denominators `falls` are (chunk, source, basis, frame). The chunks
    are fixed, so the order of summation does not depend on the number of threads.
    """
    sources, bands, frames = power.shape
    inverse, fit = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for chunk in range(start, stop):
        rises[chunk].fill(ZERO)
        falls[chunk].fill(ZERO)
        for n in range(sources):
            for band in range(bands * chunk // len(rises), bands * (chunk + 1) // len(rises)):
                basis = bases[n, band]
                product(basis, activations[n], inverse)
                _fit(power[n, band], widths[band], law, inverse, fit)
                for k in range(len(basis)):
                    rise = fall = ZERO
                    for t in range(frames):
                        share = activations[n, k, t] * inverse[t]
                        rise += share * fit[t]
                        fall += share
                    basis[k] = step(basis[k], rise, fall, law)
                product(basis, activations[n], inverse)
                _fit(power[n, band], widths[band], law, inverse, fit)
                for k in range(len(basis)):
                    u = basis[k] * widths[band]
                    for t in range(frames):
                        share = u * inverse[t]
                        rises[chunk, n, k, t] += share * fit[t]
                        falls[chunk, n, k, t] += share


@kernel
def update_activations(rises: Floats, falls: Floats, law: SourceLaw, activations: Floats) -> None:
    """Eq. 19, from its sums over all bands."""
    sources, rank, frames = activations.shape
    for n in range(sources):
        for k in range(rank):
            for t in range(frames):
                rise, fall = rises[n, k, t], falls[n, k, t]
                activations[n, k, t] = step(activations[n, k, t], rise, fall, law)


@kernel
def weigh_bands(
    start: int,
    stop: int,
    power: Floats,
    widths: Floats,
    law: SourceLaw,
    bases: Floats,
    activations: Floats,
    costs: Doubles,
) -> None:
    """Replace power by the weights of eq. 22, and fill costs (source, band), per bin."""
    sources, _, frames = power.shape
    inverse, fit = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for n in range(sources):
        for band in range(start, stop):
            row = power[n, band]
            product(bases[n, band], activations[n], inverse)
            _power_ratio(row, law, inverse, fit)
            data_term = _data_term(widths[band], law, fit)
            for t in range(frames):
                row[t] = fit[t] / row[t]
            log_scale = -sum_log2(inverse)
            costs[n, band] = (data_term + log_scale * law.domain * np.log(2)) / frames
