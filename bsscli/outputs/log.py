"""The files that say what a run did."""

from contextlib import suppress
from pathlib import Path

from bsscli import __version__
from bsscli.base.errors import BssError
from bsscli.settings.declaration import Values
from bsscli.settings.preset_files import FORMAT, as_yaml

PRESET_START, LOG_START = "# Preset format", "stage,iteration,cost"
REPORT_START = "<!doctype html><!-- bss report -->"


def convergence_csv(costs: dict[str, list[float]]) -> bytes:
    rows = [
        f"{stage},{iteration},{cost!r}\n"
        for stage, values in costs.items()
        for iteration, cost in enumerate(map(float, values), 1)
    ]
    return (LOG_START + "\n" + "".join(rows)).encode()


def preset_yaml(values: Values) -> bytes:
    heading = f"{PRESET_START} {FORMAT}, written by bss {__version__}. --preset repeats the run.\n"
    return (heading + as_yaml(values)).encode()


def _starts_with(path: Path, start: str) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(start)) == start.encode()
    return False


def is_report(path: Path) -> bool:
    return path.is_file() and _starts_with(path, REPORT_START)


def _check_ours(path: Path, start: str) -> None:
    """These names are not the user's choice, so a file of theirs may happen to have one."""
    if path.is_file() and path.stat().st_size and not _starts_with(path, start):
        raise BssError(f"{path} was not written by bss, and would be overwritten. Move it away.")


def check_report(path: Path) -> None:
    _check_ours(path, REPORT_START)


def check_preset(path: Path, log: Path) -> None:
    """With our log beside it, it is our preset, however an editor has saved it since."""
    if not _starts_with(log, LOG_START):
        _check_ours(path, PRESET_START)
