"""The ways in which other programs make a magnitude spectrogram."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Indices, Spectrogram
from bsscli.dsp.stft import Stft

# Periodic, as sums of cosines. A symmetric window differs too little to matter.
COSINE_SUMS = {"hann": (0.5, 0.5), "hamming": (0.54, 0.46), "blackman": (0.42, 0.5, 0.08)}
COSINE_SUMS |= {"boxcar": (1,), "sqrt-hann": COSINE_SUMS["hann"]}
LEAST_COVERAGE = 0.02  # of the squared windows' sum, against its peak


@dataclass(frozen=True)
class ForeignStft(Stft):
    """Without padding, frames are added at both ends, so that every sample is well covered."""

    shape: str
    win_length: int  # in the middle of the `window` samples that are transformed
    padding: str  # zeros, reflect or none

    @cached_property
    def taper(self) -> Floats:
        angles = 2 * np.pi * np.arange(self.win_length) / self.win_length + np.pi
        terms = enumerate(COSINE_SUMS[self.shape])
        taper = np.maximum(sum(weight * np.cos(k * angles) for k, weight in terms), 0)
        before, odd = divmod(self.window - self.win_length, 2)
        taper = np.pad(
            np.sqrt(taper) if self.shape == "sqrt-hann" else taper, (before, before + odd)
        )
        return taper.astype(np.float32)

    @property
    def leaves_holes(self) -> bool:
        coverage = np.pad(self.taper**2, (0, -self.window % self.hop)).reshape(-1, self.hop).sum(0)
        return bool(coverage.min() < LEAST_COVERAGE * coverage.max())

    @property
    def added(self) -> int:
        """Frames before the first that the other program has."""
        return -(-(self.window // 2) // self.hop) if self.padding == "none" else 0

    @property
    def _lead(self) -> int:
        """Samples by which the middle of the first frame lies before the first sample."""
        return -(self.window // 2) % self.hop if self.padding == "none" else 0

    def given_frames(self, length: int) -> int:
        """How many the other program has."""
        return self.librosa_frames(length - self.window // 2 * 2 * (self.padding == "none"))

    def shortest(self, given_frames: int) -> int:
        """The least length that has so many."""
        return (given_frames - 1) * self.hop + (
            self.window if self.padding == "none" else self.window % 2
        )

    def starts(self, given: Indices) -> Indices:
        """The first sample under each of the other program's frames."""
        return given * self.hop - self.window // 2 * (self.padding != "none")

    def frames(self, length: int) -> int:
        tail = (length + self._lead - self.window % 2) % self.hop
        return self.librosa_frames(length + self._lead) + (tail > self.win_length // 4)

    def padded(self, signal: Floats, start: int, count: int) -> Floats:
        """A span of a signal that may reach beyond its ends."""
        inside = signal[max(start, 0) : start + count]
        before = min(max(-start, 0), count)
        if self.padding != "reflect" or len(inside) == count or len(signal) < 2:
            return np.pad(inside, (before, count - before - len(inside)))
        last = len(signal) - 1
        return signal[last - abs(np.arange(start, start + count) % (2 * last) - last)]

    def measured(self, spans: Floats) -> Floats:
        """The magnitudes of single (frame, window) spans, at a scale of their own."""
        magnitudes: Floats = np.abs(np.fft.rfft(spans * self.taper, norm="ortho"))
        return magnitudes

    def _span(self, signal: Floats, block: slice) -> Floats:
        start = block.start * self.hop - self.window // 2 - self._lead
        return self.padded(signal, start, (block.stop - block.start - 1) * self.hop + self.window)

    def inverse(self, spectrogram: Spectrogram, length: int) -> Floats:
        return super().inverse(spectrogram, length + self._lead)[..., self._lead :]


class Convention(NamedTuple):
    """Its fields have the names of the settings that state them."""

    rate: int
    window: int
    hop: int
    window_shape: str
    win_length: int
    padding: str
    power: int

    @staticmethod
    def librosa(rate: int, window: int, hop: int) -> Convention:
        return Convention(rate, window, hop, "hann", window, "zeros", 1)

    @property
    def stft(self) -> ForeignStft:
        return ForeignStft(self.window, self.hop, self.window_shape, self.win_length, self.padding)

    def magnitudes(self, values: Floats) -> Floats:
        return np.sqrt(values) if self.power == 2 else values
