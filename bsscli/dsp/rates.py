"""Audio at another sample rate, through the filter that librosa takes by default."""

from collections.abc import Iterable, Iterator

import numpy as np
lazy import soxr

from bsscli.base.arrays import Floats
from bsscli.base.threads import each_in_parallel
from bsscli.dsp.tape import BLOCK, Tape


def length_at(length: int, rate: int, new_rate: int) -> int:
    """Rounded up, as librosa and torchaudio do."""
    return -(-length * new_rate // rate)


def resampled(audio: Floats, rate: int, new_rate: int, length: int | None = None) -> Floats:
    """(channel, sample), cut or padded to any `length` that is given."""
    length = length or length_at(audio.shape[1], rate, new_rate)
    out = np.zeros((len(audio), length), np.float32)

    def resample(row: int) -> None:
        found = soxr.resample(audio[row], rate, new_rate)[:length]
        out[row, : len(found)] = found

    each_in_parallel(resample, range(len(audio)))
    return out


def resampled_blocks(
    blocks: Iterable[Floats], rate: int, new_rate: int, length: int
) -> Iterator[Floats]:
    """(channel, sample) blocks of `length` samples in all."""

    def converted() -> Iterator[Floats]:
        stream = None
        for block in blocks:
            stream = stream or soxr.ResampleStream(rate, new_rate, len(block))
            yield stream.resample_chunk(np.ascontiguousarray(block.T)).T
        if stream:
            yield stream.resample_chunk(np.ascontiguousarray(block.T[:0]), last=True).T

    tape = Tape(converted())
    for start in range(0, length, BLOCK):
        yield tape.read(start, min(start + BLOCK, length))
