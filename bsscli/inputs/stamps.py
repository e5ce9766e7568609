"""What bss notes in a file that it writes, so as to know the file and its input again."""

import re
import zlib
from pathlib import Path
from typing import NamedTuple

from bsscli import __version__

SOFTWARE = "bsscli"
PIPED = "pipe"  # in place of a path's digest
UNSEALED = "0" * 8
_REACH = 1 << 13  # it comes right after the description of the samples
_CONTAINERS = b"RIFF", b"RF64", b"riff", b"FORM", b"caff", b"fLaC"
# The first release wrote no fields.
_STAMP = re.compile(rb"bsscli [\w.+]{1,32}(?: \(libsndfile|((?: \w+=\w+){0,4} crc=([0-9a-f]{8})))")


class Stamp(NamedTuple):
    """An audio file's software tag."""

    input: str = ""  # digest of the input's content
    path: str = ""  # digest of its path
    run: str = ""  # digest of the settings and all inputs
    mic: str = ""  # the channel of the input at which mono audio is heard
    crc: str = ""  # of the whole file, with zeros here

    def text(self) -> str:
        fields = self._replace(crc=UNSEALED)._asdict().items()
        return " ".join([SOFTWARE, __version__, *(f"{k}={value}" for k, value in fields if value)])

    @staticmethod
    def read(path: Path) -> Stamp | None:
        try:
            with path.open("rb") as file:
                found = _find(file.read(_REACH))
        except OSError:
            return None
        fields = dict(re.findall(r"(\w+)=(\w+)", (found[1] or b"").decode())) if found else {}
        return Stamp(*(fields.get(name, "") for name in Stamp._fields)) if found else None


def _find(head: bytes) -> re.Match[bytes] | None:
    return _STAMP.search(head) if head.startswith(_CONTAINERS) else None


def checksum(path: Path) -> tuple[str, int | None]:
    """A file's CRC as if it were not sealed, and the place of its seal."""
    with path.open("rb") as file:
        found = _find(head := file.read(_REACH))
        place = found.start(2) if found and found[2] else None
        if place is not None:
            head = head[:place] + UNSEALED.encode() + head[place + len(UNSEALED) :]
        crc = zlib.crc32(head)
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f"{crc:08x}", place
