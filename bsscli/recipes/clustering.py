"""Find the sources' directions in each bin, and match them across bins."""

import numpy as np

from bsscli.base.arrays import Floats, Indices, Matrices
from bsscli.kernels.bands import average_neighbours
from bsscli.recipes.task import Task
from bsscli.spatial.activity import TurnGuide
from bsscli.spatial.alignment import best_order, describe
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.covariances import adjoint
from bsscli.spatial.full_rank import FullRank
from bsscli.spatial.places import MOST_MICROPHONES
from bsscli.spatial.whitening import Whitened, analyse

NEIGHBOURS_HZ = (500, 250, 125)  # how far each later round looks for its priors
PRIOR_FLOOR = np.float32(0.01)
START_ITERATIONS, ROUND_ITERATIONS = 20, 5


def principal_directions(data: Whitened, mixture: AngularMixture) -> Matrices:
    """(bin, microphone, source), by a few steps of the power method."""
    colouring = data.colouring[:, None]
    covariances = colouring @ mixture.covariances() @ adjoint(colouring)
    strongest = np.einsum("fnii->fni", covariances).real.argmax(axis=2)
    vectors = np.take_along_axis(covariances, strongest[:, :, None, None], axis=3)
    for _ in range(2):
        vectors = covariances @ (vectors / abs(vectors).max(axis=2, keepdims=True))
    return vectors[..., 0].swapaxes(1, 2)


def aligned_posteriors(data: Whitened, mixture: AngularMixture, bin_hz: float) -> Floats:
    """Judge each bin on its own evidence, and put its sources in the common order."""
    sources, bins = len(mixture.priors), data.bins
    mixture.priors = np.ones((sources, bins, 1), np.float32)
    posteriors = mixture.posteriors_and_variances()[0]
    features = describe(
        posteriors, np.ones((bins, sources)), principal_directions(data, mixture), bin_hz
    )
    order: Indices = best_order(features, bin_hz)
    mixture.reorder(order)
    return np.ascontiguousarray(posteriors[order.T, np.arange(bins)])


def mixture_from(stems: Floats, data: Whitened) -> AngularMixture:
    """Priors are each stem's share of the magnitude. Shares of the power would be too sure."""
    priors: Floats = abs(data.stft.forward(stems))
    priors[:, 1:-1] += np.float32(0.25) * (priors[:, :-2] + priors[:, 2:])
    priors /= priors.sum(axis=0) + np.float32(1e-20)
    priors += PRIOR_FLOOR
    return AngularMixture(data.rows, priors)


def _guided_mixture(task: Task, guide: TurnGuide) -> tuple[Whitened, AngularMixture]:
    if (guide.data.stft, guide.data.colouring.shape[1]) == (task.stft, len(task.audio)):
        return guide.data, guide.mixture
    data, stems = analyse(task.audio, task.stft, MOST_MICROPHONES), task.guide_stems()
    return data, mixture_from(np.vstack([stems, task.audio[0] - stems.sum(axis=0)]), data)


def cluster(task: Task, stage: str, iterations: int, tolerance: float) -> FullRank:
    if task.guide:
        data, mixture = _guided_mixture(task, task.guide)
        task.journal.follow(stage, mixture.iterate(), iterations, task.least_drop(tolerance) / 10)
        return FullRank.of_clusters(data, mixture)
    data, bin_hz = analyse(task.audio, task.stft), task.bin_hz
    # One draw for all bins, so that neighbours tend to settle in the same order.
    draw = task.random.dirichlet(np.ones(task.sources), data.frames).T.astype(np.float32)
    mixture = AngularMixture(data.rows, np.repeat(draw[:, None] + PRIOR_FLOOR, data.bins, axis=1))
    next(mixture.iterate())
    mixture.priors = np.full((task.sources, data.bins, 1), 1 / task.sources, np.float32)
    task.journal.follow(stage, mixture.iterate(), iterations, task.least_drop(tolerance) / 10)
    if task.settings.plain:
        aligned_posteriors(data, mixture, bin_hz)
        return FullRank.of_clusters(data, mixture)
    for hz in NEIGHBOURS_HZ:
        posteriors = aligned_posteriors(data, mixture, bin_hz)
        mixture.priors = np.empty_like(posteriors)
        average_neighbours(posteriors, max(round(hz / bin_hz), 1), PRIOR_FLOOR, mixture.priors)
        task.journal.follow(f"align-{hz}Hz", mixture.iterate(), ROUND_ITERATIONS)
    return FullRank.of_clusters(data, mixture)
