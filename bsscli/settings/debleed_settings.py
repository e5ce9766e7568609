"""The settings of `bss debleed`."""

from dataclasses import dataclass

from bsscli.settings.common import Reporting
from bsscli.settings.declaration import setting
from bsscli.settings.kinds import Real, Switch, Text


@dataclass(frozen=True)
class Debleeding:
    strength: float = setting(
        1.0, Real(0, 1), "Share of the bleed to take out. 0.5 lowers it by 6 dB, 0.9 by 20 dB."
    )
    turns: bool = setting(
        False, Switch(), "Also write who sounds when, as turns.rttm and as labels in turns.txt."
    )


@dataclass(frozen=True)
class DebleedSettings(Reporting, Debleeding):
    output: str = setting("debled", Text("DIR"), "Folder for the results.", "-o", recorded=False)
