"""Where a method of the NMF family starts: from a sketch, or at random beside known spectra."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.journal import run_unlogged
from bsscli.dsp.levels import normalised
from bsscli.dsp.spectra import shares
from bsscli.recipes.sketching import magnitudes_of
from bsscli.recipes.task import Task
from bsscli.spectral.laws import KL, Law
from bsscli.spectral.nmf import Factors, descend, factorise, random_factors
from bsscli.spectral.parts import Parts
from bsscli.spectral.sketches.dictionaries import as_dictionary, single_frames
from bsscli.spectral.sketches.melodies import FEATURES
from bsscli.spectral.timbres import Knowledge, Timbres

PILOT_ITERATIONS, SKETCH_ITERATIONS = 12, 3
SETTLING_ITERATIONS = 10
RANDOM_ITERATIONS = 100  # for a start that knows nothing
LEAST_SHARE = 1e-4  # of a factor's peak. A model of variances cannot recover from much less.


def _in_units_of(law: Law, factors: Factors) -> Factors:
    """From factors of magnitudes."""
    return Factors(*(np.maximum(part**law.model_power, 1e-10) for part in factors))


def from_sketch(task: Task, law: Law, mixture: Floats, sketch: Floats, rank: int) -> Parts:
    """Each source's factors, fitted to its share of the mixture."""
    fitted = []
    for share in shares(sketch):
        own = share * mixture
        factors = factorise(
            own,
            rank,
            SKETCH_ITERATIONS,
            task.random,
            task.weights,
            pilot_iterations=PILOT_ITERATIONS,
        )
        if law != KL:
            factors = _in_units_of(law, factors)
            run_unlogged(
                descend(law.safe(), law.data(own), factors, task.weights), SETTLING_ITERATIONS
            )
        fitted.append(factors)
    return Parts.of(fitted)


def _random(task: Task, law: Law, magnitudes: Floats, rank: int) -> Factors:
    return random_factors(magnitudes.shape, rank, law.level(magnitudes), task.random)


def held_spectra(task: Task, law: Law, known: Knowledge | None, rank: int) -> list[Floats]:
    """Those of each known source, from a model or else by the method's own fit to its example."""
    if known and known.timbres:
        kept = known.timbres.dictionaries[: len(task.examples) or None]
        return [single_frames(each, task.stft.bins) ** law.model_power for each in kept]
    held = []
    for example in task.examples:
        alone = magnitudes_of(normalised(example), task.stft)
        factors = _random(task, law, alone, rank)
        run_unlogged(descend(law.safe(), law.data(alone), factors), RANDOM_ITERATIONS)
        held.append(factors.spectra)
    return held


def at_random(task: Task, law: Law, mixture: Floats, held: list[Floats], rank: int) -> Parts:
    ranks = [len(spectra) for spectra in held] + [rank] * (task.sources - len(held))
    start = Parts(_random(task, law, mixture, sum(ranks)), ranks, len(held))
    for group, spectra in zip(start.groups, held, strict=False):
        sizes = spectra.mean(axis=1, keepdims=True) + np.float32(1e-30)
        start.whole.spectra[group] = np.maximum(spectra / sizes, 1e-10)
    return start


def settled(task: Task, law: Law, mixture: Floats, start: Parts) -> Parts:
    """A complex model starts from KL-NMF, in the units of its own `law`."""
    run_unlogged(descend(KL, KL.data(mixture), start.whole, fixed=start.held), RANDOM_ITERATIONS)
    activations, spectra = start.whole
    np.maximum(activations, LEAST_SHARE * activations.max(axis=0), out=activations)
    np.maximum(spectra, LEAST_SHARE * spectra.max(axis=1, keepdims=True), out=spectra)
    return start._replace(whole=_in_units_of(law, start.whole))


def as_knowledge(law: Law, fitted: Parts) -> Knowledge:
    """Every source's spectra, in the form that --save-model keeps."""
    most = max(fitted.ranks)
    dictionaries = []
    for activations, spectra in fitted.sources:
        entries = law.magnitudes(activations.mean(axis=0)[:, None] * spectra)
        dictionaries.append(as_dictionary(np.resize(entries, (most, entries.shape[1]))))
    count = len(dictionaries)
    timbres = Timbres(np.array(dictionaries), np.zeros(count, bool), np.zeros((count, FEATURES)))
    return Knowledge("examples", timbres)
