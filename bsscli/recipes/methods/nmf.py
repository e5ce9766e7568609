"""NMF under the Itakura-Saito, Kullback-Leibler or Euclidean cost."""

from bsscli.recipes.one_channel import separate_magnitudes
from bsscli.recipes.task import Separated, Task
from bsscli.spectral.laws import DIVERGENCES


def separate(task: Task) -> Separated:
    return separate_magnitudes(task, DIVERGENCES[task.settings.divergence])
