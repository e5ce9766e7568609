"""The linear methods. They share one loop, and differ in what they take a source to be."""

from collections.abc import Callable

from bsscli.recipes.task import Task
from bsscli.spatial.demixing import SourceModel
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.stationary import Stationary, band_edges
from bsscli.spatial.whitening import Whitened


def _low_rank(task: Task, data: Whitened, bands: int | None, rank: int, **law: float) -> LowRank:
    edges = band_edges(data.bins, bands)
    return LowRank(edges, task.sources, data.frames, task.random, rank=rank, **law)


def ilrma(task: Task, data: Whitened) -> SourceModel:
    """(F, beta, d)-ILRMA of Ikeshita and Kawaguchi (2018)."""
    settings = task.settings
    law = {"beta": settings.beta, "domain": settings.domain}
    return _low_rank(task, data, settings.bands, task.components, **law)


def t_ilrma(task: Task, data: Whitened) -> SourceModel:
    """ILRMA whose bands follow a multivariate Student's t law."""
    settings = task.settings
    law = {"dof": settings.dof, "domain": settings.domain}
    return _low_rank(task, data, settings.bands, task.components, **law)


def auxiva(task: Task, data: Whitened) -> SourceModel:
    """AuxIVA with a scale that varies in time: ILRMA with one band."""
    return _low_rank(task, data, 1, 1, beta=task.settings.beta)


def fdica(task: Task, data: Whitened) -> SourceModel:
    """Frequency-domain ICA: each bin alone, with Laplace sources."""
    return Stationary(band_edges(data.bins, None), task.sources, data.frames)


SOURCE_MODELS: dict[str, Callable[[Task, Whitened], SourceModel]] = {
    "ilrma": ilrma,
    "t-ilrma": t_ilrma,
    "auxiva": auxiva,
    "fdica": fdica,
}


def source_model(task: Task, data: Whitened) -> SourceModel:
    return SOURCE_MODELS[task.settings.method](task, data)
