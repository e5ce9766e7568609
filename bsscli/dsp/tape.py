"""Any span of a stream, as long as the spans move forwards."""

from collections.abc import Iterator
from itertools import chain, repeat

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.segments import Reader

BLOCK = 1 << 16
REWIND = 128  # samples by which a span may start before the last one did


class Tape:
    """There is silence before the (channel, sample) blocks, and after them."""

    def __init__(self, blocks: Iterator[Floats], lead: int = BLOCK) -> None:
        first = next(blocks)
        self.silence = np.zeros((len(first), max(lead, BLOCK)), first.dtype)
        self._reader = Reader(chain([self.silence, first], blocks, repeat(self.silence)))
        self._reader.position = -self.silence.shape[1]

    def read(self, start: int, stop: int) -> Floats:
        while (behind := start - REWIND - self._reader.position) > 0:
            self._reader.drop(self._reader.peek(min(behind, BLOCK)).shape[1])
        return self._reader.peek(stop - self._reader.position)[:, start - self._reader.position :]
