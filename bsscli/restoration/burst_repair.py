"""Remove from one channel the bins that a robust low-rank model cannot explain."""

import numpy as np
from scipy import ndimage

from bsscli.base.arrays import Doubles, Flags, Floats
from bsscli.base.journal import Journal
from bsscli.dsp.medians import running_median
from bsscli.dsp.stft import Stft
from bsscli.restoration.bursts import find_bursts
from bsscli.restoration.models import LAWS, LowRankModel
from bsscli.restoration.region import Region
from bsscli.settings.kinds import Span
from bsscli.settings.repair_settings import InpaintSettings
from bsscli.settings.request import frame_sizes
from bsscli.spectral.nmf import factorise

WINDOW, PIECE_SECONDS, MARGIN_SECONDS = Span(32, "ms"), 12, 1
STEADY_SECONDS, START_CEILING, START_ITERATIONS = 0.6, np.float32(4), 15
SPREAD_RATIO = np.float32(2.5)  # damage spreads to neighbours this far above the model


class Inpaint:
    noun = "burst"

    def __init__(self, settings: InpaintSettings, rate: int, journal: Journal) -> None:
        self.settings, self.rate, self.journal = settings, rate, journal
        self.stft = Stft(*frame_sizes(settings.window or WINDOW, settings.hop, rate))
        self.margin = max(MARGIN_SECONDS * rate, 2 * self.stft.window)
        self.piece, self.bin_hz = (
            max(PIECE_SECONDS * rate, 4 * self.margin),
            rate / self.stft.window,
        )

    def _model(self, magnitudes: Floats, marked: Flags | None) -> Floats:
        """Started from clipped magnitudes, so that no component sets out to be the damage."""
        settings, start = self.settings, None
        if law := LAWS.get(settings.method):
            steady = running_median(magnitudes, STEADY_SECONDS * self.rate / self.stft.hop, 0)
            clipped = np.minimum(magnitudes, START_CEILING * steady) ** law.model_power
            start = factorise(
                clipped, settings.components, START_ITERATIONS, np.random.default_rng(settings.seed)
            )
        weights = None
        if marked is not None and settings.method == "weighted-nmf":
            weights = (~marked).astype(np.float32)
        model = LowRankModel(settings.method, magnitudes, start, weights)
        self.journal.follow(settings.method, model.iterate(), settings.iterations)
        estimate = model.estimate() + np.float32(1e-10)
        # Lévy's model follows the valleys, and the others differ a little too.
        usual: Floats = estimate * np.median(magnitudes[::4] / estimate[::4])
        return usual

    def _marked_bins(self, marked: list[Region], shape: tuple[int, ...]) -> Flags:
        flags, half, hop = np.zeros(shape, np.bool_), self.stft.window // 2, self.stft.hop
        for start, stop, band, _ in marked:
            low, high = (round(hz / self.bin_hz) for hz in band or (0, self.rate))
            flags[
                max((start - half) // hop + 1, 0) : max(-(-(stop + half) // hop), 0),
                max(low - 2, 0) : high + 3,
            ] = True
        return flags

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

    def __call__(
        self, signal: Doubles, marked: list[Region] | None
    ) -> tuple[Doubles, list[Region]]:
        values = self.stft.by_frame(signal.astype(np.float32))
        magnitudes = abs(values)
        flags = None if marked is None else self._marked_bins(marked, magnitudes.shape)
        model = self._model(magnitudes, flags)
        above = magnitudes > SPREAD_RATIO * model
        if flags is None:
            overlap = self.stft.window // self.stft.hop
            flags = find_bursts(magnitudes, model, self.bin_hz, overlap, self.settings.threshold)
        damaged = flags & above
        # The Wiener estimate of the damage, were the model the signal's magnitude.
        values *= damaged * (1 - (model / np.maximum(magnitudes, model)) ** 2)
        regions = self._regions(damaged, len(signal)) if marked is None else marked
        inside = np.zeros(len(signal))
        for region in regions:
            inside[max(region.start, 0) : max(region.stop, 0)] = 1
        return inside * self.stft.from_frames(values, len(signal)), regions
