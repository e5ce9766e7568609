"""From a recording to its stems: survey it, settle the settings, separate segment by segment."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.dsp.channels import Channels, Moments
from bsscli.dsp.segments import Reader, even_size
from bsscli.dsp.stft import Stft
from bsscli.inputs.magnitudes import MagnitudeFile
from bsscli.inputs.recording import Recording, checked_blocks, heard_channels, read_example
from bsscli.inputs.saved_model import SavedModel
from bsscli.pipelines import planning
from bsscli.pipelines.stem_stream import StemStream, outputs_at
from bsscli.pipelines.tracker import Step, Tracker
from bsscli.recipes.segment import shielded
from bsscli.recipes.task import Separated, Stems, Task
from bsscli.settings.declaration import Values
from bsscli.settings.methods import METHODS, Needs
from bsscli.settings.request import Request
from bsscli.spatial.changes import SHORTEST_SCENE, first_change

OVERLAP_SECONDS = 0.2


class Separation(StemStream):
    def __init__(self, recording: Recording, request: Request, journal: Journal) -> None:
        self.recording, self.journal, self.rate = recording, journal, recording.rate
        self.saved = SavedModel.read(request.given["model"]) if "model" in request.given else None
        self.heard = heard_channels(recording, request.given.get("ref_mic"))
        planning.check_recording(recording, self.saved)
        spatial = self.saved and METHODS[self.saved.method].needs is not Needs.ONE
        moments = Moments.of(checked_blocks(recording))
        self.channels = Channels(moments, self.saved.kept if self.saved and spatial else None)
        for remark in self.channels.remarks(recording.numbers):
            journal.notice(remark)
        self.length = moments.length
        self.plan = planning.plan(request, self.rate, self.channels, self.saved, journal)
        self.settings = settings = self.plan.settings
        self.examples = tuple(read_example(path, self.rate) for path in settings.example)
        self._weights = MagnitudeFile(settings.weights) if settings.weights else None
        if self._weights:
            self._weights.check_shape(Stft(self.plan.window, self.plan.hop), 1, self.length)
        self.outputs = outputs_at(self.heard, settings.sources, self.plan.residual)
        self.keeps_order = bool(self.examples or self.saved)
        self.overlap = round(OVERLAP_SECONDS * self.rate)
        self.tracker = Tracker(settings, self.rate, len(self.channels.kept), self.saved)
        self.quality = self.tracker.quality

    def preset(self) -> Values:
        return self.plan.preset()

    def summary(self) -> Values:
        return {"method": self.settings.method, "quality": self.quality.estimate}

    def model(self) -> bytes:
        """After the last block: what the last segment taught."""
        if not self.tracker.learnt:
            raise BssError("there is no model to save, as nothing can be learnt from silence.")
        sizes = self.rate, self.plan.window, self.plan.hop, len(self.recording.numbers)
        outputs = self.tracker.order[self.order()].tolist()
        return SavedModel(
            self.settings.method, *sizes, self.channels.kept, outputs, self.tracker.learnt
        ).encoded()

    def pieces(self) -> Iterator[tuple[int, Floats]]:
        reader = Reader(self.recording.blocks())
        while (start := reader.position) < self.length:
            size, moves_next = self._next_size(reader)
            last = start + size + self.overlap >= self.length
            if start or not last:
                self.journal.begin_part(start / self.rate, self.length / self.rate)
            audio = reader.peek(size + self.overlap)
            yield start, self._separate(audio, start, last)
            if moves_next and not last:
                time = self.recording.start + (start + size) / self.rate
                self.journal.notice(
                    f"sources or microphones moved at {time:.1f} s; following them."
                )
                self.tracker.restart()
            reader.drop(audio.shape[1] if last else size)
        if verdict := self.quality.verdict():
            self.journal.notice(verdict)

    def _next_size(self, reader: Reader) -> tuple[int, bool]:
        """The length of the next segment, and whether it ends where something moves."""
        size = even_size(self.length - reader.position, self.plan.segment)
        if not self.plan.follows or len(self.channels.kept) < 2:
            return size, False
        ahead = self.channels.independent(reader.peek(size + round(SHORTEST_SCENE * self.rate)))
        change = first_change(self.tracker.anchors.audio(), ahead, self.rate, self.sources)
        return (size, False) if change is None else (change, True)

    def _run(self, start: int, step: Step, audio: Floats, known: int) -> Separated[Any]:
        random = np.random.default_rng([self.settings.seed, start] if start else self.settings.seed)
        stft = Stft(self.plan.window, self.plan.hop)
        shared = self.rate, stft, self.settings, self.journal, random, self.examples
        task = Task(audio, *shared)
        weights_at = partial(self._weights_at, start, known) if self._weights else None
        return shielded(step, task, weights_at)

    def _weights_at(self, start: int, known: int, samples: Indices) -> Floats:
        """The anchors, which come first, all have weight 1."""
        assert self._weights is not None
        frames = np.rint((start + np.maximum(samples - known, 0)) / self.plan.hop).astype(np.intp)
        frames = np.minimum(frames, self._weights.frames - 1)
        stretch = self._weights.read(frames[0], frames[-1] - frames[0] + 1)
        weights: Floats = stretch[0, frames - frames[0]]
        weights[samples < known] = 1
        return weights

    def _separate(self, audio: Floats, start: int, last: bool) -> Floats:
        own = self.channels.independent(audio)
        if not own.any():
            return self._images(lambda _: np.zeros((self.sources, own.shape[1]), np.float32), audio)
        run, render = partial(self._run, start), partial(self._images, audio=audio)
        return self.tracker.separate(run, own, render, not start, last)

    def _images(self, stems: Stems, audio: Floats) -> Floats:
        """The stems in the channels that were asked for, summing to the audio."""
        images = np.zeros(
            (self.sources + self.residual, len(self.heard), audio.shape[1]), np.float32
        )
        expansion = self.channels.expansion[self.heard].astype(np.float32)
        for channel in np.flatnonzero(expansion.any(axis=0)):
            heard = stems(int(channel))
            for row in np.flatnonzero(expansion[:, channel]):
                images[: self.sources, row] += expansion[row, channel] * heard
        rest = audio[self.heard] - images.sum(axis=0)
        if self.residual:
            images[-1] = rest
        else:
            images += rest / np.float32(self.sources)
        return images
