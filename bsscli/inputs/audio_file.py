"""Open one input, and turn every way in which that can fail into a clear error."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError
from bsscli.inputs.formats.contents import contents_of
from bsscli.inputs.formats.extent import Damaged, Extent, Unreadable
from bsscli.inputs.formats.libsndfile import SoundDecoder
from bsscli.inputs.formats.metadata import Metadata
from bsscli.inputs.formats.metadata_readers import read_metadata
from bsscli.inputs.pipes import describe, is_pipe, on_disk
from bsscli.inputs.stamps import Stamp
lazy from bsscli.inputs.formats.libav import AvDecoder


def _even(pieces: Iterable[NDArray[Any]], size: int) -> Iterator[NDArray[Any]]:
    """The same rows, `size` at a time."""
    held, count = [], 0
    for piece in filter(len, pieces):
        held.append(piece)
        count += len(piece)
        while count >= size:
            joined = held[0] if len(held) == 1 else np.concatenate(held)
            yield joined[:size]
            count -= size
            held = [joined[size:]] if count else []
    if count:
        yield np.concatenate(held)


class AudioFile:
    """Channels that have speakers come in WAV's order, whatever order the format keeps them in."""

    def __init__(self, path: str, stack: ExitStack) -> None:
        self.name, self.piped, self._ignore_length = describe(path), is_pipe(path), False
        with self._explained():
            self._path = on_disk(path)
            file = stack.enter_context(self._path.open("rb"))
            self._found = os.fstat(file.fileno())
            if not self._found.st_size:
                raise BssError(f"{self.name}: it is empty.")
            self._whole = Extent(file, 0, self._found.st_size)
            self._ignore_length = self._whole.at(8, 4) == b"WAVE"
            self._contents = contents_of(self._whole, self.piped)
            self._decoder = decoder = self._choose_decoder()
        self.rate, self.channels = decoder.rate, decoder.channels
        self.format, self.subtype = decoder.format, decoder.subtype
        self.remarks = self._contents.remarks  # more may come as it is read
        self._speakers = decoder.speakers
        if self.channels > 2 and self.format in ("AIFF", "CAF"):
            self._speakers = self._speakers or self._own_metadata.speakers

    def _choose_decoder(self) -> SoundDecoder | AvDecoder:
        with suppress(Unreadable):
            if self._contents.for_libsndfile:
                return SoundDecoder(self._contents)
        return AvDecoder(self._contents)

    @cached_property
    def _own_metadata(self) -> Metadata:
        with self._explained():
            return read_metadata(self._whole, self._contents, self.rate, self.channels)

    @property
    def metadata(self) -> Metadata:
        own = self._own_metadata
        return own._replace(speakers=tuple(sorted(self._speakers))) if self._speakers else own

    @property
    def ref_mic(self) -> int | None:
        """Of mono audio that bss wrote: the channel of its input at which it is heard, from 1."""
        stamp = Stamp.read(self._path)
        return int(stamp.mic) if stamp and stamp.mic.isdigit() else None

    def _remedy(self) -> str:
        source = "INPUT" if self.piped else os.path.join(".", self.name)  # noqa: PTH118
        words = ["ffmpeg", *["-ignore_length", "1"] * self._ignore_length, "-i", source]
        words += ["-c:a", "pcm_f32le", "-rf64", "auto", "converted.wav"]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BssError(f"{self.name}: {error.strerror}.") from None
        except Damaged as error:
            raise BssError(
                f"{self.name}: cut short or damaged ({error}). "
                f"To use what is there: {self._remedy()}"
            ) from None
        except Unreadable as error:
            raise BssError(
                f"{self.name}: not readable as audio ({error}). Convert it: {self._remedy()}"
            ) from None

    def _check_unchanged(self) -> None:
        now, then = self._path.stat(), self._found
        if (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
            raise BssError(f"{self.name}: it changed while being read. Wait until it is complete.")

    def blocks(
        self, size: int, start: int, stop: int | None, dtype: type = np.float32
    ) -> Iterator[Floats]:
        """(channel, sample) blocks from sample `start`; only the last is shorter than `size`."""
        speakers = list(self._speakers or ())
        rows = slice(None) if speakers == sorted(speakers) else np.argsort(speakers)
        with self._explained():
            self._check_unchanged()
            for block in _even(self._decoder.read(start, size, dtype), size):
                if stop is not None and start + len(block) >= stop:
                    if stop > start:
                        yield block[: stop - start].T[rows]
                    return
                start += len(block)
                yield block.T[rows]
            self._check_unchanged()
