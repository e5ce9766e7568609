"""Score recordings of stems against those of the true sources, in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError, naming
from bsscli.dsp.evaluation import Sums, paired
from bsscli.dsp.segments import Reader
from bsscli.inputs.recording import BLOCK, Recording, checked_blocks
from bsscli.settings.common import MOST_SOURCES


@dataclass(frozen=True)
class Evaluation:
    pairs: list[tuple[int, int]]  # a reference and its estimate, from 0, in the references' order
    scores: dict[str, list[float]]  # in dB, for each pair
    unmatched_references: list[int]
    unmatched_estimates: list[int]

    @property
    def mean(self) -> dict[str, float]:
        """Over the pairs, so it does not count what is unmatched."""
        return {name: float(np.mean(values)) for name, values in self.scores.items()}


def _channel(recording: Recording, ref_mic: int) -> Iterator[Floats]:
    """That channel, or the only one."""
    with naming(recording.name):
        if 1 < (count := len(recording.numbers)) < ref_mic:
            raise BssError(f"--ref-mic asks for channel {ref_mic}, but there are {count}.")
        for block in checked_blocks(recording):
            yield block[min(ref_mic, count) - 1]


def _side_by_side(recordings: Sequence[Recording], ref_mic: int) -> Iterator[Floats]:
    """(signal, sample) blocks."""
    first = recordings[0]
    for other in recordings:
        if other.rate != first.rate:
            raise BssError(
                f"{other.name}: {other.rate} Hz; expected {first.rate}, like {first.name}."
            )
    readers = [Reader(_channel(recording, ref_mic)) for recording in recordings]
    while True:
        parts = [reader.peek(BLOCK) for reader in readers]
        for other, reader, part in zip(recordings, readers, parts, strict=True):
            if len(part) != len(parts[0]):
                found, expected = _length(reader), _length(readers[0])
                raise BssError(
                    f"{other.name}: {found} samples; expected {expected}, like {first.name}."
                )
        if not len(parts[0]):
            return
        for reader in readers:
            reader.drop(len(parts[0]))
        yield np.array(parts)


def _length(reader: Reader) -> int:
    while count := len(reader.peek(BLOCK)):
        reader.drop(count)
    return reader.position


def score_recordings(
    references: Sequence[Recording],
    estimates: Sequence[Recording],
    mix: Recording | None,
    ref_mic: int,
) -> Evaluation:
    for noun, group in ("references", references), ("estimates", estimates):
        if not 0 < len(group) <= MOST_SOURCES:
            raise BssError(f"expected 1 to {MOST_SOURCES} {noun}, not {len(group)}.")
    everything, count = [*references, *estimates, *filter(None, [mix])], len(references)
    sums = Sums.of(_side_by_side(everything, ref_mic), count)
    heard = np.flatnonzero(sums.energies[count:][: len(estimates)])
    # A silent stem has no score. That only matters if a reference needs it.
    spare = range(count, count + len(estimates)) if len(heard) >= count else range(0)
    for index, recording in enumerate(everything):
        if not sums.energies[index] and index not in spare:
            channel = min(ref_mic, len(recording.numbers))
            raise BssError(f"{recording.name}: channel {channel} is silent, so it has no score.")
    table = paired(sums.scores(), heard, mix is not None)
    rows, columns = (table.pop(name).astype(int).tolist() for name in ("reference", "estimate"))
    return Evaluation(
        list(zip(rows, columns, strict=True)),
        {name: values.tolist() for name, values in table.items()},
        [index for index in range(count) if index not in rows],
        [index for index in range(len(estimates)) if index not in columns],
    )
