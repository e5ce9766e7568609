"""Files are written under hidden names, and take their own only once all of them are whole."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bsscli.base.errors import BssError, SettingsError

_unfinished: set[Path] = set()


def discard_unfinished() -> None:
    for path in list(_unfinished):
        with suppress(OSError):
            path.unlink()


def is_among(path: Path, files: Iterable[str]) -> bool:
    """Whether it is one of the files, under any name."""
    with suppress(OSError):
        target = path.stat()
        return any(os.path.samestat(target, os.stat(f)) for f in files if os.path.exists(f))  # noqa: PTH110, PTH116
    return False


def check_targets(targets: list[Path], inputs: list[str], no_clobber: bool = False) -> None:
    if len(set(map(os.path.realpath, targets))) < len(targets):
        raise SettingsError("two of the outputs would have the same path. Rename one.")
    for path in targets:
        if is_among(path, inputs):
            raise BssError(
                f"{path} is an input, and would be overwritten. Choose another --output."
            )
        if no_clobber and os.path.lexists(path):
            raise BssError(f"{path} exists, and --no-clobber forbids replacing it.")
        if os.path.exists(path) and not path.is_file():  # noqa: PTH110
            raise BssError(f"{path} exists and is not a plain file. Choose another name.")


class Staging:
    def __init__(self) -> None:
        self.temporaries: list[Path] = []
        self.new_folders: list[Path] = []
        self.current: Path | None = None

    def _make_folder(self, folder: Path) -> None:
        self.new_folders += reversed(
            [path for path in (folder, *folder.parents) if not path.exists()]
        )
        folder.mkdir(parents=True, exist_ok=True)

    def beside(self, target: Path) -> Path:
        """A new empty file, on the target's file system."""
        self.current = target
        self._make_folder(target.parent)
        prefix = ".bss-" + hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]
        _remove_orphans(target.parent, prefix)
        path = target.with_name(f"{prefix}-{os.getpid()}-{len(self.temporaries)}.partial")
        self.temporaries.append(path)
        _unfinished.add(path)
        path.write_bytes(b"")
        return path

    def publish(self, files: dict[Path, Path]) -> None:
        """Rename in order, from each target's temporary."""
        for target, temporary in files.items():
            self.current = target
            self._make_folder(target.parent)
            temporary.replace(target)


def _remove_orphans(folder: Path, prefix: str) -> None:
    """What a killed run left behind for the same target."""
    for path in folder.glob(prefix + "-[0-9]*-*.partial"):
        import psutil

        if not psutil.pid_exists(int(path.name.split("-")[2])):
            path.unlink(missing_ok=True)


@contextmanager
def staged() -> Iterator[Staging]:
    staging = Staging()
    try:
        yield staging
        staging.new_folders.clear()
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise BssError(f"cannot write {staging.current} ({cause}). Try another --output.") from None
    finally:
        for path in staging.temporaries:
            with suppress(OSError):
                path.unlink()
            _unfinished.discard(path)
        # Folders higher up may be about to receive the files of other jobs.
        for folder in staging.new_folders[-1:]:
            with suppress(OSError):
                folder.rmdir()
