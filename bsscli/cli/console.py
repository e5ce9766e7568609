"""Results go to standard output; notices and progress go to standard error."""

import os
import sys
from functools import cache
from typing import Any

import click
lazy from numba.core import event
lazy from tqdm import tqdm

from bsscli.base.journal import Journal
from bsscli.settings.common import Running


def say(text: str) -> None:
    line = "bss: " + text.replace("\n", "\\n")
    if "tqdm" in sys.modules:
        sys.modules["tqdm"].tqdm.write(line, sys.stderr)  # above any bars
    else:
        click.echo(line, err=True)


def print_result(text: str) -> None:
    """As bytes, so that a file's name comes out as it went in, whatever the locale."""
    click.echo(os.fsencode(text))


@cache
def announce_compiling() -> None:
    class Announcer(event.Listener):  # type: ignore[misc]
        told = False

        def on_start(self, _: object) -> None:
            if not self.told:
                self.told = True
                say("compiling for this processor; later runs will skip this.")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())


class Console(Journal):
    """Shows a bar for each stage of a short recording, or one for the whole of a long one."""

    def __init__(self, name: str, running: Running, bars: bool = True) -> None:
        super().__init__()
        self.name, self.running = name, running
        self._bars = bars and not running.quiet and bool(sys.stderr) and sys.stderr.isatty()
        self._bar: Any = None
        self._stage = ""

    def notice(self, text: str) -> None:
        super().notice(text)
        if not self.running.quiet:
            say(f"{self.name}: {text}")

    def _new_bar(self, total: float, label: str, unit: str) -> None:
        self._close_bar()
        self._bar = tqdm(
            total=total, desc=label, unit=unit, leave=False, dynamic_ncols=True, delay=0
        )

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None

    def begin_part(self, start: float, duration: float) -> None:
        if self._bars:
            if not self.prefix:
                self._new_bar(round(duration), self.name, "s")
            self._bar.update(int(start) - self._bar.n)
        super().begin_part(start, duration)

    def record(self, stage: str, cost: float, planned: int) -> None:
        super().record(stage, cost, planned)
        fresh = stage != self._stage
        if fresh:
            self._end_stage()
            self._stage = stage
        if self._bars:
            if fresh and not self.prefix:
                self._new_bar(planned, stage, "it")
            self._bar.set_postfix(cost=f"{cost:.6g}", refresh=fresh)
            self._bar.update(not self.prefix)

    def _end_stage(self) -> None:
        if self._stage and self.running.verbose and not self.running.quiet:
            costs = self.costs[self._stage]
            change = f"cost {costs[0]:.6g} to {costs[-1]:.6g}"
            say(f"{self.name}: {self._stage}: {len(costs)} iterations, {change}")

    def close(self) -> None:
        self._end_stage()
        self._close_bar()
