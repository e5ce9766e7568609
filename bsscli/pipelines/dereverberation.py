"""A recording without its late echo, for any pipeline to read in place of the original."""

import tempfile
import weakref
from collections.abc import Iterator
from itertools import count

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError
from bsscli.dsp.segments import crossfaded, overlapping
from bsscli.inputs.recording import BLOCK, Recording, measured_length
from bsscli.spatial.late_echo import CONVERSATION_RANK, dereverberate

PIECE_VALUES = 16_000_000  # samples of all channels
SHORTEST_PIECE, LONGEST_PIECE = 10, 120  # seconds
OVERLAP_SECONDS = 2  # covers the start of a piece, where the filter has no past yet


def piece_size(recording: Recording) -> int:
    """As long as memory allows, since a filter learns better from more."""
    seconds = PIECE_VALUES / (len(recording.numbers) * recording.rate)
    return round(min(max(seconds, SHORTEST_PIECE), LONGEST_PIECE) * recording.rate)


class Dereverberated:
    """A `Recording` of the same length, level and channels. Each piece has its own filter.

    The work is done at the first reading, and kept in a temporary file for the next.
    """

    def __init__(self, recording: Recording, rank: int = CONVERSATION_RANK) -> None:
        self.original, self.rank = recording, rank
        self.name, self.rate, self.start = recording.name, recording.rate, recording.start
        self.numbers = recording.numbers
        self._spool: Spool | None = None

    def _computed(self) -> Iterator[Floats]:
        length, overlap = measured_length(self.original), OVERLAP_SECONDS * self.rate
        pieces = overlapping(self.original.blocks(), length, piece_size(self), overlap)
        dry = ((start, dereverberate(piece, self.rate, self.rank)) for start, piece in pieces)
        return crossfaded(dry, length, overlap)

    def blocks(self) -> Iterator[Floats]:
        self._spool = self._spool or Spool(self._computed(), len(self.numbers))
        return self._spool.blocks()


class Spool:
    """Audio in a nameless temporary file, which several readers may go through at once."""

    def __init__(self, blocks: Iterator[Floats], channels: int) -> None:
        self._file, self._channels = tempfile.TemporaryFile(), channels  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        try:
            for block in blocks:
                self._file.write(block.T.tobytes())
            self._file.flush()
        except OSError as error:
            raise BssError(
                f"cannot keep the dereverberated audio in {tempfile.gettempdir()}: "
                f"{error.strerror}. Set TMPDIR to a folder with more room."
            ) from None

    def blocks(self) -> Iterator[Floats]:
        for position in count(0, size := 4 * self._channels * BLOCK):
            self._file.seek(position)
            if not (data := self._file.read(size)):
                return
            yield np.frombuffer(data, np.float32).reshape(-1, self._channels).T.copy()
