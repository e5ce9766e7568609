"""Metadata as each container holds it. libsndfile writes the audio, and these go in before it."""

import re
import struct
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from bsscli.inputs.formats import chunks, speakers
from bsscli.inputs.formats import metadata as names
from bsscli.inputs.formats.metadata import Cue, Metadata, bytes_of, text_of
from bsscli.inputs.formats.metadata_readers import FLAC_COMMENTS, FLAC_PICTURE

Tags = list[tuple[str, str]]
# libsndfile cannot open a file with much more than this before its audio, or in one AIFF text.
LONGEST_HEAD, LONGEST_TEXT = 1 << 15, 2000
FLAC_BLOCK = (1 << 24) - 64
FRONT_COVER = 3
LAYOUT_BY_BITMAP = 1 << 16
UNKNOWN_LOUDNESS = b"\xff\x7f" * 5
_INFO_NAMES = {tag: name for name, tag in names.INFO_TAGS.items()}
_ID3_FRAMES = {
    "title": b"TIT2",
    "artist": b"TPE1",
    "album": b"TALB",
    "albumartist": b"TPE2",
    "composer": b"TCOM",
    "copyright": b"TCOP",
    "date": b"TDRC",
    "genre": b"TCON",
    "tracknumber": b"TRCK",
    "discnumber": b"TPOS",
}


class Header(NamedTuple):
    content: bytes
    lost: list[str]
    trailer: bytes = b""  # goes after the audio


class Signal(NamedTuple):
    rate: int
    channels: int


def _media_type(picture: bytes) -> bytes:
    return b"image/png" if picture.startswith(b"\x89PNG") else b"image/jpeg"


def _utf8(text: str) -> bytes:
    return bytes_of(text, must_be_utf8=True)


def _merged(tags: Iterable[tuple[str, str]]) -> Tags:
    """For containers that have one value for a name."""
    values: dict[str, list[str]] = {}
    for key, value in tags:
        values.setdefault(key, []).append(value)
    return [(key, "; ".join(several)) for key, several in values.items()]


def _id3(tags: Tags, cover: bytes) -> bytes:
    """ID3v2.4, in UTF-8."""

    def size_of(body: bytes) -> bytes:
        return bytes(len(body) >> shift & 0x7F for shift in (21, 14, 7, 0))

    frames = []
    for key, value in _merged(tags):
        name, lead = (b"COMM", b"XXX\0") if key == "comment" else (b"TXXX", _utf8(key) + b"\0")
        name, lead = (_ID3_FRAMES[key], b"") if key in _ID3_FRAMES else (name, lead)
        frames.append((name, lead + _utf8(value)))
    if cover:
        frames.append((b"APIC", _media_type(cover) + bytes([0, FRONT_COVER, 0]) + cover))
    bodies = ((name, b"\3" + body) for name, body in frames)
    content = b"".join(name + size_of(body) + bytes(2) + body for name, body in bodies)
    return b"ID3\4\0\0" + size_of(content) + content


def _bext(metadata: Metadata, rate: int) -> bytes:
    bext = bytearray(metadata.bext.ljust(names.BEXT_SIZE, b"\0"))
    samples = round((metadata.timecode or 0) * rate) % (1 << 64)
    bext[names.BEXT_TIME] = samples.to_bytes(8, "little")
    if bext[names.BEXT_VERSION] >= 2:
        bext[names.BEXT_LOUDNESS] = UNKNOWN_LOUDNESS
    return bytes(bext)


def _broadcast_tags(metadata: Metadata, rate: int) -> Tags:
    """What a bext chunk says, for containers that have none."""
    tags = [(key, text_of(metadata.bext[place])) for key, place in names.BEXT_TEXTS.items()]
    if metadata.timecode is not None:
        tags.append((names.TIME_TAG, str(round(metadata.timecode * rate))))
    return [(key, value) for key, value in tags if value]


def _positions(cues: Iterable[Cue], rate: int) -> Iterator[tuple[int, int, Cue]]:
    """With a number and a position, for those whose position has 32 bits."""
    for number, cue in enumerate(cues, 1):
        if round((cue.start + cue.length) * rate) < 1 << 32:
            yield number, round(cue.start * rate), cue


def _wave_cues(cues: Iterable[Cue], rate: int) -> list[tuple[bytes, bytes]]:
    points, texts = [], []
    for number, start, cue in _positions(cues, rate):
        points.append(struct.pack("<II4s8xI", number, start, b"data", start))
        key = struct.pack("<I", number)
        if cue.length:
            region = struct.pack("<I4s8x", round(cue.length * rate), b"rgn ")
            texts.append(chunks.RIFF.packed(b"ltxt", key + region))
        for name, text in (b"labl", cue.label), (b"note", cue.note):
            texts += [chunks.RIFF.packed(name, key + bytes_of(text) + b"\0")] * bool(text)
    texts.sort(key=lambda text: not text.startswith(b"labl"))  # FFmpeg stops at any other
    listed = [(b"LIST", b"adtl" + b"".join(texts))] * bool(texts)
    return [(b"cue ", struct.pack("<I", len(points)) + b"".join(points)), *listed] * bool(points)


def _broadcast(metadata: Metadata, rate: int) -> list[tuple[bytes, bytes]]:
    found = [(b"bext", _bext(metadata, rate))] * (metadata.timecode is not None)
    return found + [(b"iXML", metadata.ixml)] * bool(metadata.ixml)


def _wave_chunks(metadata: Metadata, stamp: str, signal: Signal) -> list[tuple[bytes, bytes]]:
    info, others = b"", bool(metadata.cover or metadata.id3)
    for key, value in [("software", stamp), *_merged(metadata.tags)]:
        name = _INFO_NAMES.get(key) or (re.fullmatch("i[a-z]{3}", key) and key.upper().encode())
        info += chunks.RIFF.packed(name, bytes_of(value) + b"\0") if name else b""
        others |= not name
    return [
        (b"LIST", b"INFO" + info),
        *_broadcast(metadata, signal.rate),
        *_wave_cues(metadata.cues, signal.rate),
        *metadata.verbatim,
        *[(b"id3 ", metadata.id3 or _id3(list(metadata.tags), metadata.cover))] * others,
    ]


def _riff(found: list[tuple[bytes, bytes]]) -> Header:
    packed = [chunks.RIFF.packed(*chunk) for chunk in found]
    first = max(sum(size <= LONGEST_HEAD for size in accumulate(map(len, packed))), 1)
    return Header(b"".join(packed[:first]), [], b"".join(packed[first:]))


def _wave(metadata: Metadata, stamp: str, signal: Signal) -> Header:
    return _riff(_wave_chunks(metadata, stamp, signal))


def _rf64(metadata: Metadata, stamp: str, signal: Signal) -> Header:
    """libsndfile does not skip the padding of an odd chunk here, so none may be odd."""
    found = _wave_chunks(metadata, stamp, signal)
    fillers = (b"\n" if name == b"iXML" else b"\0" for name, _ in found)
    return _riff(
        [(n, body + f * (len(body) % 2)) for (n, body), f in zip(found, fillers, strict=True)]
    )


def _only_wav_holds(metadata: Metadata) -> list[str]:
    lost = [f"the {name.decode()} chunk" for name, _ in metadata.verbatim]
    return lost + ["the mark of B-format"] * metadata.ambisonic


def _lacking(metadata: Metadata) -> list[str]:
    """In a container that has no bext or iXML."""
    timecode = ["BWF timecode, except as a tag"] * (metadata.timecode is not None)
    return [*timecode, *["iXML"] * bool(metadata.ixml), *_only_wav_holds(metadata)]


def _cue_details(cues: Iterable[Cue]) -> list[str]:
    return ["the lengths and notes of cues"] * any(cue.length or cue.note for cue in cues)


def has_layout(metadata: Metadata, channels: int) -> bool:
    """Whether there is more to say than mono or stereo."""
    usual = metadata.speakers is None or (channels < 3 and not metadata.speakers)
    return not usual and (channels > 2 or metadata.speakers != speakers.of_flac(channels))


def _apple_layout(name: bytes, metadata: Metadata, channels: int) -> list[tuple[bytes, bytes]]:
    layout = struct.pack(">III", LAYOUT_BY_BITMAP, speakers.as_mask(metadata.speakers or ()), 0)
    complete = len(metadata.speakers or ()) == channels
    return [(name, layout)] * (complete and has_layout(metadata, channels))


def _w64(metadata: Metadata, stamp: str, signal: Signal) -> Header:
    found = [(b"junk", stamp.encode()), *_broadcast(metadata._replace(ixml=b""), signal.rate)]
    lost = {"tags": metadata.tags, "cues": metadata.cues, "iXML": metadata.ixml}
    lost |= {"the cover": metadata.cover}
    layout = ["the channel layout"] * has_layout(metadata, signal.channels)
    content = b"".join(
        chunks.W64.packed(name, body + bytes(-len(body) % 8)) for name, body in found
    )
    return Header(content, [*filter(lost.get, lost), *layout, *_only_wav_holds(metadata)])


def _aiff(metadata: Metadata, stamp: str, signal: Signal) -> Header:
    single = {k: text for k, text in _merged(metadata.tags) if len(text) < LONGEST_TEXT}
    markers = []
    for number, start, cue in _positions(metadata.cues[: (1 << 15) - 1], signal.rate):
        label = bytes_of(cue.label)[:255]
        markers.append(
            struct.pack(">HIB", number, start, len(label)) + label + bytes(~len(label) & 1)
        )
    tags = [*metadata.tags, *_broadcast_tags(metadata, signal.rate)]
    id3 = metadata.id3 if metadata.id3 and metadata.timecode is None else _id3(tags, metadata.cover)
    found = [
        (b"APPL", b"m3ga" + stamp.encode()),  # where libsndfile looks for the software
        *((name, bytes_of(single[key])) for name, key in names.AIFF_TAGS.items() if key in single),
        *_apple_layout(b"CHAN", metadata, signal.channels),
        *[(b"MARK", struct.pack(">H", len(markers)) + b"".join(markers))] * bool(markers),
        *[(b"ID3 ", id3)] * bool(tags or metadata.cover or metadata.id3),
    ]
    content = b"".join(chunks.IFF.packed(*chunk) for chunk in found)
    return Header(content, _lacking(metadata) + _cue_details(metadata.cues))


def _caf(metadata: Metadata, stamp: str, signal: Signal) -> Header:
    tags = _merged([("software", stamp), *metadata.tags, *_broadcast_tags(metadata, signal.rate)])
    if too_long := sum(len(_utf8(key + text)) for key, text in tags) > LONGEST_HEAD:
        tags = tags[:1]
    texts = b"".join(_utf8(text) + b"\0" for tag in tags for text in tag)
    found = [(b"info", struct.pack(">I", len(tags)) + texts)]
    found += _apple_layout(b"chan", metadata, signal.channels)
    lost = [
        *_lacking(metadata),
        *["tags"] * too_long,
        *["cues"] * bool(metadata.cues),
        *["the cover"] * bool(metadata.cover),
    ]
    return Header(b"".join(chunks.CAF.packed(*chunk) for chunk in found), lost)


def _flac(metadata: Metadata, stamp: str, signal: Signal) -> Header:
    def counted(content: bytes, order: str = "<") -> bytes:
        return struct.pack(order + "I", len(content)) + content

    tags = [("software", stamp)]
    if has_layout(metadata, signal.channels):
        tags.append((names.MASK_TAG, f"0x{speakers.as_mask(metadata.speakers or ()):04X}"))
    essential = len(tags)
    tags += [*metadata.tags, *_broadcast_tags(metadata, signal.rate)]
    for number, cue in enumerate(metadata.cues):
        seconds, micro = divmod(round(cue.start * 10**6), 10**6)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{micro // 1000:03}"
        tags += [(f"chapter{number:03}", clock), (f"chapter{number:03}name", cue.label)]
    comments = [
        counted(re.sub("[^ -<>-}]", "_", key.upper()).encode() + b"=" + _utf8(value))
        for key, value in tags
    ]
    lost = _lacking(metadata) + ["cues, except as chapter tags"] * bool(metadata.cues)
    if sum(map(len, comments)) > FLAC_BLOCK:
        comments, lost = comments[:essential], [*lost, "tags"]
    body = counted(b"bsscli") + struct.pack("<I", len(comments)) + b"".join(comments)
    blocks = [(FLAC_COMMENTS, body)]
    if 0 < len(cover := metadata.cover) < FLAC_BLOCK:
        about = struct.pack(">I", FRONT_COVER) + counted(_media_type(cover), ">") + bytes(20)
        blocks.append((FLAC_PICTURE, about + counted(cover, ">")))
    content = b"".join(struct.pack(">I", kind << 24 | len(body)) + body for kind, body in blocks)
    return Header(content, lost + ["the cover"] * (len(cover) >= FLAC_BLOCK))


def header_for(container: str, metadata: Metadata, stamp: str, signal: Signal) -> Header:
    """The stamp comes first, so that it is found at once."""
    makers = {"FLAC": _flac, "AIFF": _aiff, "CAF": _caf, "W64": _w64, "RF64": _rf64}
    return makers.get(container, _wave)(metadata, stamp, signal)
