"""Run a recipe on one segment, shielded from its level and its silences."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.base.journal import Journal
from bsscli.dsp.levels import power_level, sounding
from bsscli.inputs.magnitudes import MagnitudeFile
from bsscli.recipes.book import recipe_for
from bsscli.recipes.guiding import guided
from bsscli.recipes.task import Separated, Task

FEWEST_WINDOWS = 4


class Segment(NamedTuple):
    audio: Floats  # the independent channels
    start: int  # in the recording, of what follows any anchors
    anchors: int = 0  # samples of earlier audio that come first


@dataclass(frozen=True)
class Separator:
    """The three things that can be done to any segment of one recording."""

    pattern: Task  # what the tasks of all segments share
    weights: MagnitudeFile | None = None

    def reporting_to(self, journal: Journal) -> Separator:
        return replace(self, pattern=replace(self.pattern, journal=journal))

    def fit(self, segment: Segment) -> Separated[Any]:
        fit = recipe_for(self.pattern.settings.method).fit
        return self._shielded(partial(guided, fit) if self.pattern.cast else fit, segment)

    def adapt(self, segment: Segment, model: object) -> Separated[Any]:
        adapt = recipe_for(self.pattern.settings.method).adapt
        return self._shielded(lambda task: adapt(task, model), segment)

    def apply(self, segment: Segment, model: object) -> Separated[Any]:
        apply = recipe_for(self.pattern.settings.method).apply
        return self._shielded(lambda task: apply(task, model), segment)

    def _weights_at(self, segment: Segment, samples: Indices) -> Floats:
        """Anchors all have weight 1."""
        assert self.weights
        places = segment.start + np.maximum(samples - segment.anchors, 0)
        frames = np.rint(places / self.pattern.stft.hop).astype(np.intp)
        frames = np.minimum(frames, self.weights.frames - 1)
        stretch = self.weights.read(frames[0], frames[-1] - frames[0] + 1)
        weights: Floats = stretch[0, frames - frames[0]]
        weights[samples < segment.anchors] = 1
        return weights

    def _shielded(self, step: Callable[[Task], Separated[Any]], segment: Segment) -> Separated[Any]:
        task, length, level = self.pattern, segment.audio.shape[1], power_level(segment.audio)
        audio = segment.audio / level
        kept = sounding(audio, task.rate, FEWEST_WINDOWS * task.stft.window)
        seed = task.settings.seed
        random = np.random.default_rng([seed, segment.start] if segment.start else seed)
        task = replace(task, audio=audio[:, kept], random=random)
        if self.weights:
            centres = np.arange(task.stft.frames(task.audio.shape[1])) * task.stft.hop
            samples = np.arange(length)[kept].take(centres, mode="clip")
            task = replace(task, weights=self._weights_at(segment, samples))
        separated = step(task)

        @lru_cache(maxsize=2)
        def stems(channel: int) -> Floats:
            whole = np.zeros((task.sources, length), np.float32)
            whole[:, kept] = separated.stems(channel) * level
            return whole

        return Separated(stems, separated.model)
