"""Frequency-domain ICA: each bin alone, with Laplace sources."""

from bsscli.recipes.linear import demix
from bsscli.recipes.task import Separated, Task
from bsscli.spatial.stationary import Stationary, band_edges


def separate(task: Task) -> Separated:
    return demix(
        task, lambda data: Stationary(band_edges(data.bins, None), task.sources, data.frames)
    )
