"""A stream at another sample rate."""

from collections.abc import Iterable, Iterator

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.tape import BLOCK, Tape


def length_at(length: int, rate: int, new_rate: int) -> int:
    """Rounded up, as librosa and torchaudio do."""
    return -(-length * new_rate // rate)


def resampled(blocks: Iterable[Floats], rate: int, new_rate: int, length: int) -> Iterator[Floats]:
    """(channel, sample) blocks of `length` samples in all, through librosa's default filter."""
    import soxr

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
