"""What separating and refining have in common: stems that arrive in blocks and sum to the input."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.dsp.segments import crossfaded
from bsscli.dsp.turns import Turn
from bsscli.inputs.recording import Recording
from bsscli.settings.declaration import Values


class Role(Enum):
    SOURCE = auto()
    RESIDUAL = auto()  # noise, echo and whatever else belongs to no source


class Output(NamedTuple):
    role: Role
    channels: list[int]  # of the recording, at which it is heard; as many for every output


def outputs_at(channels: list[int], sources: int, residual: bool) -> list[Output]:
    return [Output(Role.SOURCE, channels)] * sources + [Output(Role.RESIDUAL, channels)] * residual


class StemStream(ABC):
    recording: Recording
    journal: Journal
    length: int
    overlap: int  # between pieces
    outputs: list[Output]  # the sources come first
    keeps_order: bool = True
    turns: list[Turn] | None = None  # if they are wanted; complete after the last block
    turn_files: bool = True  # or else only a report shows the turns

    @property
    def sources(self) -> int:
        return sum(output.role is Role.SOURCE for output in self.outputs)

    @property
    def residual(self) -> bool:
        return self.outputs[-1].role is Role.RESIDUAL

    @abstractmethod
    def pieces(self) -> Iterator[tuple[int, Floats]]:
        """Overlapping (stem, channel, sample) pieces, each with its start."""

    @abstractmethod
    def preset(self) -> Values:
        """The settings that repeat this run."""

    def summary(self) -> Values:
        """What was found out on the way."""
        return {}

    def blocks(self) -> Iterator[Floats]:
        self._energies = np.zeros(self.sources)
        for block in crossfaded(self.pieces(), self.length, self.overlap):
            energies = np.einsum("nct,nct->n", block, block, dtype=np.float64)
            if not np.isfinite(energies).all():
                raise BssError("the stems overflowed. Try other settings, or another --seed.")
            self._energies += energies[: self.sources]
            yield block
            del block  # before the next one is made

    def order(self) -> Indices:
        """After the last block: which of its stems comes first, second and so on."""
        loudest_first = np.argsort(-self._energies, kind="stable")
        return np.arange(self.sources) if self.keeps_order else loudest_first
