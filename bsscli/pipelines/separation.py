"""From a recording to its stems: survey it, settle the settings, separate segment by segment."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.base.threads import in_order
from bsscli.dsp.channels import Channels, Moments
from bsscli.dsp.segments import Reader, even_size, overlapping
from bsscli.dsp.stft import Stft
from bsscli.inputs.magnitudes import MagnitudeFile
from bsscli.inputs.recording import Recording, checked_blocks, heard_channels, read_example
from bsscli.inputs.saved_model import SavedModel
from bsscli.pipelines import planning
from bsscli.pipelines.appraisal import Appraisal
from bsscli.pipelines.choices import most_sources, needs_survey
from bsscli.pipelines.stem_stream import StemStream, outputs_at
from bsscli.pipelines.survey import Survey, survey
from bsscli.pipelines.tracker import Tracker
from bsscli.recipes.segment import Segment, Separator
from bsscli.recipes.task import Stems, Task
from bsscli.settings.declaration import Values
from bsscli.settings.methods import METHODS, Needs
from bsscli.settings.request import Request
from bsscli.spatial.changes import SHORTEST_SCENE, first_change
lazy from bsscli.pipelines.dereverberation import Dereverberated

OVERLAP_SECONDS = 0.2


class Separation(StemStream):
    def __init__(self, recording: Recording, request: Request, journal: Journal) -> None:
        self.recording, self.journal, self.rate = recording, journal, recording.rate
        saved = SavedModel.read(request.given["model"]) if "model" in request.given else None
        heard_channels(recording, request.flags.get("ref_mic"))  # before the audio is read
        planning.check_recording(recording, saved)
        spatial = saved and METHODS[saved.method].needs is not Needs.ONE
        moments = Moments.of(checked_blocks(recording))
        self.channels = Channels(moments, saved.kept if saved and spatial else None)
        for remark in self.channels.remarks(recording.numbers):
            journal.notice(remark)
        request = planning.with_live_reference(request, recording, self.channels, journal)
        self.heard = heard_channels(recording, request.given.get("ref_mic"))
        self._judged = int(self.channels.live[self.heard].argmax())  # the first that sounds
        self.length, self.overlap = moments.length, round(OVERLAP_SECONDS * self.rate)
        self.dry = recording
        if request.given.get("dereverb"):
            self.dry = Dereverberated(recording)
        self.survey = Survey()
        if needs_survey(request):
            asked = request.given.get("sources"), most_sources(request, self.channels)
            self.survey = survey(self.dry, self.channels, *asked)
        self.plan = planning.plan(request, self.rate, self.channels, self.survey, saved, journal)
        self.settings = settings = self.plan.settings
        self.outputs = outputs_at(
            self.heard, settings.sources, self.plan.residual or settings.dereverb
        )
        self.keeps_order, timed = bool(settings.example or saved), settings.turns or settings.report
        self.turns, self.turn_files = [] if timed else None, settings.turns
        self.tracker = Tracker(self._separator(), len(self.channels.kept), saved)
        self._spatial = METHODS[settings.method].needs is not Needs.ONE
        self.appraisal = Appraisal(self.rate, self.sources, self._spatial, timed, self.plan.denoise)

    def _separator(self) -> Separator:
        settings, stft = self.settings, Stft(self.plan.window, self.plan.hop)
        weights = MagnitudeFile(settings.weights) if settings.weights else None
        if weights:
            weights.check_shape(stft, 1, self.length)
        pattern = Task(
            np.empty((0, 0), np.float32),
            self.rate,
            stft,
            settings,
            self.journal,
            np.random.default_rng(settings.seed),
            tuple(read_example(path, self.rate) for path in settings.example),
            cast=self.plan.cast,
            noisy=self.survey.noisy,
            denoise=self.plan.denoise,
        )
        return Separator(pattern, weights)

    def preset(self) -> Values:
        return self.plan.preset()

    def summary(self) -> Values:
        stages = list(self.journal.stages) or None
        return {
            "method": self.settings.method,
            "stages": stages,
            "quality": self.appraisal.estimate,
        }

    def model(self) -> bytes:
        """After the last block: what the last segment taught."""
        if not self.tracker.model:
            cause = "nothing can be learnt from silence"
            if self.plan.cast:
                cause = "in no segment does everyone sound. Raise --segment"
            raise BssError(f"there is no model to save, as {cause}.")
        sizes = self.rate, self.plan.window, self.plan.hop, len(self.recording.numbers)
        outputs = self.tracker.order[self.order()].tolist()
        return SavedModel(
            self.settings.method, *sizes, self.channels.kept, outputs, self.tracker.model
        ).encoded()

    def pieces(self) -> Iterator[tuple[int, Floats]]:
        original = Reader(self.recording.blocks()) if self.settings.dereverb else None
        for start, images in self._by_cast() if self.plan.cast else self._by_tracking():
            last = start + images.shape[2] >= self.length
            size = images.shape[2] if last else images.shape[2] - self.overlap
            judged = slice(self.sources + self.plan.residual)
            self.appraisal.add(images[judged, self._judged, : max(size, 1)], start)
            if original:
                images[-1] += original.peek(images.shape[2])[self.heard] - images.sum(axis=0)
                original.drop(size)
            yield start, images
            del images  # before the next ones are made
        self._conclude()

    def _by_cast(self) -> Iterator[tuple[int, Floats]]:
        """The survey has said who is who, so no segment needs another."""
        assert self.plan.cast
        for time in self.plan.cast.moves if self.settings.follow else ():
            self.journal.notice(
                f"a talker has moved by {self.recording.start + time:.1f} s, and keeps their stem."
            )

        def separate(piece: tuple[int, Floats]) -> tuple[int, Floats, Journal, object]:
            (start, audio), journal = piece, Journal()
            own, separator = self.channels.independent(audio), self.tracker.separator
            if not own.any():
                return start, self._images(None, audio), journal, None
            stems, model = separator.reporting_to(journal).fit(Segment(own, start))
            return start, self._images(stems, audio), journal, self.settings.save_model and model()

        pieces = overlapping(self.dry.blocks(), self.length, self.plan.segment, self.overlap)
        for start, images, journal, model in in_order(separate, pieces, self.plan.at_once):
            self.journal.begin_piece(start, images.shape[2], self.length, self.rate)
            self.journal.take_over(journal)
            self.tracker.model = model or self.tracker.model
            yield start, images
            del images

    def _by_tracking(self) -> Iterator[tuple[int, Floats]]:
        reader = Reader(self.dry.blocks())
        while (start := reader.position) < self.length:
            size, moves_next = self._next_size(reader)
            audio = reader.peek(size + self.overlap)
            last = start + size + self.overlap >= self.length
            self.journal.begin_piece(start, audio.shape[1], self.length, self.rate)
            own = self.channels.independent(audio)
            stems = self.tracker.separate(own, start, last) if own.any() else None
            yield start, self._images(stems, audio)
            del stems  # before the next ones are made
            if moves_next and not last:
                time = self.recording.start + (start + size) / self.rate
                self.journal.notice(
                    f"sources or microphones moved at {time:.1f} s; following them."
                )
                self.tracker.restart()
            reader.drop(audio.shape[1] if last else size)

    def _conclude(self) -> None:
        if self.turns is not None:
            numbers = np.argsort(self.order())
            turns = self.appraisal.turns(self.length)
            self.turns = [turn._replace(source=int(numbers[turn.source])) for turn in turns]
        if self._spatial and (stages := list(self.journal.stages))[1:]:
            self.journal.notice(
                f"ran {', '.join(stages[:-1])} and {stages[-1]}. --plain runs a method alone."
            )
        if verdict := self.appraisal.verdict(self.survey.count):
            self.journal.notice(verdict)

    def _next_size(self, reader: Reader) -> tuple[int, bool]:
        """The length of the next segment, and whether it ends where something moves."""
        size = even_size(self.length - reader.position, self.plan.segment)
        if not self.plan.follows or len(self.channels.kept) < 2:
            return size, False
        ahead = self.channels.independent(reader.peek(size + round(SHORTEST_SCENE * self.rate)))
        change = first_change(self.tracker.anchors.audio(), ahead, self.rate, self.sources)
        return (size, False) if change is None else (change, True)

    def _images(self, stems: Stems | None, audio: Floats) -> Floats:
        """The outputs in the channels asked for, summing to the audio. None is silence."""
        images = np.zeros((len(self.outputs), len(self.heard), audio.shape[1]), np.float32)
        sources = images[: self.sources]
        expansion = self.channels.expansion[self.heard].astype(np.float32)
        if stems:
            for channel in np.flatnonzero(expansion.any(axis=0)):
                heard = stems(int(channel))
                for row in np.flatnonzero(expansion[:, channel]):
                    sources[:, row] += expansion[row, channel] * heard
        rest = audio[self.heard] - sources.sum(axis=0)
        if self.plan.residual:
            images[-1] = rest
        else:  # it is no more than rounding, and any offset
            sources += rest / np.float32(self.sources)
        return images
