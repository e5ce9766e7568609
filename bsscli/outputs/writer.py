"""Write audio block by block, with the same bytes every time."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.inputs.audio_file import AudioFile
from bsscli.inputs.stamps import Stamp, checksum
from bsscli.outputs.layout import format_of

INTEGER_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
FLOATS = "FLOAT", "DOUBLE"
# For each subtype that can be written back unchanged, others that hold the same values.
EQUIVALENTS = dict.fromkeys((*INTEGER_BITS, *FLOATS), ()) | {
    "PCM_U8": ("PCM_S8",), "PCM_S8": ("PCM_U8",), "ULAW": ("PCM_16",), "ALAW": ("PCM_16",)
}  # fmt: skip
LARGEST_WAV = (1 << 32) - (1 << 16)
FLAC_CHANNELS = 8
BLOCK = 1 << 16
SET_ADD_PEAK_CHUNK = 0x1050


class Encoding(NamedTuple):
    format: str  # as libsndfile names them
    subtype: str
    rate: int
    channels: int
    length: int

    @property
    def container(self) -> str:
        bits = INTEGER_BITS.get(self.subtype, 64 if self.subtype == "DOUBLE" else 32)
        too_large = self.length * self.channels * bits // 8 > LARGEST_WAV
        return "RF64" if too_large and self.format in ("WAV", "WAVEX") else self.format

    def check(self) -> None:
        if self.format == "FLAC" and self.channels > FLAC_CHANNELS:
            raise BssError(f"FLAC holds {FLAC_CHANNELS} channels, not {self.channels}. Write WAV.")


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
    """Holds back a failure to write, whose cause libsndfile would lose, or on closing ignore."""

    failure: OSError | None = None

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


@contextmanager
def writer(
    path: Path, encoding: Encoding, stamp: Stamp | None = None
) -> Iterator[Callable[[NDArray[Any]], None]]:
    """A function that appends (channel, sample) blocks."""
    format, subtype = encoding.container, encoding.subtype
    encoding.check()
    with _Sink(path, "w+") as sink:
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
            with suppress(soundfile.LibsndfileError):  # not every format has tags
                if stamp:
                    sound.software = stamp.text()

            def write(block: NDArray[Any]) -> None:
                for start in range(0, block.shape[1], BLOCK):
                    part = _quantised(block[:, start : start + BLOCK], subtype)
                    sound.write(np.stack(list(part), axis=1))
                    sink.check()

            yield write
        sink.check()
        crc, place = checksum(path) if stamp else ("", None)
        if place is not None:
            sink.seek(place)
            sink.write(crc.encode())
            sink.check()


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
