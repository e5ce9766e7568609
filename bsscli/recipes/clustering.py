"""Find the sources' directions in each bin, and match them across bins."""

import numpy as np

from bsscli.base.arrays import Floats, Indices, Matrices
from bsscli.kernels.bands import average_neighbours
from bsscli.recipes.full_rank import PRIOR_FLOOR, FullRank, from_clusters
from bsscli.recipes.task import Task
from bsscli.spatial.alignment import best_order, describe
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.whitening import Whitened

NEIGHBOURS_HZ = (500, 250, 125)  # how far each later round looks for its priors
START_ITERATIONS, ROUND_ITERATIONS = 20, 5


def principal_directions(mixture: AngularMixture) -> Matrices:
    """(bin, microphone, source), by a few steps of the power method."""
    colouring = mixture.data.colouring[:, None]
    covariances = colouring @ mixture.covariances() @ colouring.conj().swapaxes(2, 3)
    strongest = np.einsum("fnii->fni", covariances).real.argmax(axis=2)
    vectors = np.take_along_axis(covariances, strongest[:, :, None, None], axis=3)
    for _ in range(2):
        vectors = covariances @ (vectors / abs(vectors).max(axis=2, keepdims=True))
    return vectors[..., 0].swapaxes(1, 2)


def aligned_posteriors(mixture: AngularMixture, bin_hz: float) -> Floats:
    """Judge each bin on its own evidence, and put its sources in the common order."""
    sources, bins = len(mixture.priors), mixture.data.bins
    mixture.priors = np.ones((sources, bins, 1), np.float32)
    posteriors = mixture.posteriors_and_variances()[0]
    features = describe(posteriors, np.ones((bins, sources)), principal_directions(mixture), bin_hz)
    order: Indices = best_order(features, bin_hz)
    mixture.reorder(order)
    return np.ascontiguousarray(posteriors[order.T, np.arange(bins)])


def cluster(task: Task, data: Whitened, stage: str, iterations: int, tolerance: float) -> FullRank:
    bin_hz = task.bin_hz
    # One draw for all bins, so that neighbours tend to settle in the same order.
    draw = task.random.dirichlet(np.ones(task.sources), data.frames).T.astype(np.float32)
    mixture = AngularMixture(data, np.repeat(draw[:, None] + PRIOR_FLOOR, data.bins, axis=1))
    next(mixture.iterate())
    mixture.priors = np.full((task.sources, data.bins, 1), 1 / task.sources, np.float32)
    task.journal.follow(stage, mixture.iterate(), iterations, task.least_drop(tolerance) / 10)
    if task.settings.plain:
        aligned_posteriors(mixture, bin_hz)
        return from_clusters(mixture)
    for hz in NEIGHBOURS_HZ:
        posteriors = aligned_posteriors(mixture, bin_hz)
        mixture.priors = np.empty_like(posteriors)
        average_neighbours(posteriors, max(round(hz / bin_hz), 1), PRIOR_FLOOR, mixture.priors)
        task.journal.follow(f"align-{hz}Hz", mixture.iterate(), ROUND_ITERATIONS)
    return from_clusters(mixture)
