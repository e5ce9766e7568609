"""`declick` and `inpaint` from Python, through the same pipeline and settings as the commands."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bsscli.api.calling import array_recording, array_request, running
from bsscli.base.arrays import Doubles
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.pipelines.repairing import Restoration
from bsscli.restoration.region import Region
from bsscli.settings.preset_files import recorded
from bsscli.settings.repair_settings import (
    DeclickSettings,
    InpaintSettings,
    RepairSettings,
    repair_settings,
)

Labels = Iterable[tuple[Any, ...]]


class Damage(NamedTuple):
    start: float  # seconds
    stop: float
    band: tuple[float, float] | None = None  # Hz; None is all of them
    channel: int | None = None  # the row of the audio; None is all of them


@dataclass(frozen=True)
class Restored:
    audio: Doubles  # shaped as it came, and equal to it outside the damage
    removed: Doubles
    damage: list[Damage]  # that was repaired, in order. It can be given back as `labels`.
    settings: dict[str, Any]
    notices: list[str]


def _region(label: tuple[Any, ...], rate: int, channels: int) -> Region:
    try:
        start, stop, band, channel = Damage(*label)
        low, high = band or (0, rate)
        if 0 <= start <= stop and 0 <= low <= high and channel in (None, *range(channels)):
            return Region(round(start * rate), round(stop * rate), band, channel)
    except TypeError, ValueError, OverflowError:
        pass
    raise BssError(
        f"a label is (start, stop) in seconds, then perhaps (low, high) in Hz and a row of the "
        f"audio. {label!r} is not."
    )


def _restore(
    kind: type[RepairSettings],
    audio: ArrayLike,
    rate: int,
    labels: Labels | None,
    preset: str | None,
    options: dict[str, Any],
) -> Restored:
    request = array_request(kind, options, preset, "removed", "save_labels")
    settings, journal = repair_settings(kind, request, labels is not None), Journal()
    recording = array_recording(audio, rate)
    marked = None
    if labels is not None:
        marked = [_region(label, recording.rate, len(recording.numbers)) for label in labels]
    with running(settings.jobs):
        restoration = Restoration(recording, settings, marked, journal)
        removed = np.hstack([part for _, part in restoration.blocks()]).reshape(np.shape(audio))
    damage = [
        Damage(start / rate, stop / rate, band, channel)
        for start, stop, band, channel in sorted(restoration.regions, key=lambda found: found.start)
    ]
    repaired = np.asarray(audio, np.float64) - removed
    return Restored(repaired, removed, damage, recorded(settings), journal.notices)


def declick(
    audio: ArrayLike,
    rate: int,
    *,
    labels: Labels | None = None,
    preset: str | None = None,
    **options: Any,
) -> Restored:
    """Find and repair the clicks of (channel, sample) or (sample,) audio.

    With `labels`, each (start, stop) in seconds or a `Damage`, those are repaired and no others.
    Options are the long flags, with underscores.
    """
    return _restore(DeclickSettings, audio, rate, labels, preset, options)


def inpaint(
    audio: ArrayLike,
    rate: int,
    *,
    labels: Labels | None = None,
    preset: str | None = None,
    **options: Any,
) -> Restored:
    """Find and repair the beeps, chirps and glitches of (channel, sample) or (sample,) audio.

    With `labels`, each (start, stop) in seconds or a `Damage`, those are repaired and no others.
    Options are the long flags, with underscores.
    """
    return _restore(InpaintSettings, audio, rate, labels, preset, options)
