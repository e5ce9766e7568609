"""Write audio block by block, with the same bytes every time."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.inputs.audio_file import AudioFile
from bsscli.inputs.formats import chunks, speakers
from bsscli.inputs.formats.extent import Extent
from bsscli.inputs.formats.metadata import AMBISONIC_GUID, Metadata
from bsscli.inputs.stamps import checksum
from bsscli.outputs.headers import Header, has_layout
from bsscli.outputs.layout import format_of

INTEGER_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
FLOATS = "FLOAT", "DOUBLE"
# For each subtype that can be written back unchanged, others that hold the same values.
EQUIVALENTS = dict.fromkeys((*INTEGER_BITS, *FLOATS), ()) | {
    "PCM_U8": ("PCM_S8",), "PCM_S8": ("PCM_U8",), "ULAW": ("PCM_16",), "ALAW": ("PCM_16",),
    "ALAC_16": ("PCM_16",), "ALAC_20": ("PCM_24",), "ALAC_24": ("PCM_24",), "ALAC_32": ("PCM_32",),
}  # fmt: skip
LARGEST_WAV = (1 << 32) - (1 << 28)  # of audio, which leaves room for any metadata
FLAC_CHANNELS = 8
FLAC_STREAMINFO_END = 42
FLAC_PADDING = 1
BLOCK = 1 << 16
SET_ADD_PEAK_CHUNK = 0x1050


class Encoding(NamedTuple):
    format: str  # as libsndfile names them
    subtype: str
    rate: int
    channels: int
    length: int

    @property
    def bits(self) -> int:
        return INTEGER_BITS.get(self.subtype) or {"FLOAT": 32, "DOUBLE": 64}.get(self.subtype, 8)

    @property
    def _too_large(self) -> bool:
        return self.length * self.channels * self.bits // 8 > LARGEST_WAV

    def container(self, metadata: Metadata) -> str:
        if self.format not in ("WAV", "WAVEX"):
            return self.format
        extensible = metadata.ambisonic or has_layout(metadata, self.channels)
        return "RF64" if self._too_large else "WAVEX" if extensible else self.format

    def check(self) -> None:
        if self.format == "FLAC" and self.channels > FLAC_CHANNELS:
            raise BssError(f"FLAC holds {FLAC_CHANNELS} channels, not {self.channels}. Write WAV.")
        # libsndfile keeps to FLAC's streamable subset, in which each frame states the rate.
        if self.format == "FLAC" and self.rate > 65535 and (self.rate % 10 or self.rate > 655350):
            raise BssError(f"FLAC cannot be written at {self.rate} Hz. Write WAV.")
        if self.format == "AIFF" and self._too_large:
            raise BssError("AIFF holds less than 4 GiB. Write WAV.")


def fine_encoding(path: Path, rate: int, channels: int, length: int) -> Encoding:
    """Floats, or the nearest to them that the path's format has."""
    format = format_of(path)
    return Encoding(format, "PCM_24" if format == "FLAC" else "FLOAT", rate, channels, length)


def own_encoding(source: AudioFile, path: Path, length: int, journal: Journal) -> Encoding:
    """The source's sample format where that is possible. `_replace` its rate or channels."""
    fine = fine_encoding(path, source.rate, source.channels, length)
    alike = fine.format == "WAV" and source.format in ("WAVEX", "RF64")
    format = source.format if alike else fine.format
    # Encoding a lossy format again would change every sample.
    exact = (source.subtype, *EQUIVALENTS[source.subtype]) if source.subtype in EQUIVALENTS else ()
    subtype = next(name for name in (*exact, fine.subtype) if soundfile.check_format(format, name))
    if subtype != source.subtype:
        journal.notice(f"wrote {subtype} samples, as {source.subtype} cannot be kept here.")
    return fine._replace(format=format, subtype=subtype)


class _Sink(io.FileIO):
    """Holds back a failure to write, whose cause libsndfile would lose, or on closing ignore.

    It also hides the first `room` bytes of the file, which are left for the metadata.
    """

    failure: OSError | None = None
    room = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return super().seek(offset + self.room * (whence == os.SEEK_SET), whence) - self.room

    def tell(self) -> int:
        return super().tell() - self.room

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(data)

    def check(self) -> None:
        if self.failure:
            raise self.failure


def _quantised(block: NDArray[Any], subtype: str) -> NDArray[Any]:
    """Rounded to the nearest step; libsndfile would round down."""
    if subtype not in INTEGER_BITS:
        bounded: NDArray[Any] = block if subtype in FLOATS else block.clip(-1, 1)
        return bounded
    top = 1 << INTEGER_BITS[subtype] - 1
    steps = np.clip(np.rint(block * np.float64(top)), -top, top - 1).astype(np.int32)
    shifted: NDArray[np.int32] = steps << 32 - INTEGER_BITS[subtype]
    return shifted


def _flac_head(written: Extent, header: bytes) -> bytes:
    """A file has one block of comments, so libsndfile's becomes padding."""
    kind_and_size = written.at(FLAC_STREAMINFO_END, 4)
    padding = bytes([kind_and_size[0] & 0x80 | FLAC_PADDING]) + kind_and_size[1:]
    padding += bytes(int.from_bytes(kind_and_size[1:]))
    return written.at(0, FLAC_STREAMINFO_END) + header + padding


def _chunked_head(written: Extent, header: bytes, metadata: Metadata, channels: int) -> bytes:
    dialect = chunks.dialect_of(written)
    assert dialect
    *before, audio = chunks.up_to_audio(written, dialect)
    head = bytearray(written.at(0, audio.start - dialect.header.size))
    size = written.size + len(header)
    if head.startswith((b"RIFF", b"FORM")):
        head[4:8] = (size - 8).to_bytes(4, "big" if dialect is chunks.IFF else "little")
    elif dialect is chunks.W64:
        head[16:24] = size.to_bytes(8, "little")
    for name, start, _ in before:
        if name == b"ds64":
            head[start : start + 8] = (size - 8).to_bytes(8, "little")
        elif name == b"fmt " and head[start : start + 2] == b"\xfe\xff":
            # libsndfile would make up a layout from the number of channels.
            usual = speakers.of_flac(channels) if channels < 3 else ()
            mask = speakers.as_mask(usual if metadata.speakers is None else metadata.speakers)
            head[start + 20 : start + 24] = mask.to_bytes(4, "little")
            if metadata.ambisonic:
                head[start + 28 : start + 40] = AMBISONIC_GUID
    # CAF's padding, which comes last, is longer than the reach of a search for the stamp.
    place = next((c.start - dialect.header.size for c in before if c.name == b"free"), len(head))
    return bytes(head[:place] + header + head[place:])


def _complete(sink: _Sink, header: Header, metadata: Metadata, encoding: Encoding) -> None:
    """Move what comes before the audio into the room, put the header after it, and seal."""
    if header.trailer:
        sink.write(bytes(sink.seek(0, os.SEEK_END) % 2) + header.trailer)
    size = sink.seek(0, os.SEEK_END)
    written, sink.room = Extent(sink, sink.room, size), 0
    if encoding.format == "FLAC":
        head = _flac_head(written, header.content)
    else:
        head = _chunked_head(written, header.content, metadata, encoding.channels)
    sink.seek(0)
    sink.write(head)
    crc, place = checksum(Path(sink.name))
    if place is not None:
        sink.seek(place)
        sink.write(crc.encode())
    sink.check()


@contextmanager
def writer(
    path: Path, encoding: Encoding, metadata: Metadata | None = None, header: Header | None = None
) -> Iterator[Callable[[NDArray[Any]], None]]:
    """A function that appends (channel, sample) blocks. `header` holds the metadata."""
    format, subtype = encoding.container(metadata or Metadata()), encoding.subtype
    encoding.check()
    with _Sink(path, "w+") as sink:
        sink.room = sink.write(bytes(len(header.content) if header else 0))
        try:
            sound = soundfile.SoundFile(
                sink, "w", encoding.rate, encoding.channels, subtype, format=format
            )
        except soundfile.LibsndfileError as error:
            raise BssError(
                f"this audio cannot be written as {format}: {error.error_string}"
            ) from None
        with sound:
            if subtype in FLOATS and format in ("WAV", "WAVEX", "AIFF", "CAF"):
                # That chunk holds the time. Where a format has none, this call would add it.
                soundfile._snd.sf_command(sound._file, SET_ADD_PEAK_CHUNK, soundfile._ffi.NULL, 0)

            def write(block: NDArray[Any]) -> None:
                for start in range(0, block.shape[1], BLOCK):
                    part = _quantised(block[:, start : start + BLOCK], subtype)
                    sound.write(np.stack(list(part), axis=1))
                    sink.check()

            yield write
        sink.check()
        if metadata and header:
            _complete(sink, header, metadata, encoding)


def read_back(path: Path) -> Iterator[NDArray[np.float32]]:
    with path.open("rb") as file:
        for block in soundfile.blocks(file, BLOCK, dtype="float32", always_2d=True):
            yield block.T


def fitting_gain(peak: float, subtype: str, journal: Journal) -> float:
    """1, unless integer samples would clip, or all round to zero."""
    step = 2.0 ** (1 - INTEGER_BITS.get(subtype, 0))
    if subtype not in INTEGER_BITS or not peak or step <= peak <= 1 - step:
        return 1.0
    gain = (1 - step) / peak
    journal.notice(
        f"applied one gain of {gain:.6g} ({20 * np.log10(gain):+.2f} dB) to fit the sample format."
    )
    return gain
