"""The audio that a command works on: an excerpt of a file or of an array."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Protocol

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError, naming
from bsscli.dsp.rates import resampled
from bsscli.inputs.audio_file import AudioFile
from bsscli.settings.common import Excerpt

BLOCK = 1 << 16
LONGEST_EXAMPLE = 120.0  # seconds that are read of it


class Recording(Protocol):
    """Audio that can be read from its start as often as needed."""

    name: str
    rate: int
    numbers: tuple[int, ...]  # of its channels, as the user counts them
    start: float  # seconds into the input

    def blocks(self) -> Iterator[Floats]: ...


def select_channels(available: int, wanted: tuple[int, ...]) -> tuple[int, ...]:
    if max(wanted, default=0) > available:
        raise BssError(f"--channels asks for channel {max(wanted)}, but there are {available}.")
    return wanted or tuple(range(1, available + 1))


def sample_range(excerpt: Excerpt, rate: int) -> tuple[int, int | None]:
    start = round(excerpt.start * rate)
    return start, None if excerpt.duration is None else start + round(excerpt.duration * rate)


class FileRecording:
    def __init__(self, path: str, excerpt: Excerpt, stack: ExitStack) -> None:
        file = AudioFile(path, stack)
        self.files = [file]  # as `SyncedFiles` has them
        self.name, self.rate, self.start = file.name, file.rate, excerpt.start
        self.numbers = select_channels(file.channels, excerpt.channels)
        self._range = sample_range(excerpt, self.rate)

    def blocks(self, dtype: type = np.float32) -> Iterator[Floats]:
        for block in self.files[0].blocks(BLOCK, *self._range, dtype):
            yield block[np.array(self.numbers) - 1]


class ArrayRecording:
    def __init__(self, audio: Floats, rate: int, excerpt: Excerpt) -> None:
        self.name, self.rate, self.start = "array", rate, excerpt.start
        self.numbers = select_channels(len(audio), excerpt.channels)
        self._audio = audio[:, slice(*sample_range(excerpt, rate))]

    def blocks(self) -> Iterator[Floats]:
        for start in range(0, self._audio.shape[1], BLOCK):
            yield self._audio[np.array(self.numbers) - 1, start : start + BLOCK]


def checked_blocks(recording: Recording) -> Iterator[Floats]:
    """The blocks, provided that there are some and that every sample is a number."""
    position = 0
    for block in recording.blocks():
        if not np.isfinite(block).all():
            sample, channel = np.argwhere(~np.isfinite(block.T))[0]
            what = "NaN" if np.isnan(block[channel, sample]) else "an infinite sample"
            time = recording.start + (position + sample) / recording.rate
            raise BssError(
                f"channel {recording.numbers[channel]} holds {what} at {time:.3f} s. "
                "Repair it, or avoid it with --channels, --start or --duration."
            )
        position += block.shape[1]
        yield block
    if not position:
        after = f" after {recording.start:g} s. Lower --start" if recording.start else ""
        raise BssError(f"there is no audio{after}.")


def read_whole(recording: Recording) -> Floats:
    return np.concatenate(list(checked_blocks(recording)), axis=1)


def heard_channels(recording: Recording, ref_mic: int | None) -> list[int]:
    """The rows of the recording's blocks that stems will have."""
    if ref_mic is None:
        return list(range(len(recording.numbers)))
    if ref_mic not in recording.numbers:
        used = ", ".join(map(str, recording.numbers))
        raise BssError(f"--ref-mic {ref_mic} is not among the channels in use: {used}.")
    return [recording.numbers.index(ref_mic)]


def read_example(path: str, rate: int) -> Floats:
    """The start of a recording of one source, at the mixture's rate."""
    with ExitStack() as stack:
        recording = FileRecording(path, Excerpt(duration=LONGEST_EXAMPLE), stack)
        with naming(path):
            audio = read_whole(recording)
    audio -= audio.mean(axis=1, keepdims=True)
    if not audio.any():
        raise BssError(f"{path}: the example is silent, so nothing can be learnt from it.")
    return audio if recording.rate == rate else resampled(audio, recording.rate, rate)


def measured_length(recording: Recording) -> int:
    """Headers cannot be trusted with it."""
    return sum(block.shape[1] for block in checked_blocks(recording))
