"""Run phase recovery methods by name, one after another."""

from collections.abc import Callable

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.phase.auto import auto
from bsscli.phase.consistency import griffin_lim, le_roux, misi
from bsscli.phase.problem import Problem
from bsscli.phase.unwrapping import anisotropic_wiener, pu_iter, unwrap
from bsscli.phase.wiener import consistent_wiener, wiener

METHODS: dict[str, Callable[[Problem, Spectrogram | None], Spectrogram]] = {
    method.__name__.replace("_", "-"): method
    for method in (
        auto,
        wiener,
        consistent_wiener,
        anisotropic_wiener,
        pu_iter,
        misi,
        griffin_lim,
        le_roux,
        unwrap,
    )
}


def run_chain(problem: Problem, start: Spectrogram | None = None) -> Spectrogram:
    for name in problem.settings.phase:
        start = METHODS[name](problem, start)
    assert start is not None
    return start


def recover(problem: Problem) -> Floats:
    """Stems (source, channel, sample) that sum to the mixture."""
    return problem.resynthesise(problem.mixing(run_chain(problem)))
