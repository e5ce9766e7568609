"""The one way in which a command's results reach the disk.

A command states a `Claim`, and gives `cli.batch.run_jobs` a `Job` of it and a function:

    def work(settings, path, delivery):
        recording = delivery.open(path)
        target = Path(settings.output)
        encoding = own_encoding(recording.files[0], target, length, delivery.journal)
        delivery.audio([Sound(target, encoding, Placed(recording))], blocks)
        return {"anything": "for --json"}

    claim = Claim(settings, [path], named_targets(named=settings.output))
    run_jobs([Job(claim, partial(work, settings, path))], settings)

Before `work` is called, ownership, --force and --no-clobber have been dealt with. What it writes is
staged, given the input's metadata and stamped. When it returns, everything is published together.
"""

import errno
import os
import shutil
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.inputs.audio_file import AudioFile
from bsscli.inputs.formats.metadata import Metadata
from bsscli.inputs.recording import FileRecording
from bsscli.outputs import log
from bsscli.outputs.claims import STDOUT, Claim, Sort, Target, check_claims
from bsscli.outputs.headers import Signal, header_for
from bsscli.outputs.identity import run_digest
from bsscli.outputs.ownership import Ownership
from bsscli.outputs.placing import Opened, Placed
from bsscli.outputs.staging import Orphans, Staging, staged
from bsscli.outputs.writer import INTEGER_BITS, Encoding, fitting_gain, read_back, writer
from bsscli.settings.common import Excerpt
from bsscli.settings.declaration import Values
lazy from bsscli.inputs.synced import SyncedFiles

SCRATCH = Path("\0")  # no file can have this name
Blocks = Iterable[Iterable[NDArray[Any]]]  # each holds a (channel, sample) array for each sound


class AlreadyDone(Exception):
    """--no-clobber has found the results complete."""


class Sound(NamedTuple):
    path: Path  # of a target, or from `Delivery.scratch`
    encoding: Encoding
    placed: Placed | None = None  # where its metadata comes from


def _inode(path: str | Path) -> Hashable | None:
    """Some file systems on Windows number every file 0."""
    with suppress(OSError):
        found = Path(path).stat()
        return found.st_dev, found.st_ino or os.path.normcase(os.path.realpath(path))
    return None


class Ledger:
    """What the jobs of one command share. Files are known by inode, as names can deceive."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        names = {name for claim in claims for name in claim.inputs}
        self.inputs = {_inode(name) for name in names if name != "-"} - {None}
        self.orphans, self.lock = Orphans(), threading.Lock()


class Delivery:
    def __init__(
        self, claim: Claim, journal: Journal, ledger: Ledger, staging: Staging, stack: ExitStack
    ) -> None:
        self.journal, self.targets = journal, list(claim.targets)
        self._claim, self._ledger, self._staging, self._stack = claim, ledger, staging, stack
        self._written: dict[Path, Path] = {}
        self._preset: Callable[[], Values] = dict
        self._settled = ""
        self._opened: list[AudioFile] = []
        self._ownership = Ownership(claim)
        self._check_targets()
        self._check_clobber({self._ownership.run}, final=not self._ownership.record)

    def open(self, path: str, excerpt: Excerpt | None = None) -> FileRecording:
        """It stays open as long as the job."""
        recording = FileRecording(path, excerpt or Excerpt(), self._stack)
        self._opened += recording.files
        return recording

    def open_joined(self, paths: Sequence[str], excerpt: Excerpt) -> Opened:
        """Several files become the channels of one recording, on one clock."""
        if not paths[1:]:
            return self.open(paths[0], excerpt)
        return SyncedFiles([self.open(path) for path in paths], self.journal, excerpt)

    def settle(self, targets: Sequence[Target], preset: Callable[[], Values]) -> None:
        """For a set with a record, once the audio has told what its files and settings are."""
        self.targets, self._preset = list(targets), preset
        check_claims([Claim(self._claim.settings, self._claim.recordings, targets)])
        self._settled = run_digest(self._claim, preset())
        self._check_targets()
        self._check_clobber({self._ownership.run, self._settled}, final=True)

    def _check_clobber(self, runs: set[str], final: bool) -> None:
        if not self._claim.settings.no_clobber:
            return
        if any(self._ownership.is_done(run, self.targets) for run in runs):
            raise AlreadyDone
        for target in self.targets if final else ():
            if self._ownership.is_spared_by_no_clobber(target, runs):
                raise BssError(
                    f"{target.path} exists, but is not the result of this input and these "
                    "settings. To replace it, leave out --no-clobber."
                )

    def _check_targets(self) -> None:
        running = self._claim.settings
        # The record can name the other input, so it speaks first.
        for target in sorted(self.targets, key=lambda target: target.sort is not Sort.RECORD):
            if (path := target.path) == STDOUT:
                continue
            self._staging.current = path
            if (inode := _inode(path)) in self._ledger.inputs:
                raise BssError(
                    f"{path} is an input, and would be overwritten. Choose another name."
                )
            if inode and not path.is_file():
                raise BssError(f"{path} exists and is not a plain file. Choose another name.")
            if (not running.force or running.no_clobber) and (
                objection := self._ownership.objection(target)
            ):
                remedy = ", which --no-clobber forbids" if running.no_clobber else ""
                raise BssError(
                    f"{path} {objection}. Write elsewhere, or replace it with --force{remedy}."
                )
            folder = next(folder for folder in path.absolute().parents if folder.exists())
            if not folder.is_dir():
                raise NotADirectoryError
            if not os.access(folder, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    def _temporary(self, path: Path) -> Path:
        path = self.targets[0].path if path == SCRATCH else path
        return self._staging.private() if path == STDOUT else self._staging.beside(path)

    def scratch(self) -> Path:
        """A path for one sound that is not to be published."""
        return SCRATCH

    def written(self, path: Path) -> Path:
        """Where a file can be read until it is published."""
        return self._written[path]

    def write(self, path: Path, content: bytes) -> None:
        """A target that is not audio."""
        self._written[path] = self._temporary(path)
        self._written[path].write_bytes(content)

    def _writer(
        self, path: Path, target: Target, encoding: Encoding, placed: Placed | None
    ) -> AbstractContextManager[Callable[[NDArray[Any]], None]]:
        stamp, metadata = self._ownership.stamp(target), Metadata()
        if placed:
            stamp = stamp._replace(mic=placed.microphone())
            metadata = placed.metadata(encoding.rate, encoding.length, encoding.bits)
        signal = Signal(encoding.rate, encoding.channels)
        header = header_for(encoding.container(metadata), metadata, stamp.text(), signal)
        if lost := [*header.lost, *metadata.lost]:
            format = encoding.format.replace("WAVEX", "WAV")
            self.journal.notice_once(f"not kept in {format}: {'; '.join(lost)}.")
        return writer(path, encoding, metadata, header)

    def _encode(
        self, sounds: Sequence[Sound], blocks: Blocks, draft: bool
    ) -> tuple[list[Path], float]:
        """Returns the temporaries and the peak. A draft is plain floats."""
        paths, peak = [self._temporary(sound.path) for sound in sounds], 0.0
        targets = {target.path: target for target in self.targets}
        with ExitStack() as stack:
            writers = []
            for path, (name, encoding, placed) in zip(paths, sounds, strict=True):
                if draft or name not in targets:
                    floats = encoding._replace(format="WAV", subtype="FLOAT")
                    writers.append(stack.enter_context(writer(path, floats)))
                    continue
                writers.append(
                    stack.enter_context(self._writer(path, targets[name], encoding, placed))
                )
            for block in blocks:
                for write, part in zip(writers, block, strict=False):
                    peak = max(peak, float(part.max(initial=0)), -float(part.min(initial=0)))
                    write(part)
                    del part
                del block  # before the next one is made
        return paths, peak

    def audio(
        self,
        sounds: Sequence[Sound],
        blocks: Blocks,
        fit: bool = False,
        order: Callable[[], Iterable[int]] | None = None,
    ) -> float:
        """Write sounds side by side. A block's arrays beyond the number of sounds are dropped.

        With `fit`, all get one gain, which is returned, if integer samples would clip or vanish.
        Without it they clip, with a notice. `order` is asked after the last block: the first path
        gets the sound with the first index, and so on.
        """
        for sound in sounds:
            sound.encoding.check()
        integers = [s.encoding.subtype for s in sounds if s.encoding.subtype in INTEGER_BITS]
        draft = fit and bool(integers)
        paths, peak = self._encode(sounds, blocks, draft)
        gain = 1.0
        if draft:
            gain = fitting_gain(peak, min(integers, key=INTEGER_BITS.__getitem__), self.journal)
            for index, (sound, floats) in enumerate(zip(sounds, list(paths), strict=True)):
                scaled = ([block * np.float64(gain)] for block in read_back(floats))
                paths[index] = self._encode([sound], scaled, False)[0][0]
                floats.unlink()
        elif integers and peak > 1:
            self.journal.notice(f"peaks of {20 * np.log10(peak):+.2f} dB clip in integer samples.")
        first = list(order()) if order else []
        ranked = [*first, *range(len(first), len(sounds))]
        self._written |= {s.path: paths[index] for s, index in zip(sounds, ranked, strict=True)}
        return gain

    def publish(self) -> list[Path]:
        """Returns the paths to print."""
        for index, file in enumerate(self._opened):
            for remark in file.remarks:
                self.journal.notice_once(f"{file.name}: {remark}" if index else remark)
        paths = [t.path for t in self.targets if t.path in self._written or t.sort is Sort.RECORD]
        files = {path: self._written[path] for path in paths if path in self._written}
        if preset := self._ownership.preset:
            record = self._ownership.new_record(self._settled, files)
            self.write(preset, log.preset_yaml(self._preset(), record))
        # The record, or else the first file, comes last, so that it stands for a complete set.
        last = preset or paths[0]
        files = {path: self._written[path] for path in sorted(paths, key=last.__eq__)}
        piped = files.pop(STDOUT, None)
        with self._ledger.lock:
            self._ownership.look_again()  # another run may have been quicker
            self._check_targets()
            stale = [
                p for p in self._ownership.stale(paths) if _inode(p) not in self._ledger.inputs
            ]
            self._staging.publish([*filter(None, [preset]), *stale], files)
        if piped:
            self._staging.current = Path("standard output")
            with piped.open("rb") as result:
                shutil.copyfileobj(result, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        return [] if piped else paths


@contextmanager
def delivering(claim: Claim, journal: Journal, ledger: Ledger) -> Iterator[Delivery]:
    with staged(ledger.orphans) as staging, ExitStack() as stack:
        yield Delivery(claim, journal, ledger, staging, stack)
