"""What a method is given, and what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.journal import Journal
from bsscli.dsp.stft import Stft
from bsscli.settings.methods import METHODS
from bsscli.settings.separate_settings import SeparateSettings
from bsscli.spatial.activity import TurnGuide
from bsscli.spatial.persons import Cast

# From a channel's index to the sources as that channel heard them, (source, sample).
Stems = Callable[[int], Floats]

STAGE_TOLERANCE = 1e-3  # of the stages around the main solver, per bin and source


@dataclass(frozen=True)
class Task:
    audio: Floats  # independent channels, scaled to unit power, with silences cut out
    rate: int
    stft: Stft
    settings: SeparateSettings
    journal: Journal
    random: np.random.Generator
    examples: tuple[Floats, ...] = ()
    weights: Floats | None = None  # (frame, bin)
    cast: Cast | None = None  # from the survey, if everyone is heard alone at some time
    guide: TurnGuide | None = None  # what that says of this segment
    guide_stems: Callable[[], Floats] = lambda: np.empty((0, 0), np.float32)  # at channel 0
    stretch: float = 1  # of every window, where several lengths are tried
    noisy: bool = False
    denoise: bool = False  # there is a residual to take the noise

    @property
    def sources(self) -> int:
        return self.settings.sources

    @property
    def components(self) -> int:
        """For a method that has no way to choose their number."""
        return self.settings.components or int(METHODS[self.settings.method].defaults["components"])

    @property
    def bin_hz(self) -> float:
        return self.rate / self.stft.window

    def least_drop(self, tolerance: float = STAGE_TOLERANCE) -> float:
        """A tolerance in the units of a cost that is summed over bins and sources."""
        return tolerance * self.stft.bins * self.sources

    def uses(self, option: str) -> bool:
        return option in METHODS[self.settings.method].options

    def solve(self, costs: Iterable[float]) -> None:
        """Run the main solver."""
        settings = self.settings
        least_drop = self.least_drop(settings.tolerance)
        self.journal.follow(settings.method, costs, settings.iterations, least_drop)


class Separated[Model](NamedTuple):  # a model is what a recipe learns: filters, or timbres
    stems: Stems
    model: Callable[[], Model]  # worked out only if it is wanted


class Recipe[Model](NamedTuple):
    fit: Callable[[Task], Separated[Model]]  # from nothing
    adapt: Callable[[Task, Model], Separated[Model]]  # from what suited the segment before
    apply: Callable[[Task, Model], Separated[Model]]  # as the model is
