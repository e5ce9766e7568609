"""Keep sources in their stems from segment to segment, where no survey could say who is who.

Each segment gets as little work as what came before allows.
"""

from typing import Any

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.inputs.saved_model import SavedModel
from bsscli.kernels.assignment import best_columns
from bsscli.pipelines.anchors import Anchors, signatures
from bsscli.recipes.segment import Segment, Separator
from bsscli.recipes.task import Separated, Stems
from bsscli.settings.methods import METHODS, Needs
from bsscli.spatial.overlaps import Overlaps

SIGNATURE_SECONDS = 15
ADAPTING_SECONDS = 25  # between updates of the filters, where segments are shorter than that
WORSE_DB = 3


class Tracker:
    def __init__(self, separator: Separator, channels: int, saved: SavedModel | None) -> None:
        settings, self.rate = separator.pattern.settings, separator.pattern.rate
        self.separator, self.channels, self.saved = separator, channels, saved
        self.order: Indices = np.array(saved.order) if saved else np.arange(settings.sources)
        self.anchors = Anchors(settings.sources, channels, self.rate)
        self.model: Any = None
        self._coasts = METHODS[settings.method].needs is Needs.ONE_PER_SOURCE and not saved
        self._keeps = bool(settings.save_model)
        # Otherwise a method's outputs come in any order, and must be told apart.
        self._named = bool(saved) or len(settings.example) >= max(settings.sources - 1, 1)
        self._signatures: Doubles | None = None
        self._fresh: Overlaps | None = None  # of the last fit that started from nothing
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

    def _with_anchors(self, audio: Floats, start: int, earlier: Any, alone: bool) -> Separated[Any]:
        known = (anchors := self.anchors.audio()).shape[1]
        segment = Segment(
            np.concatenate([anchors, audio], axis=1) if known else audio, start, known
        )
        if self.saved:
            separated = self.separator.apply(segment, self.saved.model)
        elif earlier:
            separated = self.separator.adapt(segment, earlier)
        else:
            separated = self.separator.fit(segment)
        if not (self._named or alone):
            self.order = self._link(separated.stems, known)
        return Separated(lambda channel: separated.stems(channel)[:, known:], separated.model)

    def _from_filters(self, audio: Floats, start: int) -> Separated[Any] | None:
        """The cheap way, unless the filters do worse than when new, or face a new source."""
        fresh = self._fresh
        # A poor fit is tried again, but ever more rarely.
        if fresh is None or (fresh.poor and self._segments.bit_count() == 1):
            return None
        self._coasted += audio.shape[1]
        if self._coasted < ADAPTING_SECONDS * self.rate:
            stems = self.separator.apply(Segment(audio, start), self.model).stems
            separated = Separated(stems, lambda: self.model)
        else:
            separated, self._coasted = self._with_anchors(audio, start, self.model, False), 0
        found = Overlaps.of(separated.stems(0), self.rate)
        if found.complete == fresh.complete:
            return None if found.estimate() < fresh.estimate() - WORSE_DB else separated
        # Filters that knew all the sources would only get worse while one is silent.
        return None if found.complete else Separated(separated.stems, lambda: self.model)

    def separate(self, audio: Floats, start: int, last: bool) -> Stems:
        if not (separated := self._from_filters(audio, start)):
            earlier = None if self._coasts else self.model
            separated = self._with_anchors(audio, start, earlier, last and not start)
            if self._coasts and not last:
                self._fresh, self._coasted = Overlaps.of(separated.stems(0), self.rate), 0
        self._segments += 1
        stems, order = separated.stems, self.order
        if not (last or self._named):
            self.anchors.renew(audio, stems(0)[order])
        if self._keeps or not last:
            self.model = separated.model() or self.model
        return lambda channel: stems(channel)[order]
