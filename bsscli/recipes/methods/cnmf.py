"""Complex NMF, plain or under phase constraints. The two differ only in their weights."""

import numpy as np

from bsscli.base.arrays import Spectrogram
from bsscli.kernels.complex_factors import Terms
from bsscli.recipes.one_channel import joined, separate_complex
from bsscli.recipes.task import Separated, Task
from bsscli.spectral.complex_nmf import ComplexNmf
from bsscli.spectral.laws import KL
from bsscli.spectral.nmf import Factors


def separate(task: Task) -> Separated:
    settings = task.settings
    terms = Terms(*(np.float32(getattr(settings, name)) for name in Terms._fields))

    def solve(mixture: Spectrogram, factors: list[Factors]) -> Spectrogram:
        model = ComplexNmf(
            mixture, joined(factors), terms, task.stft, task.audio.shape[1], task.rate
        )
        task.journal.follow(settings.method, model.iterate(), settings.iterations)
        return model.sources(task.sources)

    return separate_complex(task, KL, solve)
