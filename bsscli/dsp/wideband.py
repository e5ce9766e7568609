"""Work on speech below 8 kHz, where nearly all of it lies, and extend the result upwards."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.threads import each_in_parallel
from bsscli.dsp.rates import resampled
from bsscli.dsp.smoothing import block_means, interpolated, running_mean

SPEECH_RATE = 16000
BLOCK_SECONDS = 0.008


def speech_rate(rate: int) -> int:
    return min(rate, SPEECH_RATE)


def narrowed(audio: Floats, rate: int) -> Floats:
    return audio if rate <= SPEECH_RATE else resampled(audio, rate, SPEECH_RATE)


def at_full_rate(stems: Floats, narrow: Floats, whole: Floats, rate: int) -> Floats:
    """Stems of `narrow`, which is one channel `whole` narrowed, as stems of that channel.

    From moment to moment, each takes as much of the upper band as it has of the treble below.
    """
    if rate <= SPEECH_RATE:
        return stems
    parts = np.vstack([stems, narrow - stems.sum(axis=0)])
    size = round(BLOCK_SECONDS * SPEECH_RATE)
    treble = running_mean(block_means(np.diff(parts, 4, append=parts[:, -4:]) ** 2, size), 1)
    shares = treble / (treble.sum(axis=0) + np.float32(1e-20))
    wide = resampled(parts, SPEECH_RATE, rate, len(whole))
    upper, step = whole - wide.sum(axis=0), size * rate / SPEECH_RATE

    def extend(row: int) -> None:
        wide[row] += upper * interpolated(shares[row], step, step / 2, len(whole))

    each_in_parallel(extend, range(len(stems)))
    return wide[:-1]
