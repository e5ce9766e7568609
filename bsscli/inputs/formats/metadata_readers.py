"""Read metadata. That of WAV and FLAC is read here, so that they need not wait for PyAV.

Faulty metadata never costs the audio: it is named among what is lost.
"""

import io
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from bsscli.inputs.formats import chunks, speakers
from bsscli.inputs.formats import metadata as names
from bsscli.inputs.formats.chunks import Chunk
from bsscli.inputs.formats.contents import Contents
from bsscli.inputs.formats.extent import Damaged, Extent, Unreadable, after_tags
from bsscli.inputs.formats.metadata import Cue, Metadata, text_of
lazy from bsscli.inputs.formats.libav import container_of, sound_of

MOST_BYTES = 1 << 26  # of all metadata
FLAC_COMMENTS = 4
FLAC_CUESHEET = 5
FLAC_PICTURE = 6
_FLAC_LOST = {
    2: "application data",
    FLAC_CUESHEET: "the cue sheet",
    FLAC_PICTURE: "further pictures",
}
VERBATIM = b"smpl inst acid cart axml chna _PMX DISP".split()
# These describe the samples or their encoding, or are padding, or are read on their own terms.
_HANDLED = re.compile(
    rb"(?i)fmt |fact|ds64|junk|pad |fllr|free|filr|peak|levl|md5 |minf|elm[1o]|dgda|regn|ovwf|ovvw"
    rb"|comm|fver|appl|desc|kuki|pakt|chan|info|vhdr|name|auth|\(c\) |anno|id3 |bext|ixml|cue |list"
)
_OUTDATED = re.compile(
    r"software|encoder|replaygain_.*|r128_.*|itun(smpb|norm)|(major|minor|compatible)_(brands?|version)"
    r"|handler_name|vendor_id|duration|bps|number_of_.*|_statistics_.*|id3v2_priv.*|chapter\d+(name)?"
)
_SYNONYMS = {"track": "tracknumber", "disc": "discnumber", "album_artist": "albumartist"}
_SYNONYMS |= {"iprt": "tracknumber", "author": "artist", "comments": "comment", "year": "date"}
_SILENT_MP3 = (b"\xff\xfb\x90\0" + bytes(413)) * 3
_Bodies = dict[bytes, bytes]


def _with_tags(
    found: Metadata, pairs: Iterable[tuple[str, str]], rate: int, channels: int
) -> Metadata:
    """Adds tags. Some stand for the timecode, the speakers or cues."""
    tags = [(_SYNONYMS.get(key.lower(), key.lower()), value) for key, value in pairs if value]
    single, cues = dict(tags), []
    if re.fullmatch(r"\d{1,18}", time := single.get(names.TIME_TAG, ""), re.ASCII):
        found = found._replace(timecode=found.timecode or Fraction(int(time), rate))
    if re.fullmatch(r"(?i)0x[\da-f]{1,8}", mask := single.get(names.MASK_TAG, ""), re.ASCII):
        found = found._replace(speakers=speakers.of_mask(int(mask, 16), channels))
    for key, value in tags:
        clock = re.fullmatch(r"(\d{1,4}):(\d\d):(\d\d(?:\.\d{1,9})?)", value, re.ASCII)
        if clock and re.fullmatch(r"chapter\d+", key):
            start = 3600 * int(clock[1]) + 60 * int(clock[2]) + Fraction(clock[3])
            cues.append(Cue(start, label=single.get(key + "name", "")))
    spent = {names.TIME_TAG, names.MASK_TAG, *dict(found.tags)}
    kept = [tag for tag in tags if tag[0] not in spent and not _OUTDATED.fullmatch(tag[0])]
    return found._replace(tags=(*found.tags, *dict.fromkeys(kept)), cues=found.cues or tuple(cues))


def _picture_time(timecode: str, frame_rate: Fraction) -> Fraction | None:
    """SMPTE timecode in seconds. Drop-frame skips labels in nine minutes of ten."""
    parts = re.fullmatch(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{2,3})", timecode)
    if not parts or not frame_rate:
        return None
    nominal, minutes = round(frame_rate), 60 * int(parts[1]) + int(parts[2])
    skipped = nominal // 15 * (minutes - minutes // 10) * (parts[4] != ":")
    # The mean rate of a camera's frames is only near the one that it counts in.
    slowed = parts[4] != ":" or abs(frame_rate - nominal) > nominal / 2000
    frames = (60 * minutes + int(parts[3])) * nominal + int(parts[5]) - skipped
    return Fraction(frames, nominal or 1) * (Fraction(1001, 1000) if slowed else 1)


def _exact(ratio: Any) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def _by_libav(
    found: Metadata, file: Extent, rate: int, channels: int, id3: bool = False
) -> Metadata:
    with container_of(file, "mp3" if id3 else None) as container:
        sound, streams = sound_of(container), container.streams
        # Only Ogg keeps a file's tags with its stream.
        tags = dict(container.metadata) | (sound.metadata if container.format.name == "ogg" else {})
        begins = (sound.start_time or 0) * _exact(sound.time_base)
        pictures = [s for s in streams.video if s.disposition & s.disposition.attached_pic]
        if pictures:
            found = found._replace(cover=bytes(next(container.demux(pictures[0]))))
        if film := next((stream for stream in streams.video if stream not in pictures), None):
            labels = (place.get("timecode", "") for place in (tags, *(s.metadata for s in streams)))
            time = _picture_time(next(filter(None, labels), ""), _exact(film.average_rate))
            lead = begins - (film.start_time or 0) * _exact(film.time_base)
            found = found._replace(timecode=None if time is None else time + lead)
            tags.pop("timecode", None)
        cues = [
            Cue(
                chapter["start"] * _exact(chapter["time_base"]),
                label=chapter["metadata"].get("title", ""),
            )
            for chapter in container.chapters()
        ]
        found = found._replace(cues=found.cues or tuple(cues))
        if not id3:
            layout = sound.codec_context.layout.channels
            found = found._replace(speakers=speakers.named(channel.name for channel in layout))
    return _with_tags(found, tags.items(), rate, channels)


def _in_memory(content: bytes) -> Extent:
    return Extent(io.BytesIO(content), 0, len(content))


def _with_id3(found: Metadata, id3: bytes, rate: int, channels: int) -> Metadata:
    """FFmpeg reads such a tag only before an MP3."""
    with suppress(Unreadable, Damaged):
        return (
            _by_libav(found, _in_memory(id3 + _SILENT_MP3), rate, channels, True) if id3 else found
        )
    return found._replace(lost=(*found.lost, "a damaged ID3 tag"))


def _listed(body: bytes, dialect: chunks.Dialect) -> Iterator[tuple[bytes, bytes]]:
    for name, start, size in chunks.chunks_from(_in_memory(body), dialect, 0, most=len(body)):
        yield name, body[start : start + size]


def _wave_cues(bodies: _Bodies, dialect: chunks.Dialect, rate: int) -> tuple[Cue, ...]:
    order, points = dialect.header.format[0], bodies.get(b"cue ", b"")[4:]
    entries = struct.iter_unpack(order + "II12xI", points[: len(points) // 24 * 24])
    cues = {key: Cue(Fraction(offset or position, rate)) for key, position, offset in entries}
    for name, body in _listed(bodies.get(b"adtl", b""), dialect):
        key, length = struct.unpack_from(order + "II", body.ljust(8, b"\0"))
        if key in cues and name == b"ltxt":
            label = cues[key].label or text_of(body[20:])
            cues[key] = cues[key]._replace(length=Fraction(length, rate), label=label)
        elif key in cues and name == b"labl":
            cues[key] = cues[key]._replace(label=text_of(body[4:]))
        elif key in cues and name == b"note":
            cues[key] = cues[key]._replace(note=text_of(body[4:]))
    return tuple(cues.values())


def _aiff_cues(body: bytes, rate: int) -> Iterator[Cue]:
    position = 2
    for _ in range(int.from_bytes(body[:2])):
        start, size = struct.unpack_from(">2xIB", body, position)
        yield Cue(Fraction(start, rate), label=text_of(body[position + 7 : position + 7 + size]))
        position += 7 + size + (size + 1) % 2


def _wave(bodies: _Bodies, dialect: chunks.Dialect, rate: int, channels: int) -> Metadata:
    bext, ixml, fmt = (bodies.get(name, b"") for name in (b"bext", b"iXML", b"fmt "))
    found = Metadata(ixml=ixml, cues=_wave_cues(bodies, dialect, rate))
    stamp = [re.search(rb"SINCE_MIDNIGHT_%b>\s*(\d{1,10})\s*<" % h, ixml) for h in (b"HI", b"LO")]
    if any(stamp):
        high, low = (int(half[1]) if half else 0 for half in stamp)
        found = found._replace(timecode=Fraction((high << 32) + low, rate))
    if len(bext) >= names.BEXT_TIME.stop:
        samples = int.from_bytes(bext[names.BEXT_TIME], "little")
        found = found._replace(bext=bext, timecode=Fraction(samples, rate))
    if fmt.startswith(b"\xfe\xff") and len(fmt) >= 40:
        layout = speakers.of_mask(int.from_bytes(fmt[20:24], "little"), channels)
        found = found._replace(speakers=layout, ambisonic=fmt[28:40] == names.AMBISONIC_GUID)
    info = _listed(bodies.get(b"INFO", b""), dialect)
    tags = [(names.INFO_TAGS.get(name, name.decode()), text_of(body)) for name, body in info]
    return _with_tags(found, tags, rate, channels)


def _chunked(file: Extent, listed: list[Chunk], rate: int, channels: int) -> Metadata:
    dialect, bodies, lost, room = chunks.dialect_of(file), _Bodies(), list[str](), MOST_BYTES
    assert dialect
    for name, start, size in listed:
        known = _HANDLED.fullmatch(name) or name in (*VERBATIM, b"MARK")
        if not known or size > room:
            lost.append(f"the {name.decode().strip()} chunk")
        elif name.lower() not in (b"junk", b"pad ", b"fllr", b"free"):
            body, room = file.at(start, size), room - size
            name, body = (body[:4], body[4:]) if name == b"LIST" else (name, body)
            bodies[name] = bodies.get(name, b"") * (name in (b"INFO", b"adtl")) + body
    if dialect in (chunks.IFF, chunks.CAF):
        found = Metadata(cues=tuple(_aiff_cues(bodies.get(b"MARK", b""), rate)))
        texts = [(tag, text_of(bodies.get(name, b""))) for name, tag in names.AIFF_TAGS.items()]
        found = _with_tags(found, texts, rate, channels)
        if bodies.keys() & {b"chan", b"CHAN", b"info"}:
            found = _by_libav(found, file, rate, channels)
    else:
        found = _wave(bodies, dialect, rate, channels)
    verbatim = [(name, bodies[name]) for name in VERBATIM if name in bodies]
    if id3 := bodies.get(b"id3 ") or bodies.get(b"ID3 "):
        found = _with_id3(found._replace(id3=id3), id3, rate, channels)
    return found._replace(verbatim=tuple(verbatim), lost=(*found.lost, *dict.fromkeys(lost)))


def _counted(stream: io.BytesIO, order: str) -> bytes:
    return stream.read(struct.unpack(order + "I", stream.read(4))[0])


def _flac(file: Extent, rate: int, channels: int) -> Metadata:
    found, position = Metadata(speakers=speakers.of_flac(channels)), 4
    for _ in range(chunks.MOST_CHUNKS):
        (header,) = struct.unpack(">I", file.at(position, 4))
        last, kind, size = header >> 31, header >> 24 & 0x7F, header & 0xFFFFFF
        block = io.BytesIO(file.at(position + 4, size * (kind in (FLAC_COMMENTS, FLAC_PICTURE))))
        if kind == FLAC_COMMENTS:
            _counted(block, "<")  # the encoder's name
            count = int.from_bytes(block.read(4), "little")
            pairs = [text_of(_counted(block, "<")).partition("=")[::2] for _ in range(count)]
            found = _with_tags(found, pairs, rate, channels)
        elif kind == FLAC_PICTURE and not found.cover:
            for fixed in 4, 0:  # its purpose and media type; its description
                block.read(fixed)
                _counted(block, ">")
            block.read(16)
            found = found._replace(cover=_counted(block, ">"))
        elif lost := _FLAC_LOST.get(kind):
            found = found._replace(lost=tuple(dict.fromkeys((*found.lost, lost))))
        position += 4 + size
        if last:
            break
    return found


def read_metadata(whole: Extent, contents: Contents, rate: int, channels: int) -> Metadata:
    file = after_tags(whole)
    try:
        if contents.chunks:
            found = _chunked(file, contents.chunks, rate, channels)
        elif file.at(0, 4) == b"fLaC":
            found = _flac(file, rate, channels)
        else:
            return _by_libav(Metadata(), whole, rate, channels)
        return _with_id3(found, whole.at(0, min(file.start, MOST_BYTES)), rate, channels)
    except Unreadable:  # a format that only libsndfile knows
        return Metadata()
    except Damaged, struct.error:
        return Metadata(lost=("its metadata, which is damaged",))
