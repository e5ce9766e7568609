"""Close microphones without their bleed, from Python."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bsscli.api.calling import array_request, running, track_recordings
from bsscli.base.arrays import Floats
from bsscli.base.journal import Journal
from bsscli.dsp.turns import Turn
from bsscli.inputs.synced import SyncedRecording
from bsscli.pipelines.bleed_removal import BleedRemoval
from bsscli.settings.debleed_settings import DebleedSettings


@dataclass(frozen=True)
class Debled:
    tracks: list[Floats]  # all of one length, each with the dimensions that it came with
    rate: int
    offsets: list[float]  # seconds by which each started after the first
    drift_ppm: list[float]  # positive if its clock runs faster than the first's
    turns: list[Turn] | None  # source n is the owner of channel n, counted through all tracks
    notices: list[str]


def debleed(
    tracks: Sequence[ArrayLike] | Floats,
    rate: int | Sequence[int],
    *,
    strength: float = 1.0,
    turns: bool = False,
    jobs: int | None = None,
) -> Debled:
    """Leave each close microphone with only its own source.

    `tracks` is a (microphone, sample) array, whose rows share a clock, or a list of tracks that are
    each (channel, sample) or (sample,), which are put on one clock as by `sync`. `rate` is one for
    all or one for each.
    """
    options = {"strength": strength, "turns": turns, "jobs": jobs}
    settings = DebleedSettings(**array_request(DebleedSettings, options, None).given)
    given = [tracks] if isinstance(tracks, np.ndarray) else tracks
    recordings, journal = track_recordings(given, rate), Journal()
    with running(jobs):
        synced = SyncedRecording(recordings, journal)
        removal = BleedRemoval(synced, settings, journal)
        audio = np.hstack(list(removal.blocks()))
    parts = [
        audio[rows.start if np.ndim(track) == 1 else rows]
        for rows, track in zip(synced.rows, given, strict=True)
    ]
    timings = [synced.timing(n) for n in range(len(given))]
    return Debled(
        list(audio) if isinstance(tracks, np.ndarray) else parts,
        synced.rate,
        [timing["offset"] for timing in timings],
        [timing["drift_ppm"] for timing in timings],
        removal.turns() if turns else None,
        journal.notices,
    )
