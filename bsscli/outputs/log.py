"""The files that say what a run did."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bsscli import __version__
from bsscli.base.text import decoded
from bsscli.settings.declaration import Values
from bsscli.settings.preset_files import FORMAT, MOST_BYTES, as_yaml

PRESET_START, LOG_START = "# Preset format", "stage,iteration,cost"
REPORT_START = "<!doctype html><!-- bss report -->"
RECORD_START = "# Made from: "


def convergence_csv(costs: dict[str, list[float]]) -> bytes:
    rows = [
        f"{stage},{iteration},{cost!r}\n"
        for stage, values in costs.items()
        for iteration, cost in enumerate(map(float, values), 1)
    ]
    return (LOG_START + "\n" + "".join(rows)).encode()


def head(path: Path, size: int = MOST_BYTES) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return decoded(file.read(size))
    return ""


class Record(NamedTuple):
    """A comment in preset.yaml, which ties a set of files to its input."""

    name: str  # of the input, for people
    input: str  # digests, as in a Stamp
    path: str
    run: str
    settled: str  # as `run`, but of the settings that the request came to
    files: dict[str, str]  # the CRC of each, by its path from the preset's folder

    @staticmethod
    def read(preset: Path) -> Record | None:
        found = re.search(f"^{RECORD_START}(.*)", head(preset), re.MULTILINE)
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            record = Record(**json.loads(found[1] if found else ""))
            texts = [*record[:-1], *record.files, *record.files.values()]
            if all(isinstance(text, str) and "\0" not in text for text in texts):
                return record
        return None


def preset_yaml(values: Values, record: Record) -> bytes:
    heading = f"{PRESET_START} {FORMAT}, written by bss {__version__}. --preset repeats the run.\n"
    return f"{heading}{as_yaml(values)}{RECORD_START}{json.dumps(record._asdict())}\n".encode()
