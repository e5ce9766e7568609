"""Separate segment after segment, each with as little work as what came before allows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.inputs.saved_model import SavedModel
from bsscli.kernels.assignment import best_columns
from bsscli.pipelines.anchors import Anchors, signatures
from bsscli.recipes.book import recipe_for
from bsscli.recipes.quality import Mark, Quality
from bsscli.recipes.task import Separated, Stems, Task
from bsscli.settings.methods import METHODS, Needs
from bsscli.settings.separate_settings import SeparateSettings

# Runs a step of the recipe on audio, of which so many samples are anchors.
Step = Callable[[Task], Separated[Any]]
Run = Callable[[Step, Floats, int], Separated[Any]]

SIGNATURE_SECONDS = 15
ADAPTING_SECONDS = 25  # between updates of the filters, where segments are shorter than that
WORSE_DB = 3


class Tracker:
    def __init__(
        self, settings: SeparateSettings, rate: int, channels: int, saved: SavedModel | None
    ) -> None:
        needs, sources = METHODS[settings.method].needs, settings.sources
        self.rate, self.channels, self.saved = rate, channels, saved.model if saved else None
        self.recipe = recipe_for(settings.method)
        self.order: Indices = np.array(saved.order) if saved else np.arange(sources)
        self.anchors, self.quality = Anchors(sources, channels, rate), Quality(rate, sources, needs)
        self.learnt: Any = None
        self._filters, self._keep = needs is Needs.ONE_PER_SOURCE, bool(settings.save_model)
        # Otherwise a method's outputs come in any order, and must be told apart.
        self._named = bool(saved) or len(settings.example) >= max(sources - 1, 1)
        self._signatures: Doubles | None = None
        self._fresh: Mark | None = None  # of the last fit that started from nothing
        self._segments = self._coasted = 0

    def restart(self) -> None:
        """After a move, what was learnt of the room no longer holds."""
        self.anchors.forget()
        self._fresh, self._segments = None, 0

    def _link(self, stems: Stems, known: int) -> Indices:
        """The output that continues each stem."""
        if known:
            return self.anchors.order(stems(0)[:, :known])
        heard = [stems(c)[:, : SIGNATURE_SECONDS * self.rate] for c in range(min(self.channels, 2))]
        found = signatures(np.stack(heard, axis=1), self.rate)
        order = self.order if self._signatures is None else best_columns(self._signatures @ found.T)
        self._signatures = found[order]
        return order

    def _fit(self, run: Run, audio: Floats, earlier: Any, alone: bool) -> Separated[Any]:
        anchors = self.anchors.audio()
        known = anchors.shape[1]
        step: Step = self.recipe.fit
        if self.saved:
            step = lambda task: self.recipe.apply(task, self.saved)  # noqa: E731
        elif earlier:
            step = lambda task: self.recipe.adapt(task, earlier)  # noqa: E731
        separated = run(step, np.concatenate([anchors, audio], axis=1), known)
        if not (self._named or alone):
            self.order = self._link(separated.stems, known)
        return Separated(lambda channel: separated.stems(channel)[:, known:], separated.model)

    def _stale(self, mark: Mark) -> bool:
        """Whether the filters do clearly worse than when they were new, or face a new source."""
        assert self._fresh is not None
        if mark.complete != self._fresh.complete:
            return mark.complete
        return mark.estimate < self._fresh.estimate - WORSE_DB

    def _from_filters(self, run: Run, audio: Floats) -> tuple[Separated[Any], Mark] | None:
        """The cheap way, unless it fails."""
        # A poor fit is tried again, but ever more rarely.
        if self._fresh is None or (self._fresh.poor and self._segments.bit_count() == 1):
            return None
        self._coasted += audio.shape[1]
        if self._coasted < ADAPTING_SECONDS * self.rate:
            separated = Separated(
                run(lambda task: self.recipe.apply(task, self.learnt), audio, 0).stems, lambda: None
            )
        else:
            separated, self._coasted = self._fit(run, audio, self.learnt, False), 0
        mark = self.quality.mark(separated.stems(0))
        if self._stale(mark):
            return None
        # Filters that knew all the sources would only get worse while one is silent.
        if mark.complete != self._fresh.complete:
            separated = Separated(separated.stems, lambda: None)
        return separated, mark

    def separate(
        self, run: Run, audio: Floats, render: Callable[[Stems], Floats], first: bool, last: bool
    ) -> Floats:
        adapts = self._filters and not self.saved
        if adapts and (outcome := self._from_filters(run, audio)):
            separated, mark = outcome
        else:
            self.learnt = None if adapts else self.learnt
            separated = self._fit(run, audio, self.learnt, first and last)
            mark = self._fresh = self.quality.mark(separated.stems(0))
            self._coasted = 0
        self.quality.add(mark)
        self._segments += 1
        if not (last or self._named):
            self.anchors.renew(audio, separated.stems(0)[self.order])
        images = render(lambda channel: separated.stems(channel)[self.order])
        if self._keep or not last:
            self.learnt = separated.model() or self.learnt
        return images
