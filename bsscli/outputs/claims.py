"""What a job will write, and from what. It is stated, and checked, before any work."""

import os
import tempfile
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from bsscli.base.errors import SettingsError
from bsscli.settings.common import Running
from bsscli.settings.declaration import declared
from bsscli.settings.kinds import File, Files

STDOUT = Path("-")


class Sort(Enum):
    """Decides which existing file a target may replace."""

    NAMED = "the audio file that -o names"  # any file
    AUDIO = "audio"  # ours, from the same input
    STEM = "a stem"  # the same, but the record holds the input's path
    SIDECAR = "a file that goes with stems or tracks"
    RECORD = "a preset"  # preset.yaml, which lists its set
    REPORT = "a report of bss"  # any of its sort, as are the next two
    MODEL = "a model"
    LABELS = "a label file"


class Target(NamedTuple):
    path: Path
    sort: Sort
    input: str | None = None  # the one of the claim's recordings that it is made of. Default: all.


@dataclass(frozen=True)
class Claim:
    settings: Running
    recordings: Sequence[str]  # what the results are made of
    targets: Sequence[Target]  # in the order in which they are printed
    guides: Sequence[str] = ()  # other inputs, but for those that the settings name
    given: frozenset[str] = frozenset()  # settings that mean something else when left out
    # Where an earlier run may have left results that no record lists. Each row ends at a gap.
    leftovers: Callable[[], list[list[Target]]] = list

    @property
    def named_inputs(self) -> dict[str, list[str]]:
        """The files that shape the result, by the setting that names them."""
        named = {}
        for name, entry in declared(type(self.settings)).items():
            if entry.recorded and isinstance(entry.kind, File | Files):
                value = getattr(self.settings, name) or ()
                named[name] = [value] if isinstance(value, str) else list(value)
        return named

    @property
    def inputs(self) -> list[str]:
        named = (path for paths in self.named_inputs.values() for path in paths)
        return [*self.recordings, *self.guides, *named]


def named_targets(**paths: str | Path | None) -> list[Target]:
    """For `named_targets(named=settings.output, audio=settings.removed)`; None is left out."""
    return [Target(Path(path), Sort[sort.upper()]) for sort, path in paths.items() if path]


def _check_streams(claims: list[Claim]) -> None:
    shared = claims[0].inputs[len(claims[0].recordings) :]  # the same for every job
    if [*shared, *(path for claim in claims for path in claim.recordings)].count("-") > 1:
        raise SettingsError("standard input ('-') can be read only once.")
    piped = [target for claim in claims for target in claim.targets if target.path == STDOUT]
    if not piped and getattr(claims[0].settings, "output", "") != "-":
        return
    if [target.sort for target in piped] != [Sort.NAMED]:
        raise SettingsError(
            "standard output ('-') can take only a single audio result, through --output. "
            "Give a name instead."
        )
    if claims[0].settings.json:
        raise SettingsError("--json and '--output -' would share standard output. Drop one.")
    if os.isatty(1):
        raise SettingsError("'--output -' would write audio to the terminal. Pipe it somewhere.")


def _is_one_file(first: Path, second: Path) -> bool:
    """Of names that differ at most in case or in how accents are composed. Only the disk knows."""
    if first == second:
        return True
    folder = next(
        each for each in Path(os.path.commonpath([first, second]), "_").parents if each.exists()
    )
    with suppress(OSError), tempfile.TemporaryDirectory(prefix=".bss-", dir=folder) as trial:
        Path(trial, first.relative_to(folder)).mkdir(parents=True)
        return Path(trial, second.relative_to(folder)).exists()
    return False


def check_claims(claims: list[Claim]) -> None:
    """What is wrong with a command line, whatever the files hold."""
    _check_streams(claims)
    writers: dict[str, list[tuple[Path, Claim, str]]] = {}
    for claim in claims:
        for path, _, source in claim.targets:
            real, name = Path(os.path.realpath(path)), source or claim.recordings[0]
            alike = writers.setdefault(unicodedata.normalize("NFD", str(real)).casefold(), [])
            for _, other_claim, other in (each for each in alike if _is_one_file(each[0], real)):
                if other_claim is claim and not source:
                    raise SettingsError(f"two of the outputs would be {path}. Rename one.")
                remedy = "Rename one"
                if hasattr(claim.settings, "filename"):
                    remedy += ", put {track} in --filename, or use --join if they are one recording"
                raise SettingsError(f"{other} and {name} would both write {path}. {remedy}.")
            alike.append((real, claim, name))
