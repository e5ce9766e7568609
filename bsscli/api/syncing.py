"""Separate recorders on one clock, from Python."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bsscli.api.calling import running, track_recordings
from bsscli.base.arrays import Floats
from bsscli.base.journal import Journal
from bsscli.inputs.synced import SyncedRecording


@dataclass(frozen=True)
class Synced:
    tracks: list[Floats]  # all of one length, each with the dimensions that it came with
    rate: int
    offsets: list[float]  # seconds by which each started after the first
    drift_ppm: list[float]  # positive if its clock runs faster than the first's
    gaps: list[list[tuple[float, float]]]  # the start and duration of what each lost, in seconds
    notices: list[str]


def sync(
    tracks: Sequence[ArrayLike], rate: int | Sequence[int], *, jobs: int | None = None
) -> Synced:
    """Put tracks, each (channel, sample) or (sample,), on the first one's clock.

    `rate` is one for all or one for each. The result has the highest, and runs from the earliest
    start to the latest end. Raises BssError if a track shares no sound with the others.
    """
    recordings, journal = track_recordings(tracks, rate, fewest=2), Journal()
    with running(jobs):
        synced = SyncedRecording(recordings, journal, strict=True)
        audio = [np.hstack(list(synced.track_blocks(n))) for n in range(len(tracks))]
    timings = [synced.timing(n) for n in range(len(tracks))]
    return Synced(
        [out[0] if np.ndim(track) == 1 else out for out, track in zip(audio, tracks, strict=True)],
        synced.rate,
        [timing["offset"] for timing in timings],
        [timing["drift_ppm"] for timing in timings],
        [[(gap["start"], gap["duration"]) for gap in timing["gaps"]] for timing in timings],
        journal.notices,
    )
