"""Digests that tell whether two runs had the same input and settings."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from bsscli.base.errors import BssError
from bsscli.inputs.labels import read_labels
from bsscli.inputs.pipes import describe, is_pipe, on_disk
from bsscli.inputs.stamps import PIPED
from bsscli.outputs.claims import Claim
from bsscli.settings.common import MOST_FILE_CHANNELS
from bsscli.settings.declaration import Values, key


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def version_of(path: Path) -> tuple[int, ...]:
    """Differs once the file has been changed or replaced."""
    found = path.stat()
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


@lru_cache(4096)
def _file_digest(path: Path, _version: tuple[int, ...]) -> str:
    if not path.is_file():  # a device may never end, and its reader will refuse it
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_digest(inputs: Sequence[str]) -> str:
    digests = []
    for name in inputs:
        try:
            path = on_disk(name)
            digests.append(_file_digest(path, version_of(path)))
        except OSError as error:
            raise BssError(f"{describe(name)}: {error.strerror}.") from None
    return _digest(digests)


def located(path: str | Path) -> Path:
    """A link to a folder may come to lead elsewhere, so it is followed. An edit may replace a
    link to a file, as in git-annex, so that is not."""
    return Path(os.path.realpath(Path(path).parent), Path(path).name)


def path_digest(inputs: Sequence[str]) -> str:
    if any(map(is_pipe, inputs)):
        return PIPED
    return _digest([os.path.normcase(located(name)) for name in inputs])


def run_digest(claim: Claim, values: Values) -> str:
    """Of the command, its settings and all that it reads, but of no path."""
    values = dict(values)
    for name, paths in claim.named_inputs.items():
        # Labels mean the same however an editor has saved them.
        labels = name == "labels" and [
            read_labels(path, 10**7, MOST_FILE_CHANNELS) for path in paths
        ]
        values[key(name)] = labels or content_digest(paths)
    recordings = content_digest([*claim.recordings, *claim.guides])
    return _digest([type(claim.settings).__name__, recordings, values])
