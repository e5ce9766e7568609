"""The paths of one recording's results."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePath

from bsscli.base.errors import SettingsError
from bsscli.outputs.claims import STDOUT, Sort, Target, named_targets
from bsscli.settings.common import MOST_SOURCES, StemFiles
from bsscli.settings.template import placeholders

FORMATS = ("wav", "flac")
LOSSLESS = {
    ".wav": "WAV",
    ".flac": "FLAC",
    ".aif": "AIFF",
    ".aiff": "AIFF",
    ".caf": "CAF",
    ".w64": "W64",
}


def track_name(path: str) -> str:
    stem = "stdin" if path == "-" else PurePath(path).stem
    # "..wav" would otherwise name the output folder itself, and "...wav" its parent.
    return stem if stem.strip(".") else PurePath(path).name


def format_of(path: str | Path) -> str:
    """libsndfile's name for the format that an output's extension asks for."""
    if Path(path) == STDOUT:
        return "WAV"
    if (suffix := PurePath(path).suffix.lower()) not in LOSSLESS:
        raise SettingsError(f"{path}: an output's name must end in one of {', '.join(LOSSLESS)}.")
    return LOSSLESS[suffix]


def relative(path: Path, folder: str | Path) -> str:
    """With forward slashes. No relative path leads to another drive on Windows."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:
        return path.absolute().as_posix()


def check_format(files: StemFiles) -> None:
    if files.format == "flac" and files.bits == "32f":
        raise SettingsError("FLAC cannot hold 32f samples. Use --bits 24, or --format wav.")
    suffix = PurePath(files.filename).suffix.lower().removeprefix(".")
    if suffix in (*FORMATS, "mp3", "ogg", "aif", "aiff") and suffix != files.format:
        raise SettingsError(
            f"--filename ends in .{suffix}, but --format is {files.format}. End it in .{{ext}}."
        )


@dataclass(frozen=True)
class Layout:
    files: StemFiles
    track: str
    with_report: bool = False
    model: str | None = None

    def _filled(self, template: str, index: int, extension: str) -> Path:
        return Path(
            self.files.output, template.format(track=self.track, index=index, ext=extension)
        )

    def stem(self, index: int, extension: str | None = None) -> Path:
        return self._filled(self.files.filename, index, extension or self.files.format)

    def sidecar(self, name: str) -> Path:
        """Beside the stems if they share a folder; named after the track unless that folder is."""
        folder = PurePath(self.files.filename).parent
        while "index" in placeholders(str(folder)):
            folder = folder.parent
        own = "track" in placeholders(str(folder)) or "track" not in placeholders(
            self.files.filename
        )
        return self._filled(str(folder), 0, self.files.format) / (
            name if own else f"{self.track}.{name}"
        )

    def residual(self, extension: str | None = None) -> Path:
        return self.sidecar(f"residual.{extension or self.files.format}")

    @property
    def log(self) -> Path:
        return self.sidecar("convergence.csv")

    @property
    def report(self) -> Path:
        return self.sidecar("report.html")

    @property
    def preset(self) -> Path:
        """Written last, so it stands for a complete set of results."""
        return self.sidecar("preset.yaml")

    @property
    def turns(self) -> list[Path]:
        return [self.sidecar("turns.rttm"), self.sidecar("turns.txt")]

    def targets(self, sources: int, residual: bool = False, turns: bool = False) -> list[Target]:
        stems = [*map(self.stem, range(1, sources + 1)), *[self.residual()] * residual]
        return [
            *(Target(path, Sort.STEM) for path in stems),
            *named_targets(model=self.model),
            *(Target(path, Sort.SIDECAR) for path in [self.log, *self.turns * turns]),
            *named_targets(report=self.report if self.with_report else None, record=self.preset),
        ]

    def leftovers(self) -> list[list[Target]]:
        rows = [[Target(path, Sort.SIDECAR)] for path in self.turns]
        for extension in FORMATS:
            stems = (self.stem(index + 1, extension) for index in range(MOST_SOURCES))
            rows.append([Target(path, Sort.STEM) for path in stems])
            rows.append([Target(self.residual(extension), Sort.STEM)])
        return [*rows, [Target(self.report, Sort.REPORT)]]
