"""Apply a repair to every channel of a recording, piece by piece."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from bsscli.base.arrays import Doubles
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.base.text import counted, listed
from bsscli.dsp.segments import overlapping
from bsscli.inputs.recording import FileRecording, Recording, measured_length
from bsscli.restoration.region import Region
from bsscli.settings.repair_settings import DeclickSettings, RepairSettings
lazy from bsscli.restoration.burst_repair import Inpaint
lazy from bsscli.restoration.click_repair import Declick

SHORTEST_RECORDING, PIECE_VALUES = 1024, 4_000_000
MOST_LISTED = 5


class Repair(Protocol):
    noun: str
    piece: int  # samples to take at once
    margin: int  # at each end of a piece, where it cannot be trusted

    def __call__(
        self, signal: Doubles, marked: list[Region] | None
    ) -> tuple[Doubles, list[Region]]:
        """What to take out of a signal of unit power, and the regions that this repairs."""


def _repair(
    settings: RepairSettings, rate: int, marked: list[Region] | None, journal: Journal
) -> Repair:
    if isinstance(settings, DeclickSettings):
        return Declick(settings, rate)
    return Inpaint(settings, rate, marked, journal)


class Restoration[Source: Recording]:
    """In double precision throughout, so that undamaged samples of any format stay as they were."""

    def __init__(
        self,
        recording: Source,
        settings: RepairSettings,
        marked: list[Region] | None,
        journal: Journal,
    ) -> None:
        self.recording, self.marked, self.journal = recording, marked, journal
        self.length, self.regions, self.changed = measured_length(recording), list[Region](), 0
        if self.length < SHORTEST_RECORDING:
            raise BssError(
                f"{self.length} samples are too few to repair; the minimum is {SHORTEST_RECORDING}."
            )
        if (last := max((region.start for region in marked or ()), default=0)) > self.length:
            seconds = (f"{samples / recording.rate:.3f} s" for samples in (last, self.length))
            raise BssError("a label starts at {}, but the audio ends at {}.".format(*seconds))
        if marked:
            self.marked = [label._replace(stop=min(label.stop, self.length)) for label in marked]
        self.repair = _repair(settings, recording.rate, self.marked, journal)

    def _removed(self, signal: Doubles, channel: int, start: int, core: slice) -> Doubles:
        marked = self.marked and [
            region.shifted(-start)
            for region in self.marked
            if region.channel in (None, channel)
            and start <= region.stop
            and region.start < start + len(signal)
        ]
        if marked == [] or not (level := signal.std()):
            return np.zeros(core.stop - core.start)
        removed, regions = self.repair((signal - signal.mean()) / level, marked)
        own = (region for region in regions if core.start <= region.start < core.stop)
        self.regions += [region.shifted(start)._replace(channel=channel) for region in own]
        scaled: Doubles = removed[core] * level
        return scaled

    def blocks(self) -> Iterator[tuple[Doubles, Doubles]]:
        """The repaired audio and the removed part, both (channel, sample)."""
        recording, rate, margin = self.recording, self.recording.rate, self.repair.margin
        longest = max(
            min(self.repair.piece, PIECE_VALUES // len(self.recording.numbers)), 2 * margin
        )
        blocks = (
            recording.blocks(np.float64)
            if isinstance(recording, FileRecording)
            else recording.blocks()
        )
        for start, piece in overlapping(blocks, self.length, longest, 2 * margin):
            size, last = piece.shape[1], start + piece.shape[1] >= self.length
            self.journal.begin_piece(start, size, self.length, rate)
            core = slice(margin if start else 0, size if last else size - margin)
            signals = enumerate(np.ascontiguousarray(piece, np.float64))
            removed = np.array(
                [self._removed(signal, channel, start, core) for channel, signal in signals]
            )
            if not np.isfinite(removed).all():
                raise BssError("the repair overflowed. Try another --method.")
            self.changed += int(np.count_nonzero(removed))
            yield piece[:, core] - removed, removed
        self._tell()

    def _untouched(self) -> list[Region]:
        """The labels that no repair overlaps."""
        starts, stops = np.sort(np.reshape([each[:2] for each in self.regions], (-1, 2)), axis=0).T
        return [
            label
            for label in self.marked or ()
            if np.searchsorted(starts, label.stop, "right") == np.searchsorted(stops, label.start)
        ]

    def _tell(self) -> None:
        count, percent = len(self.regions), self.summary()["percent"]
        self.journal.notice(
            f"repaired {counted(count, self.repair.noun)}: "
            f"{self.changed} samples, {percent:.3g}% of the audio."
        )
        if untouched := self._untouched():
            times = [f"{label.start / self.recording.rate:.3f} s" for label in untouched]
            self.journal.notice(
                f"left {len(times)} of the labels unrepaired, at {listed(times, MOST_LISTED)}: "
                "nothing there stands out from the sound around it."
            )

    def summary(self) -> dict[str, float]:
        share = self.changed / (self.length * len(self.recording.numbers))
        return {
            "regions": len(self.regions),
            "unrepaired": len(self._untouched()),
            "samples": self.changed,
            "percent": round(100 * share, 4),
        }
