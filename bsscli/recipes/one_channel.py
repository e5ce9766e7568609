"""What the NMF methods share: a sketch of the sources, a model started from it, and its stems."""

from collections.abc import Callable

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.errors import BssError
from bsscli.dsp.spectra import shares
from bsscli.phase.chain import recover
from bsscli.phase.problem import Problem
from bsscli.recipes.sketching import magnitudes_of, sketch, timbres_of
from bsscli.recipes.task import Recipe, Separated, Stems, Task
from bsscli.spectral.laws import CAUCHY, DIVERGENCES, IS, KL, LEVY, Law
from bsscli.spectral.nmf import Factors, descend, factorise, run
from bsscli.spectral.timbres import Knowledge

COMPONENTS, COMPLEX_COMPONENTS = 16, 8
START_ITERATIONS, SETTLING_ITERATIONS = 20, 10
AUTO_PHASE_ITERATIONS = 6  # a model's magnitudes are never exact enough to repay more


class Scene:
    def __init__(self, task: Task, known: Knowledge | None) -> None:
        self.task, self.magnitudes = task, magnitudes_of(task.audio, task.stft)
        trusted = self.magnitudes if task.weights is None else self.magnitudes * (task.weights > 0)
        self.sketch = sketch(task, trusted, known)

    def factors(self, law: Law, components: int) -> list[Factors]:
        """Each source's own, fitted to its share of the mixture."""
        task, fitted = self.task, []
        rank = task.settings.components or (
            1 if self.sketch.knowledge.grouping == "notes" else components
        )
        for share in shares(self.sketch.magnitudes):
            own = share * self.magnitudes
            factors = factorise(own, rank, START_ITERATIONS, task.random, task.weights)
            if law != KL:
                activations, spectra = (
                    np.maximum(part**law.model_power, 1e-10) for part in factors
                )
                factors = Factors(activations, spectra)
                run(descend(law.safe(), law.data(own), factors, task.weights), SETTLING_ITERATIONS)
            fitted.append(factors)
        return fitted

    def learnt(self) -> Knowledge:
        knowledge = self.sketch.knowledge
        if knowledge.timbres or not self.task.settings.save_model:
            return knowledge
        alone = list(shares(self.sketch.magnitudes**2) * self.magnitudes)
        return Knowledge(knowledge.grouping, timbres_of(self.task, alone))


def joined(parts: list[Factors]) -> Factors:
    activations, spectra = zip(*parts, strict=True)
    return Factors(np.hstack(activations), np.vstack(spectra))


def _fit(scene: Scene, law: Law) -> Floats:
    """Each source's part of the model."""
    task, settings = scene.task, scene.task.settings
    factors = joined(scene.factors(law, COMPONENTS))
    costs = descend(law, law.data(scene.magnitudes), factors, task.weights)
    with np.errstate(all="ignore"):
        costs_seen = task.journal.follow(
            settings.method, costs, settings.iterations, remedy=law.remedy
        )
    if law.remedy and costs_seen[-1] > min(costs_seen) + 0.01 * abs(costs_seen[0]):
        raise BssError(f"stage {settings.method} diverged. {law.remedy}")
    groups = np.split(np.arange(len(factors.spectra)), task.sources)
    return np.array([factors.activations[:, own] @ factors.spectra[own] for own in groups])


def _heard_at(channel: Floats, scene: Scene, magnitudes: Floats) -> Floats:
    """Scale each source's bins by how loud it is in one channel, against all of them."""
    weights, own = shares(magnitudes**2) ** 2, abs(scene.task.stft.by_frame(channel))
    here, anywhere = (np.einsum("ntf,tf->nf", weights, each**2) for each in (own, scene.magnitudes))
    scaled: Floats = magnitudes * np.sqrt(here / (anywhere + np.float32(1e-20)))[:, None]
    return scaled


def by_magnitudes(scene: Scene, law: Law) -> Stems:
    task, settings = scene.task, scene.task.settings
    magnitudes = law.source_magnitudes(_fit(scene, law), scene.magnitudes)
    if (
        scene.sketch.knowledge.grouping != "notes"
    ):  # that sketch is itself no more than such a model
        sketched = np.sqrt(shares(scene.sketch.magnitudes**2)) * scene.magnitudes
        magnitudes = sketched**settings.guide * magnitudes ** (1 - settings.guide)
    iterations = settings.phase_iterations or (
        AUTO_PHASE_ITERATIONS if settings.phase == ("auto",) else None
    )

    def stems(channel: int) -> Floats:
        audio = task.audio[channel]
        own = magnitudes if len(task.audio) == 1 else _heard_at(audio, scene, magnitudes)
        problem = Problem(
            audio[None], own[:, None], task.rate, task.stft, settings, iterations, task.journal
        )
        return recover(problem)[:, 0]

    return stems


def by_complex_model(
    scene: Scene, law: Law, solve: Callable[[Spectrogram, list[Factors]], Spectrogram]
) -> Stems:
    """Phases differ between channels, so the one model is adapted to each."""
    task = scene.task
    shared = scene.factors(law, COMPLEX_COMPONENTS)

    def stems(channel: int) -> Floats:
        own = [Factors(activations.copy(), spectra.copy()) for activations, spectra in shared]
        return task.stft.from_frames(
            solve(task.stft.by_frame(task.audio[channel]), own), task.audio.shape[1]
        )

    return stems


def complex_nmf(scene: Scene) -> Stems:
    """Plain or under phase constraints. The two differ only in their weights."""
    from bsscli.kernels.complex_factors import Terms
    from bsscli.spectral.complex_nmf import ComplexNmf

    task, settings = scene.task, scene.task.settings
    terms = Terms(*(np.float32(getattr(settings, name)) for name in Terms._fields))

    def solve(mixture: Spectrogram, factors: list[Factors]) -> Spectrogram:
        model = ComplexNmf(
            mixture, joined(factors), terms, task.stft, task.audio.shape[1], task.rate
        )
        task.journal.follow(settings.method, model.iterate(), settings.iterations)
        return model.sources(task.sources)

    return by_complex_model(scene, KL, solve)


def complex_isnmf(scene: Scene) -> Stems:
    from bsscli.spectral.complex_isnmf import ComplexIsNmf

    task, settings = scene.task, scene.task.settings

    def solve(mixture: Spectrogram, factors: list[Factors]) -> Spectrogram:
        model = ComplexIsNmf(mixture, factors, task.stft, settings.kappa, settings.tau)
        task.journal.follow(settings.method, model.iterate(), settings.iterations)
        return model.sources()

    return by_complex_model(scene, IS, solve)


def hrnmf(scene: Scene) -> Stems:
    from bsscli.spectral.high_resolution import HighResolution

    task, settings = scene.task, scene.task.settings

    def solve(mixture: Spectrogram, factors: list[Factors]) -> Spectrogram:
        model = HighResolution(mixture, factors, settings.order)
        task.journal.follow(settings.method, model.iterate(), settings.iterations)
        return model.sources()

    return by_complex_model(scene, IS, solve)


SOLVERS: dict[str, Callable[[Scene], Stems]] = {
    "nmf": lambda scene: by_magnitudes(scene, DIVERGENCES[scene.task.settings.divergence]),
    "levy-nmf": lambda scene: by_magnitudes(scene, LEVY[scene.task.settings.update]),
    "cauchy-nmf": lambda scene: by_magnitudes(scene, CAUCHY),
    "cnmf": complex_nmf,
    "cnmf-phi": complex_nmf,
    "hrnmf": hrnmf,
    "complex-isnmf": complex_isnmf,
}


def fit(task: Task, known: Knowledge | None = None) -> Separated[Knowledge]:
    scene = Scene(task, known)
    return Separated(SOLVERS[task.settings.method](scene), scene.learnt)


RECIPE = Recipe(fit, adapt=fit, apply=fit)
