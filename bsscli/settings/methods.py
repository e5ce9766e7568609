"""The methods on offer. What each needs decides its recipe; see `recipes/book.py`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any


class Needs(Enum):
    """How many independent channels a method must have."""

    ONE_PER_SOURCE = auto()
    TWO = auto()
    ONE = auto()


@dataclass(frozen=True)
class Method:
    summary: str
    needs: Needs
    options: tuple[str, ...]  # the settings that it uses, of those that not every method does
    window_ms: int = 256
    defaults: Mapping[str, Any] = field(default_factory=dict)  # where not the declared ones
    weight: int = 1  # its memory for each source, in spectrograms against the others'
    plain_defaults: Mapping[str, Any] = field(default_factory=dict)  # further ones, for --plain

    def options_with_model(self) -> set[str]:
        """Saved filters are applied as they are. Saved dictionaries must still be fitted."""
        if self.needs is Needs.ONE:
            return set(self.options) - {"example", "grouping", "save_model"}
        return {"model", "post_filter"}

    def suits(self, channels: int, sources: int) -> bool:
        least = {Needs.ONE_PER_SOURCE: max(sources, 2), Needs.TWO: 2, Needs.ONE: 1}
        return channels >= least[self.needs]


_SOLVER = ("iterations", "tolerance")
_REFINED = ("refine", "rounds", "windows", "follow")
_SAVED = ("model", "save_model")
_LINEAR = (*_SOLVER, *_REFINED, *_SAVED, "robust_start", "align", "starts", "post_filter")
_LOW_RANK = ("domain", "bands", "components")
_SKETCHED = (*_SAVED, "iterations", "components", "grouping", "example")
_PHASE = ("phase", "phase_iterations", "momentum", "kappa", "gamma", "onset_phase")
_MAGNITUDES = (*_SKETCHED, *_PHASE, "guide", "weights")
_FROM_RANDOM = {"iterations": 200, "phase": ("wiener",)}

METHODS = {
    "ilrma": Method(
        "independent low-rank matrix analysis",
        Needs.ONE_PER_SOURCE,
        (*_LINEAR, *_LOW_RANK, "beta", "warm_start"),
        defaults={"components": 2},
    ),
    "t-ilrma": Method(
        "ILRMA with Student's t sources",
        Needs.ONE_PER_SOURCE,
        (*_LINEAR, *_LOW_RANK, "dof"),
        defaults={"bands": None, "components": 2},
    ),
    "auxiva": Method("independent vector analysis", Needs.ONE_PER_SOURCE, (*_LINEAR, "beta")),
    "fdica": Method("independent component analysis of each bin", Needs.ONE_PER_SOURCE, _LINEAR),
    "cacgmm": Method(
        "spatial clustering",
        Needs.TWO,
        (*_SOLVER, *_REFINED),
        window_ms=128,
        defaults={"iterations": 20},
    ),
    "fastmnmf": Method(
        "multichannel NMF with jointly diagonalised covariances",
        Needs.TWO,
        (*_SOLVER, *_REFINED, "robust_start", "components"),
        window_ms=128,
        defaults={"components": 16, "iterations": 50},
    ),
    "nmf": Method(
        "nonnegative matrix factorisation",
        Needs.ONE,
        (*_MAGNITUDES, "divergence"),
        window_ms=93,
        defaults={"iterations": 10},
        plain_defaults=_FROM_RANDOM,
    ),
    "levy-nmf": Method(
        "NMF with Lévy sources",
        Needs.ONE,
        (*_MAGNITUDES, "update"),
        window_ms=93,
        defaults={"iterations": 10},
        plain_defaults=_FROM_RANDOM,
    ),
    "cauchy-nmf": Method(
        "NMF with Cauchy sources",
        Needs.ONE,
        _MAGNITUDES,
        window_ms=93,
        defaults={"iterations": 10},
        plain_defaults=_FROM_RANDOM,
    ),
    "cnmf": Method(
        "complex NMF",
        Needs.ONE,
        (*_SKETCHED, "sparsity", "consistency"),
        window_ms=93,
        defaults={"iterations": 30},
        weight=4,
    ),
    "cnmf-phi": Method(
        "complex NMF under phase constraints",
        Needs.ONE,
        (*_SKETCHED, "sparsity", "consistency", "unwrapping", "repetition"),
        window_ms=93,
        defaults={"iterations": 30, "unwrapping": 0.1, "repetition": 0.1},
        weight=4,
    ),
    "hrnmf": Method(
        "high-resolution NMF",
        Needs.ONE,
        (*_SKETCHED, "order"),
        window_ms=93,
        defaults={"iterations": 8},
    ),
    "complex-isnmf": Method(
        "Itakura-Saito NMF with a phase model",
        Needs.ONE,
        (*_SKETCHED, "kappa", "tau"),
        window_ms=93,
        defaults={"iterations": 20, "kappa": 0.5},
    ),
}
METHOD_OPTIONS = frozenset(option for method in METHODS.values() for option in method.options)
# These steer the stages that bss puts around a method, which --plain leaves out.
STAGE_OPTIONS = "robust_start", "align", "starts", *_REFINED, "post_filter", "grouping", "guide"


def first_suitable(channels: int, sources: int, informed: bool) -> str:
    """What `auto` stands for: the first entry that suits the recording, and any examples."""
    able = (name for name, entry in METHODS.items() if not informed or "example" in entry.options)
    return next(name for name in able if METHODS[name].suits(channels, sources))
