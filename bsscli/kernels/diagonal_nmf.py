"""Multichannel NMF whose covariances share one diagonalising matrix in each bin.

Output m of that matrix has variance sum_n gains[f, n, m] lambda_n, where lambda_n is the product
of bases (source, bin, basis) and activations (source, basis, frame).
"""

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.kernels.elementary import ONE, ZERO, log2, single
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.rows import add_scaled, dot, product

LOW, HIGH = single(1e-10), single(1e10)


@inline
def _step(factor: np.float32, rise: np.float32, fall: np.float32) -> np.float32:
    moved: np.float32 = factor * np.sqrt(rise / fall)
    return min(max(moved, LOW), HIGH)


@inline
def _source_variances(bases: Floats, activations: Floats, f: int, out: Floats) -> None:
    for n in range(len(bases)):
        product(bases[n, f], activations[n], out[n])


@inline
def _ratios(power: Floats, f: int, gains: Floats, lambdas: Floats, out: Floats) -> None:
    """out (2, output, frame) <- power / variance^2, and 1 / variance"""
    for m in range(len(power)):
        rise, fall = out[0, m], out[1, m]
        fall.fill(ZERO)
        for n in range(len(lambdas)):
            add_scaled(gains[n, m], lambdas[n], fall)
        for t in range(len(fall)):
            fall[t] = ONE / fall[t]
        for t in range(len(fall)):
            rise[t] = power[m, f, t] * fall[t] * fall[t]


@kernel
def update_spectra(
    start: int,
    stop: int,
    power: Floats,
    gains: Floats,
    bases: Floats,
    activations: Floats,
    rises: Floats,
    falls: Floats,
) -> None:
    """Update gains, then bases, in some chunks of bins; gather the activations' sums per chunk."""
    outputs, bins, frames = power.shape
    sources, _, rank = bases.shape
    lambdas = np.empty((sources, frames), np.float32)
    ratios = np.empty((2, outputs, frames), np.float32)
    rise, fall = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for chunk in range(start, stop):
        rises[chunk].fill(ZERO)
        falls[chunk].fill(ZERO)
        for f in range(bins * chunk // len(rises), bins * (chunk + 1) // len(rises)):
            _source_variances(bases, activations, f, lambdas)
            _ratios(power, f, gains[f], lambdas, ratios)
            for n in range(sources):
                for m in range(outputs):
                    sums = dot(lambdas[n], ratios[0, m]), dot(lambdas[n], ratios[1, m])
                    gains[f, n, m] = _step(gains[f, n, m], *sums)
            for of_bases in True, False:
                _ratios(power, f, gains[f], lambdas, ratios)
                for n in range(sources):
                    product(gains[f, n], ratios[0], rise)
                    product(gains[f, n], ratios[1], fall)
                    for k in range(rank):
                        if of_bases:
                            sums = dot(activations[n, k], rise), dot(activations[n, k], fall)
                            bases[n, f, k] = _step(bases[n, f, k], *sums)
                        else:
                            add_scaled(bases[n, f, k], rise, rises[chunk, n, k])
                            add_scaled(bases[n, f, k], fall, falls[chunk, n, k])
                if of_bases:
                    _source_variances(bases, activations, f, lambdas)


@kernel
def weigh_outputs(
    start: int,
    stop: int,
    power: Floats,
    gains: Floats,
    bases: Floats,
    activations: Floats,
    costs: Doubles,
) -> None:
    """Replace power by 1 / variance, and fill each bin's cost."""
    outputs, _, frames = power.shape
    lambdas = np.empty((len(bases), frames), np.float32)
    ratios = np.empty((2, outputs, frames), np.float32)
    for f in range(start, stop):
        _source_variances(bases, activations, f, lambdas)
        _ratios(power, f, gains[f], lambdas, ratios)
        cost = 0.0
        for m in range(outputs):
            for t in range(frames):
                weight = ratios[1, m, t]
                cost += power[m, f, t] * weight - single(np.log(2)) * log2(weight)
                power[m, f, t] = weight
        costs[f] = cost / frames
