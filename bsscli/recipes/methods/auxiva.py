"""AuxIVA with a scale that varies in time: ILRMA with one band."""

from bsscli.recipes.linear import demix
from bsscli.recipes.task import Separated, Task
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.stationary import band_edges
from bsscli.spatial.whitening import Whitened


def separate(task: Task) -> Separated:
    def make_model(data: Whitened) -> LowRank:
        shape = band_edges(data.bins, 1), task.sources, data.frames
        return LowRank(*shape, task.random, rank=1, beta=task.settings.beta)

    return demix(task, make_model)
