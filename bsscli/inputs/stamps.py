"""What bss notes in a file that it writes, so as to know the file and its input again."""

import re
import zlib
from pathlib import Path
from typing import NamedTuple

from bsscli import __version__

SOFTWARE = "bsscli"
PIPED = "pipe"  # in place of a path's digest
UNSEALED = "0" * 8
_SEAL = re.compile(rb"bsscli [ -~]{0,100}? crc=([0-9a-f]{8})")
_BLOCK = 1 << 24  # holds everything before the audio


class Stamp(NamedTuple):
    """An audio file's software tag. libsndfile leaves room for 108 characters."""

    input: str = ""  # digest of the input's content
    path: str = ""  # digest of its path
    run: str = ""  # digest of the settings and all inputs
    mic: str = ""  # the channel of the input at which mono audio is heard
    crc: str = ""  # of the whole file, with zeros here

    def text(self) -> str:
        fields = self._replace(crc=UNSEALED)._asdict().items()
        return " ".join([SOFTWARE, __version__, *(f"{k}={value}" for k, value in fields if value)])

    @staticmethod
    def parse(software: str) -> "Stamp | None":
        """The first release wrote no fields."""
        if not software.startswith(SOFTWARE + " "):
            return None
        found = dict(re.findall(r"(\w+)=(\w{1,16})", software, re.ASCII))
        return Stamp(*(found.get(name, "") for name in Stamp._fields))


def checksum(path: Path) -> tuple[str, int | None]:
    """A file's CRC as if it were not sealed, and the place of its seal."""
    with path.open("rb") as file:
        head = bytearray(file.read(_BLOCK))
        place = found.start(1) if (found := _SEAL.search(head)) else None
        if place is not None:
            head[place : place + len(UNSEALED)] = UNSEALED.encode()
        crc = zlib.crc32(head)
        while block := file.read(_BLOCK):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}", place
