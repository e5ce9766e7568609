"""ILRMA whose bands follow a multivariate Student's t law."""

from bsscli.recipes.linear import demix
from bsscli.recipes.task import Separated, Task
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.stationary import band_edges
from bsscli.spatial.whitening import Whitened


def separate(task: Task) -> Separated:
    settings = task.settings

    def make_model(data: Whitened) -> LowRank:
        shape = band_edges(data.bins, settings.bands), task.sources, data.frames
        dof, domain = settings.dof, settings.domain
        return LowRank(*shape, task.random, rank=task.components, dof=dof, domain=domain)

    return demix(task, make_model)
