"""The passage that a report can play: the same in every track, and of bounded size."""

import io
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import soundfile

from bsscli.base.arrays import Floats
from bsscli.base.threads import each_in_parallel
from bsscli.dsp.rates import resampled

ALL_SAMPLES = 12_000_000  # of all tracks and channels; it bounds the page and the time to encode
MOST_CHANNELS = 2
SPEECH_RATE = 16000
MUSIC_RATE = 32000
PEAK = 0.9


class Passage(NamedTuple):
    start: int
    size: int

    def cut(self, blocks: Iterable[Floats]) -> Floats:
        parts, position, stop = [], 0, self.start + self.size
        for block in blocks:
            wanted = slice(max(self.start - position, 0), stop - position)
            parts.append(block[:MOST_CHANNELS, wanted].copy())
            if (position := position + block.shape[1]) >= stop:
                break
        return np.concatenate(parts, axis=1)


def playing_rate(rate: int) -> int:
    return SPEECH_RATE if rate <= SPEECH_RATE else MUSIC_RATE


def liveliest(pictures: list[Floats], length: int, rate: int, channels: int) -> Passage:
    """As much as fits, from where most tracks sound. `pictures` are their spectrograms in dB."""
    per_second = len(pictures) * min(channels, MOST_CHANNELS) * playing_rate(rate)
    size = min(ALL_SAMPLES * rate // per_second, length)
    columns = pictures[0].shape[1]
    window, scores = np.ones(max(columns * size // length, 1)), []
    for decibels in pictures:
        amplitudes = np.sqrt((10 ** (decibels.astype(float) / 10)).sum(axis=0))
        sums = np.convolve(amplitudes, window, "valid")
        scores.append(np.sqrt(sums / sums.max()))  # a little of each beats a lot of one
    return Passage(
        min(int(np.sum(scores, axis=0).argmax()) * length // columns, length - size), size
    )


def as_mp3(clips: list[Floats], rate: int) -> list[bytes]:
    """All at one gain, so that their levels can be compared."""
    peak = max(float(abs(clip).max()) for clip in clips) or 1

    def encoded(clip: Floats) -> bytes:
        audio = resampled(clip / peak * PEAK, rate, playing_rate(rate))
        soundfile.write(file := io.BytesIO(), audio.T, playing_rate(rate), format="MP3")
        return file.getvalue()

    return each_in_parallel(encoded, clips)
