"""Multiplicative updates of data (frame, bin) ~ activations (frame, rank) @ spectra (rank, bin).

A cost enters only through the two parts of its gradient: `up`, which raises a factor, and `down`.
Frames go in blocks that stay in the cache between the matrix products.
"""

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.kernels.elementary import HALF, LN2, ONE, ZERO, exp2, log2, single
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.rows import add_scaled, dot, total

EUCLIDEAN, KULLBACK_LEIBLER, ITAKURA_SAITO, CAUCHY, LEVY, ANISOTROPIC = range(6)
RATIO, ROOT, EQUALISING, CAUCHY_ROOT = range(4)  # how a factor moves, given up / down

BLOCK_FRAMES = 48
# For data of mean 1. Zeros would never move again, and denormal numbers are slow.
LEAST_FACTOR, LEAST_MODEL = single(1e-14), single(1e-10)


@inline
def _gradient(law: int, data: Floats, extra: Floats, up: Floats, down: Floats) -> None:
    """`up` comes holding the model. `extra` is q of the anisotropic cost."""
    if law == KULLBACK_LEIBLER:
        for f in range(len(data)):
            up[f] = data[f] / (up[f] + LEAST_MODEL)
    elif law == ITAKURA_SAITO:
        for f in range(len(data)):
            inverse = ONE / (up[f] + LEAST_MODEL)
            up[f], down[f] = data[f] * inverse * inverse, inverse
    elif law == CAUCHY:
        for f in range(len(data)):
            model = up[f] + LEAST_MODEL
            up[f], down[f] = ONE / model, single(0.75) * model / (model * model + data[f] * data[f])
    elif law == LEVY:
        for f in range(len(data)):
            model = up[f] + LEAST_MODEL
            up[f], down[f] = ONE / model, model / data[f]
    elif law == ANISOTROPIC:
        for f in range(len(data)):
            inverse = ONE / (up[f] + LEAST_MODEL)
            pull = HALF * extra[f] * np.sqrt(inverse)
            up[f] = inverse * (data[f] * inverse + max(-pull, ZERO))
            down[f] = inverse * (ONE + max(pull, ZERO))
    else:
        for f in range(len(data)):
            up[f], down[f] = data[f], up[f]


@inline
def _costs(law: int, data: Floats, model: Floats, out: Floats) -> None:
    if law == KULLBACK_LEIBLER:
        for f in range(len(data)):
            out[f] = data[f] * (LN2 * log2(data[f] / (model[f] + LEAST_MODEL)) - ONE) + model[f]
    elif law == ITAKURA_SAITO:
        for f in range(len(data)):
            ratio = data[f] / (model[f] + LEAST_MODEL)
            out[f] = ratio - LN2 * log2(ratio) - ONE
    elif law == CAUCHY:
        for f in range(len(data)):
            scale = model[f] + LEAST_MODEL
            spread = scale * scale + data[f] * data[f]
            out[f] = LN2 * log2(spread / scale * np.sqrt(spread))
    elif law == LEVY:
        for f in range(len(data)):
            ratio = (model[f] + LEAST_MODEL) * (model[f] + LEAST_MODEL) / data[f]
            out[f] = ratio - LN2 * log2(ratio) - ONE
    elif law == EUCLIDEAN:
        for f in range(len(data)):
            out[f] = HALF * (data[f] - model[f]) * (data[f] - model[f])


@inline
def _equalising(ratio: np.float32) -> np.float32:
    """The step past the bound's minimum to where the bound is about as high as before."""
    logarithm, excess = log2(ratio), ratio - ONE
    further = (ratio * LN2 * logarithm - excess) / (excess * excess)
    # Close to 1 that quotient is all rounding. It falls from a half.
    further = further if excess > single(0.05) else single(0.48) if excess > single(1e-3) else ZERO
    return exp2((HALF + further) * logarithm)


@kernel
def move_factors(step: int, ups: Floats, downs: Floats, factors: Floats) -> None:
    """Overwrites `ups`. A factor that no observed value bears on stays as it is."""
    for row in range(len(factors)):
        ratio, down, own = ups[row], downs[row], factors[row]
        for k in range(len(own)):
            ratio[k] /= down[k]
        if step == ROOT:
            for k in range(len(own)):
                ratio[k] = np.sqrt(ratio[k])
        elif step == CAUCHY_ROOT:
            for k in range(len(own)):
                ratio[k] /= ONE + np.sqrt(ONE + single(2) * ratio[k])
        elif step == EQUALISING:
            for k in range(len(own)):
                ratio[k] = _equalising(ratio[k])
        for k in range(len(own)):
            own[k] = max(own[k] * ratio[k], LEAST_FACTOR) if down[k] > ZERO else own[k]


@inline
def _weigh(law: int, weights: Floats, up: Floats, down: Floats) -> None:
    if law == KULLBACK_LEIBLER:
        down.fill(ONE)
    for f in range(len(weights)):
        up[f] *= weights[f]
        down[f] *= weights[f]


@inline
def _block_gradient(
    law: int,
    data: Floats,
    weights: Floats,
    up: Floats,
    down: Floats,
    scratch: Floats,
    measure: bool,
) -> float:
    """Turn the model in `up` into both parts of the gradient. Returns the cost, if asked to."""
    weighted, cost = len(weights) > 0, 0.0
    for t in range(len(data)):
        weight = weights[t] if weighted else scratch
        if measure and law != ANISOTROPIC:
            _costs(law, data[t], up[t], scratch)
            cost += float(dot(scratch, weight) if weighted else total(scratch))
        _gradient(law, data[t], weight, up[t], down[t])
        if weighted and law != ANISOTROPIC:
            _weigh(law, weight, up[t], down[t])
    return cost


@kernel
def update_frames(
    start: int,
    stop: int,
    law: int,
    step: int,
    data: Floats,
    weights: Floats,
    spectra: Floats,
    sizes: Floats,
    activations: Floats,
    sums: Floats,
    costs: Doubles,
) -> None:
    """Update the activations of some chunks of frames, then gather those of the spectra's sums.

    `weights` may be empty. `sizes` are the sums of the spectra. `sums` is (chunk, up or down, rank,
    bin), with rank 0 to leave the spectra alone. Each chunk's cost is that before the update.
    """
    (frames, bins), rank = data.shape, len(spectra)
    flat = law == KULLBACK_LEIBLER and not len(weights)  # then `down` is 1 throughout
    parts = np.empty((2, BLOCK_FRAMES, bins), np.float32)
    moves = np.empty((2, BLOCK_FRAMES, rank), np.float32)
    scratch, gathered = np.empty(bins, np.float32), np.empty((rank, bins), np.float32)
    for chunk in range(start, stop):
        for part in range(1 if flat else 2):
            sums[chunk, part].fill(ZERO)
        costs[chunk], last = 0, frames * (chunk + 1) // len(costs)
        for first in range(frames * chunk // len(costs), last, BLOCK_FRAMES):
            count = min(BLOCK_FRAMES, last - first)
            own = activations[first : first + count]
            seen = data[first : first + count]
            weight = weights[first : first + count]
            for half in range(2 if sums.shape[2] else 1):
                np.dot(own, spectra, parts[0, :count])
                costs[chunk] += _block_gradient(
                    law, seen, weight, parts[0], parts[1], scratch, half == 0
                )
                for part in range(1 if flat else 2):
                    if half == 0:
                        np.dot(parts[part, :count], spectra.T, moves[part, :count])
                    else:
                        np.dot(own.T, parts[part, :count], gathered)
                        for k in range(rank):
                            add_scaled(ONE, gathered[k], sums[chunk, part, k])
                if half == 0:
                    for t in range(count if flat else 0):
                        for k in range(rank):
                            moves[1, t, k] = sizes[k]
                    move_factors(step, moves[0], moves[1], own)
