"""A stretch of an open file, and the tags that taggers stick on any file."""

import io
import os
import threading
from typing import IO, Any

ID3_HEADER = 10
ID3V1 = 128
APE_FOOTER = 32
MOST_TAGS = 16


class Damaged(Exception):
    """Not all of the audio can be had. The text says how that shows."""


class Unreadable(Exception):
    """This decoder does not know the format."""


class Extent(io.RawIOBase):
    """Reads as a file of its own. Several can share one file, as each keeps its position."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._lock = threading.Lock()
        self.file, self.start, self.size, self._position = file, start, max(size, 0), 0
        self.failure: OSError | None = None  # held back, as a decoder would take it for the end

    def part(self, start: int = 0, stop: int | None = None) -> Extent:
        stop = self.size if stop is None else min(stop, self.size)
        part = Extent(self.file, self.start + start, stop - start)
        part._lock = self._lock
        return part

    def at(self, offset: int, size: int) -> bytes:
        if not 0 <= offset < self.size:
            return b""
        with self._lock:
            self.file.seek(self.start + offset)
            return self.file.read(min(size, self.size - offset))

    def is_blank(self) -> bool:
        """Whether it is one byte over and over, as unused space on a card is."""
        parts = (self.at(offset, 1 << 20) for offset in range(0, self.size, 1 << 20))
        return all(part == self.at(0, 1) * len(part) for part in parts)

    def readinto(self, buffer: Any) -> int:
        try:
            content = self.at(self._position, len(buffer))
        except OSError as error:
            content, self.failure = b"", error
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self.size)[whence], 0)
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def id3_size(header: bytes) -> int:
    """Of a whole ID3v2 tag, from its header or its footer."""
    size = sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:ID3_HEADER])))
    return size + ID3_HEADER * (2 if header[5] & 0x10 else 1)


def after_tags(extent: Extent) -> Extent:
    for _ in range(MOST_TAGS):
        if (header := extent.at(0, ID3_HEADER)).startswith(b"ID3") and len(header) == ID3_HEADER:
            extent = extent.part(id3_size(header))
    return extent


def _last_tag(extent: Extent) -> int:
    def before_end(distance: int, size: int) -> bytes:
        return extent.at(extent.size - distance, size)

    if (footer := before_end(APE_FOOTER, APE_FOOTER)).startswith(b"APETAGEX"):
        return int.from_bytes(footer[12:16], "little") + APE_FOOTER * (footer[23] >> 7)
    if before_end(ID3V1, 3) == b"TAG":
        return ID3V1
    if (footer := before_end(15, 15)).endswith(b"LYRICS200") and footer[:6].isdigit():
        return int(footer[:6]) + len(footer)
    return id3_size(footer[5:]) if footer[5:].startswith(b"3DI") else 0


def before_tags(extent: Extent) -> Extent:
    """Without any ID3, APE or Lyrics3 tags at the end."""
    for _ in range(MOST_TAGS):
        if not 0 < (size := _last_tag(extent)) <= extent.size:
            break
        extent = extent.part(0, extent.size - size)
    return extent
