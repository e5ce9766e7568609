"""A stand-in for a track: one channel below 2 kHz, equally loud at all times and pitches.

So two guides correlate by their phases alone, and neither a loud talker nor a hum can outvote
the faint sound that two microphones share.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import soxr
from numpy.typing import NDArray

from bsscli.base.arrays import Floats
from bsscli.clocks.clock import Clock
from bsscli.clocks.resampling import interpolated
from bsscli.dsp.segments import Reader
from bsscli.dsp.stft import Stft

RATE = 4000
STFT = Stft(256, 128)
BAND = slice(4, 116)  # 60 to 1800 Hz
STEPS = 400  # brings the whitened signal to about a quarter of the range of a byte
PIECE = 1 << 18
STRAIGHT = 3 * RATE  # samples over which a lag bends too little to matter


@dataclass(frozen=True)
class Guide:
    samples: NDArray[np.int8]
    powers: Floats  # of the sound before whitening, for each hop
    duration: float  # of the track, in its own seconds
    clock: Clock

    @staticmethod
    def of(blocks: Iterable[Floats], rate: int) -> Guide:
        length = 0

        def narrowed() -> Iterator[Floats]:
            nonlocal length
            stream = soxr.ResampleStream(rate, RATE, 1, quality="MQ")
            yield np.zeros(STFT.window, np.float32)
            for block in blocks:
                length += block.shape[1]
                yield stream.resample_chunk(_mixed_down(block))
            yield stream.resample_chunk(np.zeros(0, np.float32), last=True)
            yield np.zeros(STFT.window, np.float32)

        reader, pieces = Reader(narrowed()), [np.zeros(0, np.int8)]
        powers = [np.zeros(0, np.float32)]
        while len(piece := reader.peek(PIECE + 2 * STFT.window)) > 2 * STFT.window:
            white, power = _whitened(piece)
            pieces.append(white[STFT.window : -STFT.window])
            powers.append(power[STFT.window // STFT.hop :][: PIECE // STFT.hop])
            reader.drop(PIECE)
        duration = length / rate
        return Guide(
            np.concatenate(pieces), np.concatenate(powers), duration, Clock.steady(duration)
        )

    def on(self, clock: Clock) -> Guide:
        return replace(self, clock=clock)

    def cut(self, start: int, stop: int) -> Floats:
        """Samples of its own, with zeros beyond the ends."""
        out = np.zeros(stop - start, np.float32)
        inside = self.samples[max(start, 0) : max(stop, 0)]
        out[max(-start, 0) :][: len(inside)] = inside
        return out

    def level(self, time: float, width: float) -> float:
        """In dB, around a time on the common clock."""
        own = self.clock.own_times(np.arange(time - width / 2, time + width / 2, STFT.hop / RATE))
        hops = (own[~np.isnan(own)] * (RATE / STFT.hop)).astype(np.intp)
        return float(10 * np.log10(self.powers.take(hops, mode="clip").sum() + 1e-30))

    def along(self, start: float, count: int, pace: float = 1) -> Floats:
        """Its values from a time on the common clock on, `pace` samples of that clock apart."""
        out, tick = np.zeros(count, np.float32), pace / RATE
        for run in self.clock.runs:
            common = run.common
            first, stop = (
                min(max(math.ceil((t - start) / tick), 0), count) for t in common[[0, -1]]
            )
            for at in range(first, stop, STRAIGHT):
                size = min(STRAIGHT, stop - at)
                ends = (
                    np.interp([start + at * tick, start + (at + size - 1) * tick], common, run.own)
                    * RATE
                )
                step = (ends[1] - ends[0]) / max(size - 1, 1)
                out[at : at + size] = interpolated(self._row, ends[0], step, size)[0]
        return out

    def _row(self, start: int, stop: int) -> Floats:
        return self.cut(start, stop)[None]


def _mixed_down(block: Floats) -> Floats:
    """With unequal weights, so that a channel and its inverse do not cancel."""
    mono = block[0] if len(block) == 1 else 0.5 ** np.linspace(0, 1, len(block), dtype="f") @ block
    if not np.isfinite(mono).all():  # whoever uses those samples will say so
        mono = np.nan_to_num(mono, posinf=0, neginf=0)
    return np.ascontiguousarray(mono, np.float32)


def _whitened(audio: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Also the power that each frame had."""
    spectra = STFT.by_frame(audio)
    sizes = abs(spectra[:, BAND])
    # The floor keeps the leakage and rounding noise around a pure tone from counting as sound.
    floor = 1e-4 * sizes.max(axis=1, keepdims=True) + np.float32(1e-20)
    white = np.zeros_like(spectra)
    white[:, BAND] = spectra[:, BAND] * (STEPS / (sizes + floor))
    samples = np.rint(STFT.from_frames(white, len(audio))).clip(-127, 127).astype(np.int8)
    return samples, np.einsum("tf,tf->t", sizes, sizes)
