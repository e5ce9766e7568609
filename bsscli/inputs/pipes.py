"""Audio is read more than once, which a pipe does not allow, so a pipe is copied to disk first."""

import atexit
import io
import os
import stat
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from bsscli.base.errors import BssError

STDIN = "-"
LIVE_SECONDS = 2.0  # what takes longer to arrive may be a recording that exists nowhere else

_copies: dict[str, Path] = {}
_live: set[str] = set()


def describe(path: str) -> str:
    return "standard input" if path == STDIN else path


def is_pipe(path: str) -> bool:
    with suppress(OSError):
        return path in (STDIN, *_copies) or stat.S_ISFIFO(Path(path).stat().st_mode)
    return False


def _copy(path: str) -> None:
    if path == STDIN and (sys.stdin is None or sys.stdin.isatty()):
        raise BssError("standard input: no audio is piped in. Name a file instead of '-'.")
    began = time.monotonic()
    descriptor, name = tempfile.mkstemp(prefix="bss-capture-")
    _copies[path] = Path(name)
    source = sys.stdin.fileno() if path == STDIN else path
    # Nothing waits in a buffer, so an interruption keeps all that has arrived.
    with io.FileIO(source, closefd=path != STDIN) as pipe, os.fdopen(descriptor, "wb") as copy:
        while part := pipe.read(1 << 20):
            copy.write(part)
            copy.flush()
            if time.monotonic() - began > LIVE_SECONDS:
                _live.add(path)


def on_disk(path: str) -> Path:
    """The file itself, or a copy of all that the pipe held."""
    if not is_pipe(path):
        return Path(path)
    if path not in _copies:
        _copy(path)
    return _copies[path]


def _named(copy: Path) -> Path:
    """So that other programs take it for audio."""
    with suppress(OSError):
        with copy.open("rb") as file:
            suffix = {b"RIFF": ".wav", b"fLaC": ".flac", b"OggS": ".ogg"}.get(file.read(4), "")
        return copy.rename(copy.with_suffix(suffix))
    return copy


def keep_captures(only_live: bool) -> list[Path]:
    """Leave the copies for the user, and say where they are."""
    wanted = [path for path in _copies if path in _live or not only_live]
    return [_named(_copies.pop(path)) for path in wanted if _copies[path].stat().st_size]


@atexit.register
def drop_captures() -> None:
    _live.clear()
    while _copies:
        with suppress(OSError):
            os.remove(_copies.popitem()[1])  # noqa: PTH107
