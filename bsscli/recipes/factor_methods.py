"""Run the named method of the NMF family from a start. Each gets its own settings here."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.errors import BssError
from bsscli.dsp.spectra import shares
from bsscli.recipes.task import Stems, Task
from bsscli.settings.separate_settings import SeparateSettings
from bsscli.spectral.laws import CAUCHY, DIVERGENCES, IS, KL, LEVY, Law
from bsscli.spectral.nmf import descend
from bsscli.spectral.parts import Parts
lazy from bsscli.kernels.complex_factors import Terms
lazy from bsscli.spectral.complex_isnmf import ComplexIsNmf
lazy from bsscli.spectral.complex_nmf import ComplexNmf
lazy from bsscli.spectral.high_resolution import HighResolution

PHASED_HZ = 8000


def law_of(settings: SeparateSettings) -> Law:
    """For a complex model, the one in whose units its factors are."""
    return {
        "nmf": DIVERGENCES[settings.divergence],
        "levy-nmf": LEVY[settings.update],
        "cauchy-nmf": CAUCHY,
        "hrnmf": IS,
        "complex-isnmf": IS,
    }.get(settings.method, KL)


def fit_factors(task: Task, mixture: Floats, parts: Parts) -> Parts:
    """For the methods that model magnitudes alone."""
    settings, law = task.settings, law_of(task.settings)
    steps = descend(law, law.data(mixture), parts.whole, task.weights, parts.held)
    with np.errstate(all="ignore"):
        costs = task.journal.follow(settings.method, steps, settings.iterations, remedy=law.remedy)
    if law.remedy and costs[-1] > min(costs) + 0.01 * abs(costs[0]):
        raise BssError(f"stage {settings.method} diverged. {law.remedy}")
    return parts


class ComplexModel(Protocol):
    def iterate(self) -> Iterator[float]: ...
    def sources(self) -> Spectrogram: ...


def _complex_nmf(task: Task, mixture: Spectrogram, start: Parts) -> ComplexModel:
    """Plain or under phase constraints. The two differ only in their weights."""
    terms = Terms(*(np.float32(getattr(task.settings, name)) for name in Terms._fields))
    model = ComplexNmf(mixture, start, terms, task.stft, task.audio.shape[1], task.rate)
    if task.settings.plain:  # free phases drift away from a sketch, which costs up to 1 dB
        model.perturb(task.random)
    return model


def _complex_isnmf(task: Task, mixture: Spectrogram, start: Parts) -> ComplexModel:
    return ComplexIsNmf(mixture, start, task.stft, task.settings.kappa, task.settings.tau)


def _hrnmf(task: Task, mixture: Spectrogram, start: Parts) -> ComplexModel:
    return HighResolution(mixture, start.sources, task.settings.order, known=start.known)


COMPLEX_MODELS: dict[str, Callable[[Task, Spectrogram, Parts], ComplexModel]] = {
    "cnmf": _complex_nmf,
    "cnmf-phi": _complex_nmf,
    "hrnmf": _hrnmf,
    "complex-isnmf": _complex_isnmf,
}


def _modelled_bins(task: Task) -> int:
    """Partials hold no phase above these. Consistency is a property of the whole band."""
    whole = task.settings.plain or task.settings.consistency
    return task.stft.bins if whole else min(round(PHASED_HZ / task.bin_hz), task.stft.bins)


def complex_stems(task: Task, start: Parts) -> Stems:
    """Phases differ between channels, so the one start is adapted to each."""
    method, top = task.settings.method, _modelled_bins(task)
    low, high = start.band(slice(top)), start.band(slice(top, None))
    gains = shares(law_of(task.settings).magnitudes(high.models()) ** 2)

    def stems(channel: int) -> Floats:
        mixture = task.stft.by_frame(task.audio[channel])
        model = COMPLEX_MODELS[method](task, np.ascontiguousarray(mixture[:, :top]), low)
        task.journal.follow(method, model.iterate(), task.settings.iterations)
        sources = np.concatenate([model.sources(), gains * mixture[:, top:]], axis=2)
        return task.stft.from_frames(sources, task.audio.shape[1])

    return stems
