"""A recording at another sample rate."""

from collections.abc import Iterator

from bsscli.base.arrays import Floats
from bsscli.dsp.rates import length_at, resampled_blocks
from bsscli.inputs.recording import Recording


class ResampledRecording:
    def __init__(self, original: Recording, length: int, rate: int) -> None:
        self.name, self.numbers, self.start = original.name, original.numbers, original.start
        self.rate, self._original = rate, original
        self._length = length_at(length, original.rate, rate)

    def blocks(self) -> Iterator[Floats]:
        return resampled_blocks(
            self._original.blocks(), self._original.rate, self.rate, self._length
        )


def at_rate(recording: Recording, length: int, rate: int) -> Recording:
    return recording if rate == recording.rate else ResampledRecording(recording, length, rate)
