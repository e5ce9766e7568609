"""Lévy NMF (Magron, Badeau and Liutkus, 2017), which huge outliers do not move."""

from bsscli.recipes.one_channel import separate_magnitudes
from bsscli.recipes.task import Separated, Task
from bsscli.spectral.laws import LEVY


def separate(task: Task) -> Separated:
    return separate_magnitudes(task, LEVY[task.settings.update])
