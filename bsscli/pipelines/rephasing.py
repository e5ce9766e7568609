"""From a mixture and estimates of its sources to stems, piece by piece."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.errors import BssError, SettingsError, naming
from bsscli.base.journal import Journal
from bsscli.dsp.levels import power_level
from bsscli.dsp.rates import length_at, resampled_blocks
from bsscli.dsp.segments import crossfaded, overlapping
from bsscli.dsp.stft import stft_near
from bsscli.inputs.magnitudes import Magnitudes
from bsscli.inputs.recording import Recording, heard_channels, measured_length
from bsscli.inputs.resampled import at_rate
from bsscli.phase.chain import recover
from bsscli.phase.conventions import Convention
from bsscli.phase.estimates import Findings, survey_magnitudes, survey_waveforms
from bsscli.phase.lifting import completed
from bsscli.phase.problem import Problem
from bsscli.pipelines.framing import fitting_convention, with_convention
from bsscli.pipelines.stem_stream import StemStream, outputs_at
from bsscli.settings.common import MOST_SOURCES
from bsscli.settings.declaration import Values
from bsscli.settings.phase_settings import WINDOW, RefineSettings, idle_refine_options
from bsscli.settings.preset_files import recorded
from bsscli.settings.request import frame_sizes

Estimate = Recording | Magnitudes

PIECE_VALUES = 8_000_000  # of the spectrograms of all sources and channels
OVERLAP_WINDOWS, LEAST_WINDOWS = 6, 40
SURVEYED_FRAMES = 300
MOST_GROWTH = np.float32(4)  # of a magnitude, from the last frame given to one beyond it
LIFTING_WINDOW = 0.023  # seconds


class Piece(NamedTuple):
    start: int
    mixture: Floats
    waveforms: list[Floats | None]  # None for an estimate that is only magnitudes


def _check_waveform(estimate: Recording, mix: Recording, length: int) -> None:
    with naming(estimate.name):
        if estimate.rate != mix.rate:
            raise BssError(f"expected {mix.rate} Hz like the mix, found {estimate.rate} Hz.")
        if (count := len(estimate.numbers)) not in (1, len(mix.numbers)):
            raise BssError(f"expected {len(mix.numbers)} channel(s) like the mix, found {count}.")
        if (found := measured_length(estimate)) != length:
            raise BssError(f"expected {length} samples like the mix, found {found}.")


class Rephasing(StemStream):
    """Works in the frames and at the rate of the arrays, if any of the estimates are such."""

    def __init__(
        self,
        recording: Recording,
        estimates: Sequence[Estimate],
        settings: RefineSettings,
        journal: Journal,
    ) -> None:
        if not 0 < len(estimates) <= MOST_SOURCES:
            raise SettingsError(f"expected 1 to {MOST_SOURCES} estimates, not {len(estimates)}.")
        self.recording, self.journal = recording, journal
        self.heard = heard_channels(recording, settings.ref_mic)
        self.length = length = measured_length(recording)
        self.arrays = [each for each in estimates if isinstance(each, Magnitudes)]
        for estimate in estimates:
            if not isinstance(estimate, Magnitudes):
                _check_waveform(estimate, recording, length)
        self.convention = self._convention(settings)
        self.settings, rate = with_convention(settings, self.convention), self.convention.rate
        self.stft, self.mix = self.convention.stft, at_rate(recording, length, rate)
        self.estimates = [
            each if isinstance(each, Magnitudes) else at_rate(each, length, rate)
            for each in estimates
        ]
        self.overlap = OVERLAP_WINDOWS * self.stft.window
        self.mix_length = length_at(length, recording.rate, rate)
        self.findings = self._survey()
        missing = self.findings.incomplete or len(estimates) == 1
        residual = {"yes": True, "no": False}.get(settings.residual, missing)
        self.outputs = outputs_at(self.heard, len(estimates), residual)
        if (self.findings.gains != 1).any():
            gains = ", ".join(f"{gain:.3g}" for gain in self.findings.gains)
            journal.notice(f"scaled the estimates by {gains} to match the mix.")
        if self.residual and settings.residual == "auto":
            journal.notice("the estimates do not cover the mix; the rest goes to the residual.")

    def preset(self) -> Values:
        idle = idle_refine_options(self.settings.phase, bool(self.arrays))
        return recorded(self.settings, frozenset(idle))

    def _convention(self, settings: RefineSettings) -> Convention:
        if self.arrays:
            shared = self.recording, self.length, self.heard, settings, self.journal
            return fitting_convention(self.arrays, *shared)
        rate = self.recording.rate
        return Convention.librosa(rate, *frame_sizes(settings.window or WINDOW, settings.hop, rate))

    def _sizes(self, length: int) -> tuple[int, int, int, int]:
        """How `overlapping` is to cut a stream."""
        width = (len(self.estimates) + 1) * len(self.recording.numbers)
        longest = PIECE_VALUES // (width * self.stft.bins) * self.stft.hop
        return length, max(longest, LEAST_WINDOWS * self.stft.window), self.overlap, self.stft.hop

    def _input_pieces(self) -> Iterator[Piece]:
        sizes = self._sizes(self.mix_length)
        streams = [
            None if isinstance(source, Magnitudes) else overlapping(source.blocks(), *sizes)
            for source in self.estimates
        ]
        for start, mixture in overlapping(self.mix.blocks(), *sizes):
            yield Piece(start, mixture, [next(stream)[1] if stream else None for stream in streams])

    def _reference(self, mixture: Floats, channels: int) -> Floats:
        """What an estimate describes. A mono one is of --ref-mic, or else of the channels' mean."""
        heard = mixture[self.heard]
        return heard if channels > 1 else heard.mean(axis=0, keepdims=True)

    def _own(self, values: Floats) -> Floats:
        return values[self.heard] if len(values) > 1 else values

    def _frames_of(self, array: Magnitudes, piece: Piece) -> Floats:
        """A frame beyond the array's ends has the share of the mixture that the nearest has."""
        first = piece.start // self.stft.hop - self.stft.added
        count = self.stft.frames(piece.mixture.shape[1])
        values = self.convention.magnitudes(self._own(array.read(first, count)))
        nearest = np.clip(np.arange(count), -first, array.frames - 1 - first)
        if len(beyond := np.flatnonzero(nearest != np.arange(count))):
            mixture = abs(self.stft.by_frame(self._reference(piece.mixture, array.channels)))
            ratios = mixture[:, beyond] / (mixture[:, nearest[beyond]] + np.float32(1e-30))
            values[:, beyond] *= np.minimum(ratios, MOST_GROWTH)
        return values

    def _magnitudes(self, piece: Piece) -> Floats:
        """(source, channel, frame, bin). A mono estimate acts on each channel as a mask would."""
        sources = []
        for estimate, waveform in zip(self.estimates, piece.waveforms, strict=True):
            if isinstance(estimate, Magnitudes):
                sources.append(self._frames_of(estimate, piece))
            elif waveform is not None:
                sources.append(abs(self.stft.by_frame(self._own(waveform))))
        if any(len(source) < len(self.heard) for source in sources):
            each, mean = (
                abs(self.stft.by_frame(self._reference(piece.mixture, n))) for n in (2, 1)
            )
            floor = np.float32(0.1) * each.max(axis=0) + np.float32(1e-30)
            spread: Floats = np.divide(each, np.maximum(mean, floor))
            sources = [source * spread if len(source) == 1 else source for source in sources]
        return np.array(sources)

    def _waveforms(self, piece: Piece) -> Floats:
        """The mixture and then each estimate, in as many channels as all of them have."""
        own = [self._own(waveform) for waveform in piece.waveforms if waveform is not None]
        channels = min(map(len, own))
        own = [each if channels > 1 else each.mean(axis=0, keepdims=True) for each in own]
        return np.array([self._reference(piece.mixture, channels), *own])

    def _survey(self) -> Findings:
        if not self.arrays:
            flat = (
                self._waveforms(piece).reshape(len(self.estimates) + 1, -1)
                for piece in self._input_pieces()
            )
            products = np.sum(
                [np.einsum("it,jt->ij", x, x, dtype=np.float64) for x in flat], axis=0
            )
            if findings := survey_waveforms(products):
                return findings
        step = max(self.stft.frames(self.mix_length) * len(self.heard) // SURVEYED_FRAMES, 1)
        samples = []
        for piece in self._input_pieces():
            both = np.vstack(
                [abs(self.stft.by_frame(piece.mixture[self.heard]))[None], self._magnitudes(piece)]
            )
            # Frames at a piece's edges see zeros that the estimates did not.
            edge = min(self.stft.window // self.stft.hop, (both.shape[2] - 1) // 2)
            samples.append(
                both[:, :, edge : both.shape[2] - edge : step].reshape(len(both), -1).copy()
            )
        sample = np.concatenate(samples, axis=1)
        return survey_magnitudes(sample[0], sample[1:], each="auto" in self.settings.phase)

    def _problem(self, piece: Piece, level: np.float32) -> Problem:
        audio = piece.mixture[self.heard] / np.float32(level)
        gains = (self.findings.gains / level).astype(np.float32)[:, None, None]
        estimates: Spectrogram | None = None
        if self.findings.own_phase:
            waveforms = self._waveforms(piece)
            own = waveforms[1:] * gains
            if self.residual:
                own = np.vstack([own, waveforms[:1] / np.float32(level) - own.sum(axis=0)])
            estimates = self.stft.by_frame(np.broadcast_to(own, (len(own), *audio.shape)))
            magnitudes = abs(estimates)
        else:
            magnitudes = self._magnitudes(piece) * gains[..., None]
            if self.residual:
                rest = abs(self.stft.by_frame(audio)) ** 2 - (magnitudes**2).sum(axis=0)
                magnitudes = np.vstack([magnitudes, np.sqrt(np.maximum(rest, 0))[None]])
        settings = self.settings
        shared = self.mix.rate, self.stft, settings, settings.iterations, self.journal
        return Problem(audio, magnitudes, *shared, estimates)

    def _recovered(self) -> Iterator[tuple[int, Floats]]:
        for piece in self._input_pieces():
            audio = piece.mixture[self.heard]
            self.journal.begin_piece(piece.start, audio.shape[1], self.mix_length, self.mix.rate)
            if level := power_level(audio):
                yield piece.start, recover(self._problem(piece, level)) * level
            else:
                yield piece.start, np.zeros((len(self.outputs), *audio.shape), np.float32)

    def _at_own_rate(self) -> Iterator[tuple[int, Floats]]:
        rate, sizes = self.recording.rate, self._sizes(self.length)
        blocks = crossfaded(self._recovered(), self.mix_length, self.overlap)
        flat = (block.reshape(-1, block.shape[-1]) for block in blocks)
        pieces = overlapping(resampled_blocks(flat, self.mix.rate, rate, self.length), *sizes)
        stft, top = stft_near(LIFTING_WINDOW * rate), min(self.mix.rate / rate, 1)
        mixtures = overlapping(self.recording.blocks(), *sizes)
        for (start, stems), (_, mixture) in zip(pieces, mixtures, strict=True):
            stems = stems.reshape(len(self.outputs), len(self.heard), -1)
            yield start, completed(stems, mixture[self.heard], stft, top)

    def pieces(self) -> Iterator[tuple[int, Floats]]:
        return self._recovered() if self.mix is self.recording else self._at_own_rate()
