"""Which existing files a job may replace or delete, and whether its work is already done."""

import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import takewhile
from pathlib import Path

from bsscli.base.errors import BssError
from bsscli.inputs.audio_file import AudioFile
from bsscli.inputs.pipes import describe, on_disk
from bsscli.inputs.stamps import PIPED, Stamp, checksum
from bsscli.outputs import log
from bsscli.outputs.claims import Claim, Sort, Target
from bsscli.outputs.identity import content_digest, located, path_digest, run_digest, version_of
from bsscli.outputs.layout import relative
from bsscli.settings.preset_files import recorded

AUDIO = Sort.NAMED, Sort.AUDIO, Sort.STEM
FOREIGN, EDITED = "was not written by bss", "has been changed since bss wrote it"
OTHER = "was made from another input"
_TIME = r"-?\d+(?:[.,]\d+)?"
# How the first line looks.
_LOOKS = {
    Sort.REPORT: re.escape(log.REPORT_START),
    Sort.LABELS: rf"{_TIME}\t{_TIME}(?:\t[^\t\r\n]*)?\r?$",
    Sort.SIDECAR: "|".join(
        [f"{log.LOG_START}$", r"SPEAKER .* source\d+ <NA> <NA>$", r"(\d+\.\d{3}\t){2}source\d+$"]
    ),
}


def _is_model(path: Path) -> bool:
    failures = OSError, ValueError, NotImplementedError, zipfile.BadZipFile
    with suppress(*failures), zipfile.ZipFile(path) as archive:
        return "bss_model.npy" in archive.namelist()
    return False


def _is_whole_audio(path: Path) -> bool:
    with suppress(BssError), ExitStack() as stack:
        return sum(1 for _ in AudioFile(str(path), stack).blocks(1 << 16, 0, None)) > 0
    return False


class Ownership:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.preset = next((t.path for t in claim.targets if t.sort is Sort.RECORD), None)
        self.run = run_digest(claim, recorded(claim.settings) | {"given": sorted(claim.given)})
        self._checksums: dict[tuple[Path, tuple[int, ...]], str] = {}
        self.look_again()

    def look_again(self) -> None:
        self.record = log.Record.read(self.preset) if self.preset else None

    def _inputs(self, target: Target) -> Sequence[str]:
        return [target.input] if target.input else self.claim.recordings

    def stamp(self, target: Target) -> Stamp:
        """What this run notes in a file. Only where it must does that depend on the path."""
        inputs = self._inputs(target)
        path = path_digest(inputs) if target.sort in (Sort.AUDIO, Sort.RECORD) else ""
        return Stamp(content_digest(inputs), path, "" if target.sort is Sort.STEM else self.run)

    def _crc(self, path: Path) -> str:
        if (version := (path, version_of(path))) not in self._checksums:
            self._checksums[version] = checksum(path)[0]
        return self._checksums[version]

    def _same_input(self, made: Stamp | log.Record, target: Target) -> bool:
        inputs = self._inputs(target)
        same_content = made.input in ("", content_digest(inputs))
        return same_content or made.path in (PIPED, path_digest(inputs))

    def listed(self) -> dict[Path, str]:
        """The files of the earlier set, with their CRCs."""
        if not (self.preset and self.record):
            return {}
        folder = os.path.realpath(self.preset.parent)
        return {Path(os.path.normpath(Path(folder, n))): c for n, c in self.record.files.items()}

    def _listed_crc(self, path: Path) -> str | None:
        return self.listed().get(located(path))

    def _has_our_log(self) -> bool:
        sidecars = (t.path for t in self.claim.targets if t.sort is Sort.SIDECAR)
        return any(log.head(path, 64).startswith(log.LOG_START) for path in sidecars)

    def _vouched_for(self, stamp: Stamp, target: Target) -> bool:
        """Whether a stem was made from an earlier version of the input."""
        if self.record:
            return self.record.input == stamp.input and self._same_input(self.record, target)
        # Snakemake deletes the record before it runs a job again for an edited input.
        edited = max(on_disk(name).stat().st_mtime_ns for name in self._inputs(target))
        return self._has_our_log() and edited > target.path.stat().st_mtime_ns

    def _audio_objection(self, target: Target) -> str | None:
        if (stamp := Stamp.read(target.path)) is None:
            return FOREIGN
        if not (
            self._same_input(stamp, target)
            or (target.sort is Sort.STEM and self._vouched_for(stamp, target))
        ):
            return OTHER
        edited = stamp.crc and stamp.crc != self._crc(target.path) and _is_whole_audio(target.path)
        return EDITED if edited else None

    def objection(self, target: Target) -> str | None:
        """Why the file that is there may not be replaced."""
        path, sort, _ = target
        if sort is Sort.NAMED or not path.is_file() or not path.stat().st_size:
            return None
        if sort in AUDIO:
            return self._audio_objection(target)
        if sort is Sort.MODEL:
            return None if _is_model(path) else f"is not {sort.value}"
        if sort is Sort.RECORD:
            if self.record and not self._same_input(self.record, target):
                return f"{OTHER}, {self.record.name}"
            # With our log beside it, it is our preset, however an editor has saved it since.
            ours = log.head(path).startswith(log.PRESET_START) or self._has_our_log()
            return None if ours else FOREIGN
        if sort is Sort.SIDECAR and (crc := self._listed_crc(path)):
            return None if crc == self._crc(path) else EDITED
        if not re.match(_LOOKS[sort], log.head(path).lstrip(), re.MULTILINE):
            return FOREIGN if sort is Sort.SIDECAR else f"is not {sort.value}"
        # Tracks have no record, so what goes with them is this input's only if they are there.
        tracks = [each.path for each in self.claim.targets if each.sort is Sort.AUDIO]
        alone = sort is Sort.SIDECAR and tracks and not any(map(Path.is_file, tracks))
        return OTHER if alone else None

    def made_by(self, target: Target) -> set[str]:
        """Digests of the run that wrote the file, if it is as that run left it."""
        path, sort, _ = target
        if not path.is_file():
            return set()
        if self.record:
            intact = sort is Sort.RECORD or self._listed_crc(path) == self._crc(path)
            return {self.record.run, self.record.settled} if intact else set()
        if sort not in AUDIO:  # it goes with the audio, which speaks for it
            alone = self.preset or self.objection(target)
            return set() if alone else self.made_by(self.claim.targets[0])
        stamp = Stamp.read(path)
        return {stamp.run} if stamp and stamp.run and stamp.crc == self._crc(path) else set()

    def is_done(self, run: str, targets: Sequence[Target]) -> bool:
        earlier = (Target(path, Sort.SIDECAR) for path in self.listed())
        return all(run in self.made_by(target) for target in (*targets, *earlier))

    def is_spared_by_no_clobber(self, target: Target, runs: set[str]) -> bool:
        """What is unfinished, or records no input, or will be made again as it is, may go."""
        if not target.path.is_file() or target.sort in (Sort.STEM, Sort.SIDECAR, Sort.REPORT):
            return False
        if target.sort is Sort.RECORD and not self.record:
            return False
        stamp = Stamp.read(target.path)
        if stamp and not (stamp.crc and _is_whole_audio(target.path)):
            return False
        return not runs & self.made_by(target)

    def stale(self, run_files: Sequence[Path]) -> Iterator[Path]:
        """Results of an earlier run that this one has no counterpart for."""
        if not self.preset:
            return
        own = {located(path) for path in run_files}
        for path, crc in self.listed().items():
            if path not in own and self._looks_ours(path) and crc == self._crc(path):
                yield path
        for row in self.claim.leftovers() if not self.record and self._has_our_log() else ():
            for target in takewhile(lambda target: target.path.is_file(), row):
                if target.path not in run_files and not self.objection(target):
                    yield target.path

    @staticmethod
    def _looks_ours(path: Path) -> bool:
        """A record could have been made to list any file."""
        if not path.is_file():
            return False
        text, looks = log.head(path), (_LOOKS[Sort.SIDECAR], _LOOKS[Sort.REPORT], r"\Z")
        found = any(re.match(look, text, re.MULTILINE) for look in looks)
        return found or Stamp.read(path) is not None

    def new_record(self, settled: str, files: dict[Path, Path]) -> log.Record:
        """`files` holds where each one of the set is until it is published."""
        assert self.preset
        own, first = self.stamp(Target(self.preset, Sort.RECORD)), self.claim.recordings[0]
        name = describe(first) if own.path == PIPED else "/".join(located(first).parts[-2:])
        folder, crcs = located(self.preset).parent, {}
        for path, staged in files.items():
            sealed = Stamp.read(staged)  # which saves reading it all again
            crcs[relative(located(path), folder)] = sealed.crc if sealed else self._crc(staged)
        return log.Record(name, own.input, own.path, self.run, settled, crcs)
