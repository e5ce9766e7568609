"""Spatial clustering with a complex angular central Gaussian mixture (Ito et al., 2016)."""

from bsscli.recipes.clustering import cluster
from bsscli.recipes.full_rank import finish
from bsscli.recipes.task import Separated, Task
from bsscli.spatial.whitening import analyse


def separate(task: Task) -> Separated:
    settings = task.settings
    data = analyse(task.audio, task.stft)
    return finish(task, cluster(task, data, "cacgmm", settings.iterations, settings.tolerance))
