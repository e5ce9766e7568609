"""Files are written under hidden names, and take their own only once all of them are whole."""

import hashlib
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

lazy import psutil

from bsscli.base.errors import BssError

_PARTIAL = re.compile(r"(\.bss-[0-9a-f]{12})-(\d{1,9})-\d+\.partial")
_open: set[Staging] = set()
_serials = count()


def abandon_all() -> None:
    """For an interruption. A set that has begun to take its names is completed."""
    for staging in list(_open):
        with suppress(OSError):
            staging.commit()
        staging.discard()


class Orphans:
    """What killed runs left behind. Each folder is listed once, however many jobs write to it."""

    def __init__(self) -> None:
        self._found: dict[Path, dict[str, list[tuple[int, Path]]]] = {}

    def remove(self, folder: Path, prefix: str) -> None:
        if folder not in self._found:
            by_prefix = defaultdict(list)
            for path in folder.glob(".bss-*.partial"):
                if parts := _PARTIAL.fullmatch(path.name):
                    by_prefix[parts[1]].append((int(parts[2]), path))
            self._found[folder] = by_prefix
        for process, path in self._found[folder].pop(prefix, ()):
            # In a container, every run may have the same process number.
            ours = any(path in staging.temporaries for staging in list(_open))
            if not ours and (process == os.getpid() or not psutil.pid_exists(process)):
                path.unlink(missing_ok=True)


class Staging:
    def __init__(self, orphans: Orphans) -> None:
        self.current: Path | None = None  # the target that a failure would be about
        self._orphans = orphans
        self.temporaries: list[Path] = []
        self._new_folder: Path | None = None
        self._steps: list[tuple[Path | None, Path]] = []

    def beside(self, target: Path) -> Path:
        """A new empty file, on the target's file system."""
        self.current = target
        if not target.parent.exists():
            self._new_folder = target.parent
            target.parent.mkdir(parents=True, exist_ok=True)
        prefix = ".bss-" + hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]
        self._orphans.remove(target.parent, prefix)
        path = target.with_name(f"{prefix}-{os.getpid()}-{next(_serials)}.partial")
        self.temporaries.append(path)
        path.write_bytes(b"")
        return path

    def private(self) -> Path:
        """A new empty file that no other user can read."""
        self.current = Path(tempfile.gettempdir())
        descriptor, name = tempfile.mkstemp(prefix="bss-")
        os.close(descriptor)
        self.temporaries.append(Path(name))
        return Path(name)

    def publish(self, stale: list[Path], files: dict[Path, Path]) -> None:
        """Delete, then rename in order, from each target's temporary."""
        steps = [*((None, path) for path in stale), *((now, then) for then, now in files.items())]
        self._steps = steps
        self.commit()

    def commit(self) -> None:
        for temporary, target in self._steps:
            self.current = target
            if temporary is None:
                target.unlink(missing_ok=True)
            elif temporary.exists():
                temporary.replace(target)
            self._steps = self._steps[1:]

    def discard(self) -> None:
        for path in self.temporaries:
            with suppress(OSError):
                path.unlink()
        # Folders higher up may be about to receive the files of other jobs.
        with suppress(OSError):
            if self._new_folder:
                self._new_folder.rmdir()


@contextmanager
def staged(orphans: Orphans) -> Iterator[Staging]:
    _open.add(staging := Staging(orphans))
    try:
        yield staging
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "a file is in the way" if in_the_way else error.strerror
        path = staging.current or error.filename
        raise BssError(f"cannot write {path} ({cause}). Try another --output.") from None
    finally:
        staging.discard()
        _open.discard(staging)
