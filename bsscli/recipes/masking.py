"""Separation by a covariance for each source, which needs no channel per source."""

import numpy as np

from bsscli.recipes.clustering import START_ITERATIONS, cluster
from bsscli.recipes.full_rank import FullRank, finish
from bsscli.recipes.linear import solve
from bsscli.recipes.task import STAGE_TOLERANCE, Recipe, Separated, Task
from bsscli.spatial.demixing import Filters, identity_filters, update_filters
from bsscli.spatial.joint_diagonal import JointDiagonal
from bsscli.spatial.whitening import Whitened, analyse

SETTLING_FITS = 15


def cacgmm(task: Task) -> FullRank:
    """Spatial clustering with a complex angular central Gaussian mixture (Ito et al., 2016)."""
    settings, data = task.settings, analyse(task.audio, task.stft)
    return cluster(task, data, "cacgmm", settings.iterations, settings.tolerance)


def diagonalise(clusters: FullRank, filters: Filters, model: JointDiagonal) -> None:
    """Set the filters and the model to resemble a full-rank estimate."""
    data, variances = clusters.data, clusters.variances
    # Each output starts by cancelling all but one source, as far as the channels allow.
    whole = variances.sum(axis=0)
    weights = 1 / (np.resize(variances, (data.channels, *whole.shape)) + np.float32(0.03) * whole)
    weights[len(variances) :] = 1 / whole
    update_filters(data, filters, weights, np.arange(data.bins), 5, weights)
    rows = filters.demixing[:, None]
    gains = (rows @ clusters.covariances * rows.conj()).sum(axis=3).real
    model.imitate(variances, gains, SETTLING_FITS)


def as_full_rank(data: Whitened, filters: Filters, model: JointDiagonal) -> FullRank:
    mixing = filters.mixing[:, None]
    covariances = mixing * model.gains[:, :, None] @ mixing.conj().swapaxes(2, 3)
    return FullRank(data, covariances, model.bases @ model.activations)


def fastmnmf(task: Task) -> FullRank:
    data = analyse(task.audio, task.stft)
    filters = identity_filters(data)
    model = JointDiagonal(data, task.sources, task.components, task.random)
    if task.settings.robust_start:
        diagonalise(cluster(task, data, "start", START_ITERATIONS, STAGE_TOLERANCE), filters, model)
    solve(task, data, filters, model)
    return as_full_rank(data, filters, model)


SOLVERS = {"cacgmm": cacgmm, "fastmnmf": fastmnmf}


def fit(task: Task) -> Separated[None]:
    return finish(task, SOLVERS[task.settings.method](task))


RECIPE = Recipe(fit, lambda task, _: fit(task), lambda task, _: fit(task))
