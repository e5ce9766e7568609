"""What a run has to tell: the cost of every iteration, and notices."""

import math
from collections.abc import Iterable
from itertools import islice

from bsscli.base.errors import BssError


class Journal:
    """Keeps a run's record. The command line's subclass also shows it as it grows."""

    def __init__(self) -> None:
        self.costs: dict[str, list[float]] = {}
        self.notices: list[str] = []
        self.stages: dict[str, None] = {}  # of a recipe, in the order in which they first ran
        self.prefix = ""  # names the part of a long recording that is being worked on

    def notice(self, text: str) -> None:
        self.notices.append(text)

    def notice_once(self, text: str) -> None:
        """For what every segment or file would repeat."""
        if text not in self.notices:
            self.notice(text)

    def begin_piece(self, start: int, size: int, length: int, rate: int) -> None:
        """The stages that follow work on `size` samples from `start`, of `length` in all."""
        if size < length:
            self.begin_part(start / rate, length / rate)

    def begin_part(self, start: float, duration: float) -> None:
        """The same in seconds, and only for recordings of several pieces."""
        self.prefix = f"{start:.1f}s/"

    def record(self, stage: str, cost: float, planned: int) -> None:
        """Note one iteration of a stage that will run at most `planned`."""
        self.costs.setdefault(stage, []).append(cost)

    def take_over(self, other: Journal) -> None:
        """Add the record of work that was done on the side."""
        self.stages |= other.stages
        for stage, costs in other.costs.items():
            self.follow(stage, costs, len(costs))

    def follow(
        self,
        stage: str,
        costs: Iterable[float],
        limit: int,
        least_drop: float = 0,
        remedy: str = "",
    ) -> list[float]:
        """Run a solver for `limit` iterations, or until one gains less than `least_drop`."""
        name, previous, runs = self.prefix + stage, math.inf, 1
        while name in self.costs:  # as when each channel has its turn
            runs += 1
            name = f"{self.prefix}{stage}-{runs}"
        for cost in islice(costs, limit):
            if not math.isfinite(cost):
                remedy = remedy or "Try another --seed or milder settings."
                raise BssError(f"stage {stage} diverged. {remedy}")
            self.record(name, float(cost), limit)
            if least_drop and previous - cost < least_drop:
                break
            previous = cost
        return self.costs.get(name, [])


def run_unlogged(costs: Iterable[float], iterations: int) -> None:
    """Run a solver whose fit is only a means to another."""
    for _ in islice(costs, iterations):
        pass
