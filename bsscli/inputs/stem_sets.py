"""Which files `bss eval` compares, and at which channel."""

import re
from collections.abc import Sequence
from pathlib import Path

from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.inputs.recording import FileRecording

EXTENSIONS = {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".caf", ".w64", ".rf64"}
NOT_SOURCES = {"mix", "mixture", "residual"}


def _natural(path: Path) -> list[str]:
    """So that source10 follows source9."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]


def _stems_in(folder: Path) -> list[str]:
    try:
        visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise BssError(f"{folder}: {error.strerror}.") from None
    audio = [path for path in visible if path.suffix.lower() in EXTENSIONS]
    stems = [path for path in audio if path.stem.lower().split(".")[-1] not in NOT_SOURCES]
    stems = [path for path in stems if path.name.startswith("source")] or stems
    if not stems:
        raise BssError(f"{folder}: there are no stems in this folder.")
    return [str(path) for path in sorted(stems, key=_natural)]


def expand_folders(paths: Sequence[str]) -> list[str]:
    return [
        stem
        for path in paths
        for stem in (_stems_in(Path(path)) if Path(path).is_dir() else [path])
    ]


def scored_channel(
    asked: int | None,
    stems: Sequence[FileRecording],
    others: Sequence[FileRecording],
    journal: Journal,
) -> int:
    """Unless one is asked for, the channel at which our mono stems say that they are heard."""
    marked = {mic: stem.name for stem in stems if (mic := stem.files[0].ref_mic)}
    channel, files = asked or next(iter(marked), 1), [other.files[0] for other in others]
    for mic, name in marked.items():
        heard = f"{name} is heard at channel {mic}"
        if mic != channel and any(file.channels > 1 for file in files):
            journal.notice(f"{heard}, so it will score badly against channel {channel}.")
        elif mic > 1 and not asked and any(f.channels == 1 and f.ref_mic != mic for f in files):
            journal.notice(f"{heard}. A mono reference must be too, or the score will be low.")
    return channel
