"""The recipe of the NMF family: a start, the named method, and stems from what it fitted."""

from dataclasses import replace

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.spectra import shares
from bsscli.phase.chain import run_chain
from bsscli.phase.problem import Problem
from bsscli.recipes import factor_starts
from bsscli.recipes.factor_methods import COMPLEX_MODELS, complex_stems, fit_factors, law_of
from bsscli.recipes.sketching import Phased, magnitudes_of, sketch, timbres_of
from bsscli.recipes.task import Recipe, Separated, Stems, Task
from bsscli.spectral.laws import KL
from bsscli.spectral.parts import Parts
from bsscli.spectral.timbres import Knowledge

COMPONENTS, COMPLEX_COMPONENTS = 16, 8
PLAIN_COMPONENTS, PLAIN_EXAMPLE_COMPONENTS = 1, 10
AUTO_PHASE_ITERATIONS = 6  # a model's magnitudes are never exact enough to repay more


def fit(task: Task, known: Knowledge | None = None) -> Separated[Knowledge]:
    mixture = magnitudes_of(task.audio, task.stft)
    return (_alone if task.settings.plain else _with_stages)(task, mixture, known)


def _with_stages(task: Task, mixture: Floats, known: Knowledge | None) -> Separated[Knowledge]:
    """NMF finds components, not sources. A sketch gives each its source from the outset."""
    settings, law = task.settings, law_of(task.settings)
    complex_model = settings.method in COMPLEX_MODELS
    trusted = mixture if task.weights is None else mixture * (task.weights > 0)
    sketched, knowledge, phased = sketch(task, trusted, known)
    single_notes = knowledge.grouping == "notes" and not phased
    usual = 1 if single_notes else COMPLEX_COMPONENTS if complex_model else COMPONENTS
    start = factor_starts.from_sketch(task, law, mixture, sketched, settings.components or usual)
    stages = f"a sketch by {knowledge.grouping}, then {settings.method}"
    if complex_model:
        stems = complex_stems(task, start)
    else:
        magnitudes = _source_magnitudes(task, mixture, fit_factors(task, mixture, start))
        if not single_notes:  # that sketch is itself no more than such a model
            magnitudes **= 1 - settings.guide
            # Only a sketch that knows of phases can tell where sources cancel.
            sizes = sketched if phased else np.sqrt(shares(sketched**2)) * mixture
            magnitudes *= sizes**settings.guide
            stages += f", magnitudes that are {settings.guide:.0%} sketch"
        if settings.phase != ("auto",):
            phased = None
        elif not (single_notes or phased):  # shares of the mixture say nothing of phases
            settings = replace(settings, phase=("wiener",))
        stems = _with_phases(replace(task, settings=settings), mixture, magnitudes, phased)
        stages += f", and --phase {','.join(settings.phase)}"
    task.journal.notice_once(f"ran {stages}. --plain runs the method alone.")

    def learnt() -> Knowledge:
        if knowledge.timbres or not settings.save_model:
            return knowledge
        return Knowledge(knowledge.grouping, timbres_of(task, list(shares(sketched**2) * mixture)))

    return Separated(stems, learnt)


def _alone(task: Task, mixture: Floats, known: Knowledge | None) -> Separated[Knowledge]:
    """As published: random factors, but for any spectra learnt from examples, which are held."""
    settings, law = task.settings, law_of(task.settings)
    informed = bool(task.examples or settings.model)
    rank = settings.components or (PLAIN_EXAMPLE_COMPONENTS if informed else PLAIN_COMPONENTS)
    complex_model = settings.method in COMPLEX_MODELS
    first_law = KL if complex_model else law
    held = factor_starts.held_spectra(task, first_law, known if informed else None, rank)
    start = factor_starts.at_random(task, first_law, mixture, held, rank)
    if complex_model:
        fitted = factor_starts.settled(task, law, mixture, start).by_register()
        stems = complex_stems(task, fitted)
    else:
        fitted = fit_factors(task, mixture, start).by_register()
        stems = _with_phases(task, mixture, _source_magnitudes(task, mixture, fitted))
    if len(held) < task.sources - 1:
        task.journal.notice_once(
            f"--plain gives each unknown source {rank} of the components, in order of their mean "
            "frequency. That suits single notes; for anything else give --example.",
        )
    return Separated(stems, lambda: factor_starts.as_knowledge(law, fitted))


def _source_magnitudes(task: Task, mixture: Floats, fitted: Parts) -> Floats:
    parts, law = fitted.models(), law_of(task.settings)
    if task.settings.phase == ("wiener",):
        return law.wiener_scales(parts)
    return law.source_magnitudes(parts, mixture)


def _with_phases(
    task: Task, mixture: Floats, magnitudes: Floats, phased: Phased | None = None
) -> Stems:
    settings = task.settings
    iterations = settings.phase_iterations or (
        AUTO_PHASE_ITERATIONS if settings.phase == ("auto",) else None
    )

    def stems(channel: int) -> Floats:
        audio, own = task.audio[channel], magnitudes
        if len(task.audio) > 1:
            own = _heard_at(abs(task.stft.by_frame(audio)), mixture, magnitudes)
        problem = Problem(
            audio[None], own[:, None], task.rate, task.stft, settings, iterations, task.journal
        )
        start = phased(problem.mixture[0])[:, None] if phased else None
        return problem.resynthesise(problem.mixing(run_chain(problem, start)))[:, 0]

    return stems


def _heard_at(channel: Floats, mixture: Floats, magnitudes: Floats) -> Floats:
    """Scale each source's bins by how loud it is in one channel, against all of them."""
    weights = shares(magnitudes**2) ** 2
    here, anywhere = (np.einsum("ntf,tf->nf", weights, each**2) for each in (channel, mixture))
    scaled: Floats = magnitudes * np.sqrt(here / (anywhere + np.float32(1e-20)))[:, None]
    return scaled


RECIPE = Recipe(fit, adapt=fit, apply=fit)
