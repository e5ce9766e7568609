"""The named chunks of WAV, RF64, W64, AIFF and CAF files.

libsndfile trims a size that is wrong without saying so, and soundfile gives no access to chunks.
"""

import re
from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple

from bsscli.inputs.formats.extent import Damaged, Extent

MOST_CHUNKS = 10_000
_NAME = re.compile(rb"[A-Za-z_(][ -~]{3}")
_W64_SUFFIX = bytes.fromhex("f3acd3118cd100c04f8edb8a")  # of the GUID, after the name


class Dialect(NamedTuple):
    first: int  # where the chunks begin
    header: Struct  # name, the rest of a GUID, size
    alignment: int
    audio: tuple[bytes, ...]
    counted: int = 0  # bytes of the header that the size includes

    def packed(self, name: bytes, body: bytes) -> bytes:
        header = self.header.pack(name, _W64_SUFFIX, len(body) + self.counted)
        return header + body + bytes(-len(body) % self.alignment)


RIFF = Dialect(12, Struct("<4s0sI"), 2, (b"data",))
RIFX = RIFF._replace(header=Struct(">4s0sI"))
IFF = RIFX._replace(audio=(b"SSND", b"BODY"))
W64 = Dialect(40, Struct("<4s12sQ"), 8, (b"data",), 24)
CAF = Dialect(8, Struct(">4s0sQ"), 1, (b"data",))
_DIALECTS = dict.fromkeys((b"RIFF", b"RF64", b"BW64"), RIFF)
_DIALECTS |= {b"RIFX": RIFX, b"FORM": IFF, b"riff": W64, b"caff": CAF}


class Chunk(NamedTuple):
    name: bytes
    start: int  # of its body
    size: int  # as declared


def dialect_of(file: Extent) -> Dialect | None:
    head = file.at(0, 12)
    video = head[8:] == b"AVI "
    return None if video else _DIALECTS.get(head[:4])


def _chunk_at(file: Extent, dialect: Dialect, position: int) -> Chunk | None:
    header = file.at(position, dialect.header.size)
    if len(header) < dialect.header.size or not _NAME.match(header):
        return None
    name, _, size = dialect.header.unpack(header)
    return Chunk(name, position + len(header), max(size - dialect.counted, 0))


def chunks_from(
    file: Extent, dialect: Dialect, position: int, padding: int = 0, most: int = MOST_CHUNKS
) -> Iterator[Chunk]:
    """Until what follows is no chunk. The last may run past the end of the file."""
    for _ in range(most):
        # Some writers leave out the padding.
        found = [c for p in (padding, 0) if (c := _chunk_at(file, dialect, position + p))]
        if not found:
            return
        chunk = next((c for c in found if c.start + c.size <= file.size), found[0])
        yield chunk
        position, padding = chunk.start + chunk.size, -chunk.size % dialect.alignment


def up_to_audio(file: Extent, dialect: Dialect) -> list[Chunk]:
    """The audio's chunk is the last."""
    found: list[Chunk] = []
    for chunk in chunks_from(file, dialect, dialect.first):
        found.append(chunk)
        if chunk.name in dialect.audio:
            return found
    # A wrong size has led astray. Decoders search on, too.
    found = [chunk for chunk in found if chunk.start + chunk.size <= file.size]
    position = found[-1].start if found else dialect.first
    distance = file.at(position, 1 << 20).find(dialect.audio[0])
    if distance < 0 or not (audio := _chunk_at(file, dialect, position + distance)):
        raise Damaged("it ends before any audio")
    return [*found, audio]
