"""The short-time Fourier transform, framed as librosa does: periodic Hann, centred, zero-padded."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.sizes import fast_size
from bsscli.base.threads import in_parallel

BLOCK_VALUES = 1 << 18  # frames are transformed in blocks that stay in the processor's cache
SEGMENT_HOPS = 128  # a thread resynthesises this much audio at a time


@dataclass(frozen=True)
class Stft:
    """Window and hop in samples; the hop is at most half the window. Leading axes are kept."""

    window: int
    hop: int

    @property
    def bins(self) -> int:
        return self.window // 2 + 1

    @cached_property
    def taper(self) -> Floats:
        return (np.sin(np.pi * np.arange(self.window) / self.window) ** 2).astype(np.float32)

    def librosa_frames(self, length: int) -> int:
        return (length - self.window % 2) // self.hop + 1

    def frames(self, length: int) -> int:
        """librosa's count, plus one where a long hop would leave the end under a window's skirt.

        The inverse would divide those samples by almost zero.
        """
        tail = (length - self.window % 2) % self.hop
        return self.librosa_frames(length) + (tail > self.window // 4)

    def forward(self, audio: Floats, out: Spectrogram | None = None) -> Spectrogram:
        """(..., sample) to (..., bin, frame). `out` has one leading axis."""
        length = audio.shape[-1]
        frames = self.frames(length)
        rows = audio.reshape(-1, length)
        spectrogram = np.empty((len(rows), self.bins, frames), np.complex64) if out is None else out
        # NumPy stays in single precision only when it scales, so scale and undo it in the taper.
        taper = self.taper * np.float32(self.window)
        blocks = list(product(range(len(rows)), self._blocks(0, frames)))

        def transform(start: int, stop: int) -> None:
            for row, block in blocks[start:stop]:
                pieces = sliding_window_view(self._span(rows[row], block), self.window)[:: self.hop]
                spectra: Any = spectrogram[row, :, block].T  # the stubs know only double precision
                np.fft.rfft(pieces * taper, norm="forward", out=spectra)

        in_parallel(transform, len(blocks), spectrogram.size)
        return spectrogram.reshape(*audio.shape[:-1], self.bins, frames)

    def by_frame(self, audio: Floats) -> Spectrogram:
        """(..., sample) to (..., frame, bin), for methods that work along frequency."""
        out = np.empty((*audio.shape[:-1], self.frames(audio.shape[-1]), self.bins), np.complex64)
        self.forward(audio, out.reshape(-1, *out.shape[-2:]).swapaxes(1, 2))
        return out

    def from_frames(self, spectrogram: Spectrogram, length: int) -> Floats:
        return self.inverse(spectrogram.swapaxes(-1, -2), length)

    def inverse(self, spectrogram: Spectrogram, length: int) -> Floats:
        """(..., bin, frame) to (..., sample): the least-squares signal of the given length.

        Bins missing at the top are zero.
        """
        frames = spectrogram.shape[-1]
        rows = spectrogram.reshape(-1, *spectrogram.shape[-2:])
        overlap = -(-self.window // self.hop)
        audio = np.empty((len(rows), frames + overlap, self.hop), np.float32)
        segments = list(product(range(len(rows)), range(0, frames + overlap, SEGMENT_HOPS)))
        coverage = _coverage(self, frames)

        def transform(start: int, stop: int) -> None:
            for row, first in segments[start:stop]:
                # Each segment redoes the few frames that reach into it, so threads share nothing.
                earliest, kept = max(first - overlap + 1, 0), slice(first, first + SEGMENT_HOPS)
                total = np.zeros((SEGMENT_HOPS + 2 * overlap, self.hop), np.float32)
                for block in self._blocks(earliest, min(kept.stop, frames)):
                    pieces: Any = np.empty((block.stop - block.start, self.window), np.float32)
                    np.fft.irfft(rows[row, :, block].T, self.window, out=pieces)
                    pieces *= self.taper
                    _overlap_add(pieces, total[block.start - earliest :])
                out = audio[row, kept]
                np.divide(total[first - earliest :][: len(out)], coverage[kept], out=out)

        in_parallel(transform, len(segments), rows.size)
        centred = audio.reshape(*spectrogram.shape[:-2], -1)[..., self.window // 2 :]
        return centred[..., :length]

    def _blocks(self, start: int, stop: int) -> list[slice]:
        size = max(8, BLOCK_VALUES // self.window // 8 * 8)
        return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]

    def _span(self, signal: Floats, block: slice) -> Floats:
        """The samples under a block of frames, with zeros beyond the signal's ends."""
        start = block.start * self.hop - self.window // 2
        span = np.zeros((block.stop - block.start - 1) * self.hop + self.window, np.float32)
        inside = signal[max(start, 0) : start + len(span)]
        span[max(-start, 0) :][: len(inside)] = inside
        return span


def _overlap_add(pieces: Floats, total: Floats) -> None:
    """Add (frame, window) pieces into audio laid out as rows of one hop."""
    hop = total.shape[1]
    for shift, start in enumerate(range(0, pieces.shape[1], hop)):
        part = pieces[:, start : start + hop]
        total[shift : shift + len(part), : part.shape[1]] += part


@lru_cache(2)  # iterative methods ask for the same again and again
def _coverage(stft: Stft, frames: int) -> Floats:
    """The sum of the squared windows, as rows of one hop."""
    total = np.zeros((frames - (-stft.window // stft.hop), stft.hop), np.float32)
    _overlap_add(np.broadcast_to(stft.taper**2, (frames, stft.window)), total)
    return np.maximum(total, np.finfo(np.float32).eps)


def stft_near(window: float) -> Stft:
    """The nearest window that transforms quickly, with a hop of a quarter."""
    window = fast_size(window)
    return Stft(window, window // 4)
