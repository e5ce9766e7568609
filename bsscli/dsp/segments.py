"""Work through a long recording in pieces, and join the results without a seam."""

from collections.abc import Iterable, Iterator

import numpy as np

from bsscli.base.arrays import Floats


class Reader:
    """Looks ahead in a stream of (..., sample) blocks, holding only what it has not dropped."""

    def __init__(self, blocks: Iterable[Floats]) -> None:
        self._blocks = iter(blocks)
        self._held = next(self._blocks)
        self.position = 0

    def peek(self, count: int) -> Floats:
        """The next `count` samples, or all that are left."""
        parts, held = [self._held], self._held.shape[-1]
        while held < count and (block := next(self._blocks, None)) is not None:
            parts.append(block)
            held += block.shape[-1]
        if parts[1:]:
            self._held = np.concatenate(parts, axis=-1)
        return self._held[..., :count]

    def drop(self, count: int) -> None:
        self._held = self._held[..., count:]
        self.position += count


def even_size(remaining: int, longest: int) -> int:
    """The size of the next piece, such that the last will not be a short one."""
    return -(-remaining // -(-remaining // longest))


def overlapping(
    blocks: Iterable[Floats], length: int, longest: int, overlap: int, grid: int = 1
) -> Iterator[tuple[int, Floats]]:
    """Pieces and their starts, which are multiples of `grid`."""
    reader = Reader(blocks)
    while length - reader.position > longest + overlap:
        size = -(-even_size(length - reader.position, longest) // grid) * grid
        if reader.position + size + overlap >= length:
            break
        yield reader.position, reader.peek(size + overlap)
        reader.drop(size)
    yield reader.position, reader.peek(length - reader.position)


def crossfaded(pieces: Iterable[tuple[int, Floats]], length: int, overlap: int) -> Iterator[Floats]:
    """Blocks from pieces that each share `overlap` samples with the next. Alters the pieces."""
    fade = (np.sin(np.linspace(0, np.pi / 2, overlap)) ** 2).astype(np.float32)
    tail = None
    for start, piece in pieces:
        if tail is not None:
            # In this form, samples on which both pieces agree stay exactly as they are.
            piece[..., :overlap] = tail + fade * (piece[..., :overlap] - tail)
        last = start + piece.shape[-1] >= length
        tail = piece[..., piece.shape[-1] - overlap :].copy()
        yield piece if last else piece[..., : piece.shape[-1] - overlap]
        del piece  # before the next one is made
