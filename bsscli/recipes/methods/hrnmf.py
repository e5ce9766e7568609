"""High-resolution NMF."""

from bsscli.base.arrays import Spectrogram
from bsscli.recipes.one_channel import separate_complex
from bsscli.recipes.task import Separated, Task
from bsscli.spectral.high_resolution import HighResolution
from bsscli.spectral.laws import IS
from bsscli.spectral.nmf import Factors


def separate(task: Task) -> Separated:
    def solve(mixture: Spectrogram, factors: list[Factors]) -> Spectrogram:
        model = HighResolution(mixture, factors, task.settings.order)
        task.journal.follow("hrnmf", model.iterate(), task.settings.iterations)
        return model.sources()

    return separate_complex(task, IS, solve)
