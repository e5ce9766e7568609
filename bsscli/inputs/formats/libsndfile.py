"""Decode what soundfile reads well."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from bsscli.inputs.formats import speakers
from bsscli.inputs.formats.contents import Contents, stated_samples, too_long, unexplained
from bsscli.inputs.formats.extent import Damaged, Extent, Unreadable

UNKNOWN_FRAMES = 1 << 62  # or more
PLAIN = "PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW"
# That is faster than through Python, but on Windows libsndfile never releases the descriptor.
BY_DESCRIPTOR = os.name == "posix"


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """Else soundfile seeks after every read, which fails in a FLAC stream of unknown length."""

    def seekable(self) -> bool:
        return False

    def skip(self, samples: int) -> int:
        """Where the format allows. Returns the position."""
        possible = samples > 0 and super().seekable() and self.frames < UNKNOWN_FRAMES
        return int(self.seek(min(samples, self.frames))) if possible else 0


def _cause(error: soundfile.LibsndfileError) -> str:
    return str(error.error_string.removeprefix("Error : ").rstrip(". "))


@contextmanager
def _opened(part: Extent, *layout: Any) -> Iterator[tuple[_Sequential, Any]]:
    """Also gives the file that it reads from. `layout` describes raw samples."""
    with ExitStack() as stack:
        file: Any = part.part()
        source = file
        if BY_DESCRIPTOR and part.size == os.fstat(part.file.fileno()).st_size:
            file = stack.enter_context(open(part.file.name, "rb", 0))  # noqa: PTH123
            # It closes a descriptor that it fails to open, whatever it is told.
            source = os.dup(file.fileno())
        try:
            sound = stack.enter_context(_Sequential(source, "r", *layout))
        except soundfile.LibsndfileError as error:
            raise Unreadable(_cause(error)) from None
        try:
            yield sound, file
        except soundfile.LibsndfileError as error:
            raise Damaged(_cause(error)) from None
        if failure := getattr(file, "failure", None):
            raise failure


class SoundDecoder:
    def __init__(self, contents: Contents) -> None:
        self._parts, self._layout = contents.parts, tuple[Any, ...]()
        first = contents.parts[0]
        with _opened(first) as (sound, _):
            self.rate: int = sound.samplerate
            self.channels: int = sound.channels
            self.format: str = sound.format
            self.subtype: str = sound.subtype
            self._stated, endian = stated_samples(first, self.format), sound.endian
            if sound.frames < self._stated:
                raise Damaged(f"it holds {sound.frames} of {self._stated} samples")
        if self.subtype.startswith("MPEG"):
            raise Unreadable("its length would be a guess")
        self.speakers = speakers.of_ogg(first, self.channels) if self.format == "OGG" else None
        if contents.raw:
            if not self.subtype.startswith(PLAIN):
                raise Damaged("its header was never completed")
            if endian == "FILE":
                endian = "BIG" if self.format in ("AIFF", "SVX", "CAF") else "LITTLE"
            self._parts = [contents.raw]
            self._layout = self.rate, self.channels, self.subtype, endian, "RAW"

    def _check_end(self, decoded: int, stated: int, rest: Extent) -> None:
        if self.format in ("FLAC", "OGG") and decoded < stated < UNKNOWN_FRAMES:
            raise Damaged(f"it holds {decoded} of {stated} samples")
        if self.format == "FLAC" and (extra := unexplained(rest)):
            raise too_long(extra)

    def read(self, start: int, size: int, dtype: type) -> Iterator[NDArray[Any]]:
        """(sample, channel) blocks of at most `size`, from sample `start`."""
        for part in self._parts:
            with _opened(part, *self._layout) as (sound, file):
                if (sound.samplerate, sound.channels) != (self.rate, self.channels):
                    raise Damaged("it joins streams that differ in rate or channels")
                position = sound.skip(start)
                while position < sound.frames:
                    wanted = min(size, sound.frames - position)
                    if not len(block := sound.read(out=np.empty((wanted, self.channels), dtype))):
                        break
                    yield block[max(start - position, 0) :]
                    position += len(block)
                self._check_end(position, sound.frames, part.part(file.tell()))
                start -= position
