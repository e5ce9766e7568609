"""What the NMF methods share: a sketch of the sources, a model started from it, and its stems."""

from collections.abc import Callable

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.errors import BssError
from bsscli.dsp.spectra import shares
from bsscli.phase.chain import recover
from bsscli.phase.problem import Problem
from bsscli.recipes.sketching import knowledge_of, magnitudes_of, sketch
from bsscli.recipes.task import Learnt, Separated, Task
from bsscli.spectral.laws import KL, Law
from bsscli.spectral.nmf import Factors, descend, factorise, run

COMPONENTS, COMPLEX_COMPONENTS = 16, 8
START_ITERATIONS, SETTLING_ITERATIONS = 20, 10
AUTO_PHASE_ITERATIONS = 6  # a model's magnitudes are never exact enough to repay more


class Scene:
    def __init__(self, task: Task) -> None:
        self.task, self.magnitudes = task, magnitudes_of(task.audio, task.stft)
        trusted = self.magnitudes if task.weights is None else self.magnitudes * (task.weights > 0)
        self.sketch = sketch(task, trusted)

    def factors(self, law: Law, components: int) -> list[Factors]:
        """Each source's own, fitted to its share of the mixture."""
        task, fitted = self.task, []
        rank = task.settings.components or (1 if self.sketch.grouping == "notes" else components)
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

    def learnt(self) -> Learnt:
        task, knowledge = self.task, self.sketch.knowledge
        if not task.settings.save_model or self.sketch.grouping == "examples":
            return knowledge
        return knowledge | knowledge_of(
            task, list(shares(self.sketch.magnitudes**2) * self.magnitudes)
        )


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


def separate_magnitudes(task: Task, law: Law) -> Separated:
    scene, settings = Scene(task), task.settings
    magnitudes = law.source_magnitudes(_fit(scene, law), scene.magnitudes)
    if scene.sketch.grouping != "notes":  # that sketch is itself no more than such a model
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

    return Separated(stems, scene.learnt)


def separate_complex(
    task: Task, law: Law, solve: Callable[[Spectrogram, list[Factors]], Spectrogram]
) -> Separated:
    """Phases differ between channels, so the one model is adapted to each."""
    scene = Scene(task)
    shared = scene.factors(law, COMPLEX_COMPONENTS)

    def stems(channel: int) -> Floats:
        own = [Factors(activations.copy(), spectra.copy()) for activations, spectra in shared]
        return task.stft.from_frames(
            solve(task.stft.by_frame(task.audio[channel]), own), task.audio.shape[1]
        )

    return Separated(stems, scene.learnt)
