"""The settings of `bss sync`."""

from dataclasses import dataclass

from bsscli.settings.common import Running
from bsscli.settings.declaration import setting
from bsscli.settings.kinds import Text


@dataclass(frozen=True)
class SyncSettings(Running):
    output: str = setting("synced", Text("DIR"), "Folder for the results.", "-o", recorded=False)
