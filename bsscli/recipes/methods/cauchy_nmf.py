"""Cauchy NMF (Liutkus, FitzGerald and Badeau, 2015)."""

from bsscli.recipes.one_channel import separate_magnitudes
from bsscli.recipes.task import Separated, Task
from bsscli.spectral.laws import CAUCHY


def separate(task: Task) -> Separated:
    return separate_magnitudes(task, CAUCHY)
