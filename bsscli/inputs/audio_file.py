"""Open one input, and turn every way in which that can fail into a clear error."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError
from bsscli.inputs.pipes import describe, is_pipe, on_disk
from bsscli.inputs.stamps import Stamp

# Streaming writers put these, or more, where they cannot know the length yet.
UNKNOWN_SIZE, UNKNOWN_FRAMES = 0x7FFF0000, 1 << 62
# libsndfile reads what there is of a short file, and admits the shortfall only in its log.
SHORTFALL = re.compile(r"^\s*(?:data|SSND|Data Size|riff)\s*: (\d+) \(should be (\d+)\)", re.M)
SHORT_RF64 = re.compile(r"Calculated frame count (\d+) does not match .* of (\d+)")
UNENDED_OGG = "Last page lacks an end-of-stream bit"
# Only with this header, after any tags, is the length of an MP3 more than a guess.
MP3_LENGTH, MP3_HEAD = re.compile(rb"\0\0(?:Xing|Info)\0\0\0"), 1 << 22


def software_of(path: Path) -> str:
    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as sound:
            return str(sound.software)
    except (OSError, soundfile.LibsndfileError):
        return ""


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """Else soundfile seeks after every read, which fails in a FLAC stream of unknown length."""

    def seekable(self) -> bool:
        return False

    def skip(self, samples: int) -> int:
        """Where the format allows. Returns the position."""
        possible = samples and super().seekable() and self.frames < UNKNOWN_FRAMES
        return int(self.seek(min(samples, self.frames))) if possible else 0


class AudioFile:
    def __init__(self, path: str, stack: ExitStack) -> None:
        self.name = describe(path)
        try:
            self.piped = is_pipe(path)
            self._stream = stack.enter_context(on_disk(path).open("rb"))
        except OSError as error:
            raise BssError(f"{self.name}: {error.strerror}.") from None
        if not os.fstat(self._stream.fileno()).st_size:
            raise BssError(f"{self.name}: it is empty.")
        with self._opened() as sound:
            self.rate: int = sound.samplerate
            self.channels: int = sound.channels
            self.format: str = sound.format
            self.subtype: str = sound.subtype
            stamp = Stamp.parse(sound.software)
            # Of mono audio that bss wrote: the channel of its input at which it is heard, from 1.
            self.ref_mic = int(stamp.mic) if stamp and stamp.mic.isdigit() else None
            self._check_size(sound)

    def _cut_short(self, detail: str) -> BssError:
        return BssError(
            f"{self.name}: cut short or damaged ({detail}). To use what is there: {self._remedy()}"
        )

    def _remedy(self) -> str:
        source = "INPUT" if self.piped else shlex.quote(os.path.join(".", self.name))  # noqa: PTH118
        return f"ffmpeg -i {source} -c:a pcm_f32le converted.wav"

    def _check_size(self, sound: soundfile.SoundFile) -> None:
        if not sound.frames and os.fstat(self._stream.fileno()).st_size > 1 << 16:
            raise self._cut_short("its header says that it is empty")
        if UNENDED_OGG in sound.extra_info:
            raise self._cut_short("its stream has no end")
        if (counts := SHORT_RF64.search(sound.extra_info)) and int(counts[1]) < int(counts[2]):
            raise self._cut_short(f"it holds {counts[1]} of {counts[2]} samples")
        for declared, present in (map(int, sizes) for sizes in SHORTFALL.findall(sound.extra_info)):
            if present + 1 < declared and not (
                declared >= UNKNOWN_SIZE and self._streamed(declared)
            ):
                raise self._cut_short(f"it holds {present} of {declared} bytes of audio")

    def _check_end(self, decoded: int, declared: int) -> None:
        if self.format == "FLAC" and decoded < declared < UNKNOWN_FRAMES:
            raise self._cut_short(f"it holds {decoded} of {declared} samples")
        if self.format != "MP3":
            return
        descriptor = self._stream.fileno()
        reached, size = os.lseek(descriptor, 0, os.SEEK_CUR), os.fstat(descriptor).st_size
        os.lseek(descriptor, 0, os.SEEK_SET)
        if MP3_LENGTH.search(os.read(descriptor, MP3_HEAD)):
            if decoded < declared:
                raise self._cut_short(f"it holds {decoded} of {declared} samples")
        elif decoded >= declared and size - reached > 1 << 12:  # libsndfile stops at its guess
            raise BssError(
                f"{self.name}: this MP3 does not state its length. Convert it: {self._remedy()}"
            )

    def _streamed(self, declared: int) -> bool:
        """Whether a size is a placeholder, near the limit of a signed or unsigned field."""
        return self.piped or any(abs(declared - limit) <= 1 << 16 for limit in (1 << 31, 1 << 32))

    @contextmanager
    def _opened(self) -> Iterator[_Sequential]:
        descriptor = self._stream.fileno()
        os.lseek(descriptor, 0, os.SEEK_SET)
        try:
            # libsndfile closes a descriptor that it fails to open, whatever it is told.
            sound = _Sequential(os.dup(descriptor))
        except soundfile.LibsndfileError as error:
            cause = error.error_string.removeprefix("Error : ").rstrip(". ")
            raise BssError(
                f"{self.name}: not readable as audio ({cause}). Convert it: {self._remedy()}"
            ) from None
        with sound:
            yield sound

    def blocks(
        self, size: int, start: int, stop: int | None, dtype: type = np.float32
    ) -> Iterator[Floats]:
        """(channel, sample) blocks from sample `start`; only the last is shorter than `size`."""
        with self._opened() as sound:
            try:
                position = sound.skip(start)
                while stop is None or position < stop:
                    wanted = (
                        start - position if position < start else (stop or sys.maxsize) - position
                    )
                    block = sound.read(out=np.empty((min(size, wanted), self.channels), dtype))
                    if not len(block):
                        return self._check_end(position, sound.frames)
                    position += len(block)
                    if position > start:
                        yield block.T
            except soundfile.LibsndfileError as error:
                raise self._cut_short(
                    error.error_string.removeprefix("Error : ").rstrip(".")
                ) from None
