"""What goes with a file's audio, in terms that belong to no one format."""

from fractions import Fraction
from typing import NamedTuple

from bsscli.inputs.formats.speakers import Speakers

# Tags have Vorbis's names, in lower case.
INFO_TAGS = {
    b"INAM": "title",
    b"IART": "artist",
    b"IPRD": "album",
    b"ICMT": "comment",
    b"ICOP": "copyright",
    b"ICRD": "date",
    b"IGNR": "genre",
    b"ITRK": "tracknumber",
    b"ILNG": "language",
    b"ITCH": "encoded_by",
    b"ISFT": "software",
}
AIFF_TAGS = {b"NAME": "title", b"AUTH": "artist", b"(c) ": "copyright", b"ANNO": "comment"}
MASK_TAG, TIME_TAG = "waveformatextensible_channel_mask", "time_reference"
# EBU Tech 3285: the texts of a bext chunk, and where its numbers are.
BEXT_TEXTS = {
    "description": slice(0, 256),
    "originator": slice(256, 288),
    "originator_reference": slice(288, 320),
    "origination_date": slice(320, 330),
    "origination_time": slice(330, 338),
    "coding_history": slice(602, None),
}
BEXT_TIME = slice(338, 346)
BEXT_VERSION = 346
BEXT_LOUDNESS = slice(412, 422)
BEXT_SIZE = 602
AMBISONIC_GUID = bytes.fromhex("2107d3118644c8c1ca000000")  # after the format's own four bytes


class Cue(NamedTuple):
    start: Fraction  # seconds
    length: Fraction = Fraction(0)
    label: str = ""
    note: str = ""


class Metadata(NamedTuple):
    tags: tuple[tuple[str, str], ...] = ()
    speakers: Speakers | None = None  # None if it does not say
    ambisonic: bool = False
    timecode: Fraction | None = None  # of the first sample, in seconds since midnight
    bext: bytes = b""
    ixml: bytes = b""
    cues: tuple[Cue, ...] = ()
    cover: bytes = b""  # a JPEG or PNG picture
    id3: bytes = b""  # the chunk of a WAV or AIFF file, which may hold more than the tags say
    verbatim: tuple[tuple[bytes, bytes], ...] = ()  # WAV chunks that hold for the same timeline
    lost: tuple[str, ...] = ()  # what no output can be given


def text_of(content: bytes) -> str:
    """Up to a zero. Bytes that are not UTF-8 come back when it is encoded with `bytes_of`."""
    return content.partition(b"\0")[0].decode(errors="surrogateescape")


def bytes_of(text: str, must_be_utf8: bool = False) -> bytes:
    content = text.encode(errors="surrogateescape")
    if must_be_utf8 and content.decode(errors="ignore") != text:
        return content.decode("cp1252", "replace").encode()
    return content
