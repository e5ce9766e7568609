"""Read the stems that `bss eval` compares, from files and folders."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError, naming
from bsscli.inputs.recording import FileRecording, checked_blocks
from bsscli.settings.common import Excerpt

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


def _read_channel(path: str, channel: int) -> tuple[Floats, int]:
    with ExitStack() as stack, naming(path):
        recording = FileRecording([path], Excerpt(), stack)
        count = len(recording.numbers)
        if 1 < count < channel:
            raise BssError(f"--ref-mic asks for channel {channel}, but there are {count}.")
        signal = np.concatenate(
            [block[min(channel, count) - 1] for block in checked_blocks(recording)]
        )
        if not signal.any():
            raise BssError(f"channel {min(channel, count)} is silent, so it has no score.")
    return signal, recording.rate


def read_alike(paths: Sequence[str], channel: int) -> Floats:
    """One channel of each file, or its only one, as (file, sample)."""
    signals, rates = zip(*(_read_channel(path, channel) for path in paths), strict=True)
    for path, signal, rate in zip(paths, signals, rates, strict=True):
        if (len(signal), rate) != (len(signals[0]), rates[0]):
            raise BssError(
                f"{path}: {len(signal)} samples at {rate} Hz; expected {len(signals[0])} at "
                f"{rates[0]} Hz, like {paths[0]}."
            )
    return np.array(signals)
