"""Where each moment of a track lies on the common clock."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles


class Run(NamedTuple):
    """A stretch recorded without a break. Between these points, the lag is a straight line."""

    own: Doubles
    lags: Doubles

    @property
    def common(self) -> Doubles:
        return self.own + self.lags

    @property
    def steady(self) -> bool:
        """Whether it keeps the common clock's pace exactly."""
        return not np.ptp(self.lags)

    def part(self, start: float, stop: float, delay: float = 0) -> Run:
        own = np.array([start, *self.own[(self.own > start) & (self.own < stop)], stop])
        return Run(own, np.interp(own, self.own, self.lags + delay))


@dataclass(frozen=True)
class Clock:
    runs: tuple[Run, ...]
    guessed: float = 0  # seconds, the longest stretch in which nothing bore it out

    @staticmethod
    def steady(duration: float) -> Clock:
        return Clock((Run(np.array([0, duration]), np.zeros(2)),))

    @property
    def start(self) -> float:
        return float(self.runs[0].lags[0])

    @property
    def stop(self) -> float:
        return float(self.runs[-1].common[-1])

    @property
    def drift(self) -> float:
        """By what fraction it runs faster than the common clock, on average."""
        gained = sum(run.lags[0] - run.lags[-1] for run in self.runs)
        return float(gained / sum(np.ptp(run.common) for run in self.runs))

    def gaps(self) -> list[tuple[float, float]]:
        """The start and length, on the common clock, of what the recorder lost."""
        ends = [run.common[[0, -1]] for run in self.runs]
        edges = np.concatenate(ends)[1:-1].reshape(-1, 2)
        return [(float(start), float(stop - start)) for start, stop in edges if stop - start > 1e-6]

    def own_times(self, common: Doubles) -> Doubles:
        """NaN where the recorder has nothing."""
        own = np.full(len(common), np.nan)
        for run in self.runs:
            inside = slice(*np.searchsorted(common, run.common[[0, -1]]))
            own[inside] = np.interp(common[inside], run.common, run.own)
        return own

    def paused(self, time: float, length: float) -> Clock:
        """With a gap at a time on the common clock, and all that follows so much later."""
        runs = []
        for run in self.runs:
            cut = float(np.interp(time, run.common, run.own))
            parts = (run.own[0], cut, 0), (cut, run.own[-1], length)
            runs += [run.part(*part) for part in parts if part[0] < part[1]]
        return Clock(tuple(runs), self.guessed)


def untangled(clock: Clock, others: list[Clock]) -> tuple[Clock, list[Clock]]:
    """Where a track's runs overlap, it holds sound that the others lost. Give them a gap there."""
    runs = list(clock.runs)
    for index in range(1, len(runs)):
        time = runs[index].common[0]
        if (lost := runs[index - 1].common[-1] - time) > 0:
            others = [other.paused(time, lost) for other in others]
            runs[index:] = [Run(run.own, run.lags + lost) for run in runs[index:]]
    return Clock(tuple(runs), clock.guessed), others
