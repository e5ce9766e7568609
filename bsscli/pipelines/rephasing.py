"""From a mixture and estimates of its sources to stems, piece by piece."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.errors import BssError, naming
from bsscli.base.journal import Journal
from bsscli.dsp.levels import power_level
from bsscli.dsp.segments import overlapping
from bsscli.dsp.stft import Stft
from bsscli.inputs.magnitudes import MagnitudeFile
from bsscli.inputs.recording import FileRecording, heard_channels, measured_length
from bsscli.phase.chain import recover
from bsscli.phase.estimates import Findings, survey_magnitudes, survey_waveforms
from bsscli.phase.problem import Problem
from bsscli.pipelines.stem_stream import StemStream, outputs_at
from bsscli.settings.declaration import Values
from bsscli.settings.kinds import Span
from bsscli.settings.phase_settings import WINDOW, RefineSettings, idle_phase_options
from bsscli.settings.preset_files import recorded
from bsscli.settings.request import frame_sizes

Estimate = FileRecording | MagnitudeFile

PIECE_VALUES = 8_000_000  # of the spectrograms of all sources and channels
OVERLAP_WINDOWS, LEAST_WINDOWS = 6, 40
SURVEYED_FRAMES = 300


class Piece(NamedTuple):
    start: int
    mixture: Floats
    waveforms: list[Floats | None]  # None for an estimate that is only magnitudes


class Refinement(StemStream):
    def __init__(
        self,
        recording: FileRecording,
        estimates: list[Estimate],
        settings: RefineSettings,
        journal: Journal,
    ) -> None:
        self.recording, self.estimates, self.journal = recording, estimates, journal
        self.heard = heard_channels(recording, settings.ref_mic)
        self.stft = Stft(*frame_sizes(settings.window or WINDOW, settings.hop, recording.rate))
        self.settings = replace(settings, window=Span(self.stft.window), hop=Span(self.stft.hop))
        self.length, self.overlap = measured_length(recording), OVERLAP_WINDOWS * self.stft.window
        for estimate in estimates:
            self._check(estimate)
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
        return recorded(self.settings, frozenset(idle_phase_options(self.settings.phase)))

    def _check(self, estimate: Estimate) -> None:
        channels = len(self.recording.numbers)
        if isinstance(estimate, MagnitudeFile):
            estimate.check_shape(self.stft, channels, self.length)
            return
        name, count = estimate.files[0].name, len(estimate.numbers)
        if estimate.rate != self.recording.rate:
            raise BssError(
                f"{name}: expected {self.recording.rate} Hz like the mix, found {estimate.rate} Hz."
            )
        if count not in (1, channels):
            raise BssError(f"{name}: expected {channels} channel(s) like the mix, found {count}.")
        with naming(name):
            length = measured_length(estimate)
        if length != self.length:
            raise BssError(f"{name}: expected {self.length} samples like the mix, found {length}.")

    def _input_pieces(self) -> Iterator[Piece]:
        width = (len(self.estimates) + 1) * len(self.recording.numbers)
        longest = PIECE_VALUES // (width * self.stft.bins) * self.stft.hop
        sizes = (
            self.length,
            max(longest, LEAST_WINDOWS * self.stft.window),
            self.overlap,
            self.stft.hop,
        )
        streams = [
            overlapping(source.blocks(), *sizes) if isinstance(source, FileRecording) else None
            for source in self.estimates
        ]
        for start, mixture in overlapping(self.recording.blocks(), *sizes):
            yield Piece(start, mixture, [next(stream)[1] if stream else None for stream in streams])

    def _reference(self, mixture: Floats, channels: int) -> Floats:
        """What an estimate describes. A mono one is of --ref-mic, or else of the channels' mean."""
        heard = mixture[self.heard]
        return heard if channels > 1 else heard.mean(axis=0, keepdims=True)

    def _own(self, values: Floats) -> Floats:
        return values[self.heard] if len(values) > 1 else values

    def _magnitudes(self, piece: Piece) -> Floats:
        """(source, channel, frame, bin). A mono estimate acts on each channel as a mask would."""
        frames, sources = self.stft.frames(piece.mixture.shape[1]), []
        for estimate, waveform in zip(self.estimates, piece.waveforms, strict=True):
            if isinstance(estimate, MagnitudeFile):
                sources.append(self._own(estimate.read(piece.start // self.stft.hop, frames)))
            elif waveform is not None:
                sources.append(abs(self.stft.by_frame(self._own(waveform))))
        if any(len(source) < len(self.heard) for source in sources):
            each, mean = (
                abs(self.stft.by_frame(self._reference(piece.mixture, n))) for n in (2, 1)
            )
            spread = each / np.maximum(mean, np.float32(0.1) * each.max(axis=0) + np.float32(1e-30))
            sources = [source * spread if len(source) == 1 else source for source in sources]
        return np.array(sources)

    def _waveforms(self, piece: Piece) -> Floats:
        """The mixture and then each estimate, in as many channels as all of them have."""
        own = [self._own(waveform) for waveform in piece.waveforms if waveform is not None]
        channels = min(map(len, own))
        own = [each if channels > 1 else each.mean(axis=0, keepdims=True) for each in own]
        return np.array([self._reference(piece.mixture, channels), *own])

    def _survey(self) -> Findings:
        if all(isinstance(estimate, FileRecording) for estimate in self.estimates):
            flat = (
                self._waveforms(piece).reshape(len(self.estimates) + 1, -1)
                for piece in self._input_pieces()
            )
            products = np.sum(
                [np.einsum("it,jt->ij", x, x, dtype=np.float64) for x in flat], axis=0
            )
            if findings := survey_waveforms(products):
                return findings
        step, samples = (
            max(self.stft.frames(self.length) * len(self.heard) // SURVEYED_FRAMES, 1),
            [],
        )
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
        shared = self.recording.rate, self.stft, settings, settings.iterations, self.journal
        return Problem(audio, magnitudes, *shared, estimates)

    def pieces(self) -> Iterator[tuple[int, Floats]]:
        rate = self.recording.rate
        for piece in self._input_pieces():
            audio = piece.mixture[self.heard]
            if audio.shape[1] < self.length:
                self.journal.begin_part(piece.start / rate, self.length / rate)
            if level := power_level(audio):
                stems = recover(self._problem(piece, level)) * np.float32(level)
            else:
                stems = np.zeros((self.sources + self.residual, *audio.shape), np.float32)
            yield piece.start, stems + (audio - stems.sum(axis=0)) / np.float32(len(stems))
