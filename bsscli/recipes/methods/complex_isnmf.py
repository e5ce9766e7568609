"""Itakura-Saito NMF with a model of the phase."""

from bsscli.base.arrays import Spectrogram
from bsscli.recipes.one_channel import separate_complex
from bsscli.recipes.task import Separated, Task
from bsscli.spectral.complex_isnmf import ComplexIsNmf
from bsscli.spectral.laws import IS
from bsscli.spectral.nmf import Factors


def separate(task: Task) -> Separated:
    settings = task.settings

    def solve(mixture: Spectrogram, factors: list[Factors]) -> Spectrogram:
        model = ComplexIsNmf(mixture, factors, task.stft, settings.kappa, settings.tau)
        task.journal.follow("complex-isnmf", model.iterate(), settings.iterations)
        return model.sources()

    return separate_complex(task, IS, solve)
