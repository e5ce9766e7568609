"""The one loop of multiplicative updates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.journal import run_unlogged
from bsscli.base.threads import in_parallel
from bsscli.kernels.factorisation import KULLBACK_LEIBLER, LEAST_FACTOR, move_factors, update_frames
from bsscli.spectral.laws import KL, Law

CHUNK_FRAMES, MOST_CHUNKS = 96, 16
MOST_MOMENTUM, MOST_STEP = 0.85, 2
PILOT_STRIDE, FRAMES_PER_COMPONENT = 3, 4
LIFT = np.float32(0.03)  # of a component's mean. A factor near zero takes long to grow again.


class Factors(NamedTuple):
    """Updated in place."""

    activations: Floats  # (frame, rank)
    spectra: Floats  # (rank, bin)

    def model(self) -> Floats:
        return self.activations @ self.spectra


def random_factors(
    shape: tuple[int, ...], rank: int, level: float, random: np.random.Generator
) -> Factors:
    """With a model whose mean is about `level`."""
    activations, spectra = (
        0.1 + random.random(size, np.float32) for size in ((shape[0], rank), (rank, shape[1]))
    )
    return Factors(activations * np.float32(level / (0.36 * rank)), spectra)


def descend(
    law: Law, data: Floats, factors: Factors, weights: Floats | None = None, fixed: int = 0
) -> Iterator[float]:
    """Improve the factors for as long as the caller draws costs, each that before its step.

    The first `fixed` spectra stay as they are.
    """
    activations, spectra = factors
    (frames, bins), rank = data.shape, len(spectra)
    chunks = min(2 * max(frames // (2 * CHUNK_FRAMES), 1), MOST_CHUNKS, frames)
    sums = np.empty((chunks, 2, rank * (fixed < rank), bins), np.float32)
    flat = law.cost == KULLBACK_LEIBLER and weights is None
    weights = np.empty((0, bins), np.float32) if weights is None else weights
    costs = np.empty(chunks)
    while True:
        arguments = data, weights, spectra, spectra.sum(axis=1), activations, sums, costs
        in_parallel(update_frames, chunks, data.size * rank // 8, law.cost, law.step, *arguments)
        if fixed < rank:
            ups = sums[:, 0, fixed:].sum(axis=0)
            if flat:
                downs = np.repeat(activations[:, fixed:].sum(axis=0)[:, None], bins, axis=1)
            else:
                downs = sums[:, 1, fixed:].sum(axis=0)
            move_factors(law.step, ups, downs, spectra[fixed:])
        yield float(costs.sum())


def hasten(costs: Iterator[float], factors: Factors) -> Iterator[float]:
    """Carry each step of a descent further, as Nesterov does but by ratios.

    That needs a half to a third of the iterations. A cost may rise, which resets the momentum.
    """
    before, last, streak = [part.copy() for part in factors], np.inf, 0
    for cost in costs:
        last, streak = cost, streak + 1 if cost <= last else 0
        momentum = np.float32(min(streak / (streak + 3), MOST_MOMENTUM))
        for part, earlier in zip(factors, before, strict=True):
            step = np.clip(part / earlier, 1 / MOST_STEP, MOST_STEP)
            earlier[:] = part
            np.maximum(part * step**momentum, LEAST_FACTOR, out=part)
        yield cost


def pilot(
    law: Law, data: Floats, factors: Factors, iterations: int, weights: Floats | None = None
) -> None:
    """Fit a sample of the frames, which overlap and so say much alike, and interpolate the rest."""
    activations, spectra = factors
    stride = int(np.clip(len(data) // (FRAMES_PER_COMPONENT * len(spectra)), 1, PILOT_STRIDE))
    few = Factors(activations[::stride].copy(), spectra)
    heeded = None if weights is None else weights[::stride].copy()
    run_unlogged(hasten(descend(law, data[::stride].copy(), few, heeded), few), iterations)
    frames = np.arange(len(data))
    for row, sampled in zip(activations.T, few.activations.T, strict=True):
        row[:] = np.interp(frames, frames[::stride], sampled) + LIFT * sampled.mean()
    spectra += LIFT * spectra.mean(axis=0)


def factorise(
    magnitudes: Floats,
    rank: int,
    iterations: int,
    random: np.random.Generator,
    weights: Floats | None = None,
    hastily: bool = False,
    pilot_iterations: int = 0,
) -> Factors:
    """KL-NMF from a random start, with spectra of mean 1."""
    data = KL.data(magnitudes)
    level = float((data if weights is None else data * (weights > 0)).mean()) + 1e-20
    factors = random_factors(data.shape, rank, level, random)
    if pilot_iterations:
        pilot(KL, data, factors, pilot_iterations, weights)
    costs = descend(KL, data, factors, weights)
    run_unlogged(hasten(costs, factors) if hastily else costs, iterations)
    sizes = factors.spectra.mean(axis=1)
    return Factors(factors.activations * sizes, factors.spectra / sizes[:, None])
