"""Where a file's audio lies, and whether all of it is there.

Decoders read what they find and stop quietly, so what a file states is compared with its size.
"""

import re
import struct
from dataclasses import dataclass, field
from itertools import pairwise

from bsscli.inputs.formats import chunks
from bsscli.inputs.formats.chunks import Chunk, Dialect
from bsscli.inputs.formats.extent import Damaged, Extent, after_tags, before_tags

# Streaming writers put a size near one of these where they cannot know it yet.
PLACEHOLDERS, NEAR = (0x7F000000, 1 << 31, 1 << 32, 1 << 63, 1 << 64), 1 << 16
WRAP = 1 << 32
MOST_JUNK = 4096  # bytes after the end that are taken for no audio
SECOND_RECORDING = "a second recording follows the first"
_TAG_CHUNKS = b"LIST", b"id3 ", b"ID3 ", b"iXML", b"JUNK"
_OGG_PAGE = struct.Struct("<4sxB8xII4xB")
_OGG_FIRST, _OGG_LAST = 2, 4


@dataclass
class Contents:
    parts: list[Extent]  # each is decoded as a file of its own; all but chained Ogg have one
    raw: Extent | None = None  # the samples, if there are more than the header says
    for_libsndfile: bool = True
    chunks: list[Chunk] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def unexplained(rest: Extent) -> int:
    """How many bytes after the end of the audio are neither tags nor padding."""
    rest = after_tags(before_tags(rest))
    return 0 if rest.is_blank() else rest.size


def too_long(extra: int) -> Damaged:
    return Damaged(f"{extra} bytes follow the end that its header states")


def _check_present(present: int, declared: int) -> None:
    if present + 1 < declared:  # some count the padding, and do not write it
        raise Damaged(f"it holds {present} of {declared} bytes of audio")


def _is_placeholder(size: int, piped: bool) -> bool:
    near = any(abs(size - limit) <= NEAR for limit in PLACEHOLDERS)
    return not size or near or (piped and size >= PLACEHOLDERS[0])


def _following(file: Extent, dialect: Dialect, audio: Chunk) -> tuple[list[Chunk], int]:
    """The chunks after the audio, and the number of unexplained bytes after those."""
    found, end = list[Chunk](), audio.start + audio.size
    for chunk in chunks.chunks_from(file, dialect, end, -audio.size % dialect.alignment):
        if chunk.name in (*dialect.audio, file.at(0, 4)):
            raise Damaged(SECOND_RECORDING)
        if chunk.start + chunk.size > file.size:
            end = file.size if chunk.name in _TAG_CHUNKS else end
            break
        found.append(chunk)
        end = chunk.start + chunk.size
    rest = file.part(end)
    return found, unexplained(rest) if rest.size >= max(dialect.alignment, 2) else 0


def _chunked(file: Extent, dialect: Dialect, piped: bool) -> Contents:
    *before, stated = chunks.up_to_audio(file, dialect)
    if sizes := next((chunk for chunk in before if chunk.name == b"ds64"), None):
        stated = stated._replace(size=int.from_bytes(file.at(sizes.start + 8, 8), "little"))
    present = file.size - stated.start
    preamble = 8 * (stated.name == b"SSND") + 4 * (dialect is chunks.CAF)
    audio = stated._replace(size=stated.size + max(present - stated.size, 0) // WRAP * WRAP)
    after, extra = _following(file, dialect, audio)
    unsized = _is_placeholder(max(stated.size - preamble, 0), piped)
    if unsized and (extra or audio.size > present or not (audio.size > preamble or after)):
        audio, after, extra = audio._replace(size=present), [], 0
    _check_present(present, audio.size)
    if extra > MOST_JUNK:
        raise too_long(extra)
    # libsndfile would play the chunks after the audio of W64 and 8SVX.
    bounded = dialect is chunks.W64 or audio.name == b"BODY"
    contents = Contents([file.part(0, audio.start + audio.size if bounded else None)])
    contents.chunks = [*before, *after]
    if extra:
        contents.remarks.append(f"left out {extra} bytes after the end of its audio.")
    if audio.size > stated.size:
        contents.raw = file.part(audio.start + preamble, audio.start + audio.size)
    # And it takes extensible floats in W64 for integers.
    formats = [file.at(chunk.start, 2) for chunk in before if chunk.name == b"fmt "]
    contents.for_libsndfile = not (dialect is chunks.W64 and b"\xfe\xff" in formats)
    return contents


def _ogg(file: Extent) -> Contents:
    """libsndfile stops after the first of several streams, and reads over missing pages."""
    starts, position, alone = list[int](), 0, True
    expected: dict[int, int] = {}  # the next page of each stream that has not ended
    while len(header := file.at(position, _OGG_PAGE.size)) == _OGG_PAGE.size:
        magic, flags, stream, page, segments = _OGG_PAGE.unpack(header)
        if magic != b"OggS":
            break
        if flags & _OGG_FIRST:
            alone &= not expected
            starts += [position] * (not expected)
        # A recording of a broadcast has the headers, and then joins in at any page.
        elif page != expected.get(stream) and expected.get(stream, 4) > 3:
            raise Damaged("pages are missing")
        expected[stream] = page + 1
        if flags & _OGG_LAST:
            del expected[stream]
        position += len(header) + segments + sum(file.at(position + len(header), segments))
    if expected or position > file.size or not starts:
        raise Damaged("its stream has no end")
    if (extra := unexplained(file.part(position))) > MOST_JUNK:
        raise too_long(extra)
    links = [file.part(*span) for span in pairwise([*starts, position])]
    return Contents(links, for_libsndfile=alone)


def _au(file: Extent, piped: bool) -> Contents:
    order = ">" if file.at(0, 4) == b".snd" else "<"
    start, size = struct.unpack(order + "II", file.at(4, 8).ljust(8))
    if size != WRAP - 1:
        _check_present(file.size - start, 0 if _is_placeholder(size, piped) else size)
        if (extra := unexplained(file.part(start + size))) > MOST_JUNK:
            raise too_long(extra)
    return Contents([file])


def _voc(file: Extent) -> Contents:
    """libsndfile knows only a single block."""
    position, blocks = int.from_bytes(file.at(20, 2), "little"), 0
    # Writers disagree by a few bytes on what a block's size counts.
    while file.size - position > 16 and (header := file.at(position, 4))[0]:
        position += 4 + int.from_bytes(header[1:], "little")
        blocks += header[0] in (1, 2, 9)
    _check_present(file.size, position)
    if (extra := unexplained(file.part(position))) > MOST_JUNK:
        raise too_long(extra)
    return Contents([file], for_libsndfile=blocks == 1)


def _mp4(file: Extent) -> Contents:
    """FFmpeg reads only the first of several that were joined."""
    position, starts = 0, 0
    for _ in range(chunks.MOST_CHUNKS):
        size, name, wide = struct.unpack(">I4sQ", file.at(position, 16).ljust(16, b"\0"))
        if (starts := starts + (name == b"ftyp")) > 1:
            raise Damaged(SECOND_RECORDING)
        if not size:
            break
        position += wide if size == 1 else size
    return Contents([file], for_libsndfile=False)


def stated_samples(file: Extent, format: str) -> int:
    """For the formats whose count libsndfile replaces by what the file's size allows; else 0."""
    if format == "NIST":
        count = re.search(rb"\nsample_count -i (\d{1,18})", file.at(0, 1024))
        return int(count[1]) if count else 0
    places = {"AVR": (26, ">I"), "MPC2K": (30, "<I"), "WVE": (18, ">I")}
    if format not in places:
        return 0
    offset, layout = places[format]
    return int(struct.unpack(layout, file.at(offset, 4).ljust(4))[0])


def contents_of(whole: Extent, piped: bool) -> Contents:
    file = after_tags(whole)
    if dialect := chunks.dialect_of(file):
        return _chunked(file, dialect, piped)
    if file.at(4, 4) == b"ftyp":
        return _mp4(file)
    match file.at(0, 4):
        case b"OggS":
            return _ogg(file)
        case b".snd" | b"dns.":
            return _au(file, piped)
        case b"Crea":
            return _voc(file)
        case b"fLaC":
            return Contents([before_tags(file)])
        # libsndfile guesses the length of an MP3, and stops there.
        case magic if file.start or magic.startswith(b"\xff"):
            return Contents([before_tags(whole)], for_libsndfile=False)
    return Contents([whole])
