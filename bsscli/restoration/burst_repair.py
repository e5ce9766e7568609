"""Remove from one channel its tones, and then the bins that a low-rank model cannot explain."""

import numpy as np
from scipy import ndimage

from bsscli.base.arrays import Doubles, Flags, Floats, Spectrogram
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.dsp.medians import running_median
from bsscli.dsp.stft import Stft
from bsscli.restoration import beeps
from bsscli.restoration.bursts import find_bursts
from bsscli.restoration.marked_bins import Marks, box_of, find_marks
from bsscli.restoration.models import LAWS, LowRankModel
from bsscli.restoration.region import Region
from bsscli.settings.kinds import Span
from bsscli.settings.repair_settings import InpaintSettings
from bsscli.settings.request import frame_sizes
from bsscli.spectral.nmf import factorise

WINDOW = Span(32, "ms")
PIECE_SECONDS = 24
LONGEST_LABEL_SECONDS = 10
CONTEXT_SECONDS = 1  # that a label needs on each side
STEADY_SECONDS = 0.6
START_CEILING = np.float32(4)
START_ITERATIONS = 15
SPREAD_RATIO = np.float32(2.5)  # damage spreads to neighbours this far above the model


class Inpaint:
    noun = "burst"

    def __init__(
        self, settings: InpaintSettings, rate: int, marked: list[Region] | None, journal: Journal
    ) -> None:
        self.settings, self.rate, self.journal = settings, rate, journal
        self.stft = Stft(*frame_sizes(settings.window or WINDOW, settings.hop, rate))
        self.bin_hz = rate / self.stft.window
        # A burst that crosses a seam must be seen whole from both sides.
        seconds = beeps.LONGEST_SECONDS
        if marked:
            seconds = max(region.stop - region.start for region in marked) / rate
            if seconds > LONGEST_LABEL_SECONDS:
                raise BssError(
                    f"a label spans {seconds:.1f} s, and inpaint mends at most "
                    f"{LONGEST_LABEL_SECONDS} s at a stretch. Mark each burst by itself."
                )
            seconds += CONTEXT_SECONDS
        self.margin = round(seconds * rate) + 2 * self.stft.window
        self.piece = max(PIECE_SECONDS * rate, 2 * self.margin)

    def _model(self, magnitudes: Floats, marks: Marks | None) -> Floats:
        """Started from clipped magnitudes, so that no component sets out to be the damage."""
        settings, start = self.settings, None
        if law := LAWS.get(settings.method):
            # Frames that overlap would add little to a median.
            step, frames = max(self.stft.window // self.stft.hop // 2, 1), len(magnitudes)
            span = STEADY_SECONDS * self.rate / (step * self.stft.hop)
            steady = np.repeat(running_median(magnitudes[::step], span, 0), step, axis=0)[:frames]
            clipped = np.minimum(magnitudes, START_CEILING * steady)
            if marks:
                np.minimum(clipped, marks.typical, out=clipped, where=marks.suspect)
            random = np.random.default_rng(settings.seed)
            start = factorise(
                clipped**law.model_power, settings.components, START_ITERATIONS, random
            )
        weights = None
        if marks and settings.method == "weighted-nmf":
            weights = (~marks.suspect).astype(np.float32)
        model = LowRankModel(settings.method, magnitudes, start, weights)
        self.journal.follow(settings.method, model.iterate(), settings.iterations)
        estimate = model.estimate() + np.float32(1e-10)
        # Lévy's model follows the valleys, and the others differ a little too.
        usual: Floats = estimate * np.median(magnitudes[::7] / estimate[::7])
        if marks:  # any model may learn a burst that lasts
            np.minimum(usual, marks.ceiling, out=usual, where=marks.suspect)
        return usual

    def _regions(self, damaged: Flags, length: int) -> list[Region]:
        half, hop = self.stft.window // 2, self.stft.hop
        return [
            Region(
                max(frames.start * hop - half, 0),
                min((frames.stop - 1) * hop + half + 1, length),
                (bins.start * self.bin_hz, (bins.stop - 1) * self.bin_hz),
            )
            for frames, bins in ndimage.find_objects(ndimage.label(damaged)[0])
        ]

    def _noise(
        self,
        values: Spectrogram,
        shares: Floats,
        damaged: Flags,
        regions: list[Region],
        length: int,
    ) -> Doubles:
        """The Wiener estimate of the damage, from the model's share of each magnitude."""
        noise, inside = np.zeros_like(values), np.zeros(length)
        noise[damaged] = values[damaged] * (1 - shares[damaged] ** 2)
        for region in regions:
            inside[max(region.start, 0) : max(region.stop, 0)] = 1
        return inside * self.stft.from_frames(noise, length)

    def _unmarked(self, signal: Doubles) -> tuple[Doubles, list[Region]]:
        rest, tones = signal, list[beeps.Beep]()
        if self.settings.tones:
            rest, tones = beeps.without_unmarked(signal, self.rate)
        values = self.stft.by_frame(rest.astype(np.float32))
        magnitudes, overlap = abs(values), self.stft.window // self.stft.hop
        model = self._model(magnitudes, None)
        window, hop, found = self.stft.window, self.stft.hop, [tone.region for tone in tones]
        known = [
            (tone.amplitude * window / 4, (region.stop - region.start) // hop + overlap)
            for tone, region in zip(tones, found, strict=True)
        ]
        damaged = find_bursts(
            magnitudes, model, self.bin_hz, overlap, self.settings.threshold, known
        )
        if not damaged.any():
            return signal - rest, found
        damaged &= magnitudes > SPREAD_RATIO * model
        regions = self._regions(damaged, len(signal))
        noise = self._noise(values, model / (magnitudes + 1e-20), damaged, regions, len(signal))
        return signal - rest + noise, found + regions

    def _marked(self, signal: Doubles, labels: list[Region]) -> tuple[Doubles, list[Region]]:
        rest, tones = signal, [list[beeps.Beep]() for _ in labels]
        if self.settings.tones:
            rest, tones = beeps.without_marked(signal, self.rate, labels)
        values = self.stft.by_frame(rest.astype(np.float32))
        marks = find_marks(magnitudes := abs(values), self.stft, self.rate, labels, tones)
        removed, damaged = signal - rest, marks.suspect
        if damaged.any():
            model = self._model(magnitudes, marks)
            levels = np.maximum(magnitudes, marks.noise + np.float32(1e-20))
            damaged = damaged & ((levels > SPREAD_RATIO * model) | (marks.noise > model))
            removed += self._noise(values, model / levels, damaged, labels, len(signal))
        return removed, [
            label
            for label, found in zip(labels, tones, strict=True)
            if found or damaged[box_of(label, self.stft, self.rate)].any()
        ]

    def __call__(
        self, signal: Doubles, marked: list[Region] | None
    ) -> tuple[Doubles, list[Region]]:
        return self._unmarked(signal) if marked is None else self._marked(signal, marked)
