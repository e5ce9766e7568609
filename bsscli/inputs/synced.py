"""Several recordings as one, on the first one's clock. `sync`, `debleed` and `--join` share it."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError, naming
from bsscli.base.journal import Journal
from bsscli.base.text import listed
from bsscli.base.threads import each_in_parallel
from bsscli.clocks.clock import Clock
from bsscli.clocks.guide import Guide
from bsscli.clocks.recorders import place
from bsscli.clocks.resampling import extent, retimed
from bsscli.inputs.audio_file import AudioFile
from bsscli.inputs.recording import (
    FileRecording,
    Recording,
    checked_blocks,
    sample_range,
    select_channels,
)
from bsscli.settings.common import Excerpt

MOST_TRACKS = 64
WHOLE = Excerpt()
WIDE = "PCM_32", "DOUBLE"
MOST_TRIED = 8  # channels of a track, one by one
MOST_LISTED = 3  # gaps in a notice
LONGEST_GUESS = 300.0  # seconds for which a drift is extrapolated without a word


class SyncedRecording:
    """The tracks' channels in order, at the highest rate, from the earliest start to the last end.

    Where a track has nothing there is silence. One that keeps the first one's pace and has that
    rate is copied bit for bit. Tracks of equal length and rate are taken to come from one recorder
    unless their sound says otherwise; if `strict`, they too must share some sound.
    """

    def __init__(
        self,
        tracks: Sequence[Recording],
        journal: Journal,
        excerpt: Excerpt = WHOLE,
        strict: bool = False,
    ) -> None:
        if len(tracks) > MOST_TRACKS:
            raise BssError(f"{len(tracks)} tracks are too many; the limit is {MOST_TRACKS}.")
        self.tracks, self.name, self.start = tracks, tracks[0].name, excerpt.start
        self.rate = max(track.rate for track in tracks)
        ends = list(accumulate(len(track.numbers) for track in tracks))
        # Each track's rows of a block, unless the excerpt picks channels.
        self.rows = [slice(*pair) for pair in zip([0, *ends], ends, strict=False)]
        self.numbers = select_channels(ends[-1], excerpt.channels)
        start, stop = sample_range(excerpt, self.rate)
        self.clocks = _clocks(tracks, excerpt, strict)
        edges = np.concatenate([self._extents(index) for index in range(len(tracks))])
        self.lead = -int(edges.min())  # samples before the first track starts
        self._span = range(edges.min(), edges.max())[start:stop]
        self.length = len(self._span)
        for index in range(len(tracks)):
            for remark in self._remarks(index):
                journal.notice(f"{tracks[index].name} {remark}" if index else f"it {remark}")

    def _extents(self, index: int) -> list[tuple[int, int]]:
        return [extent(run, self.tracks[index].rate, self.rate) for run in self.clocks[index].runs]

    def recorded(self, index: int) -> list[tuple[int, int]]:
        """The spans of samples in which a track's recorder ran. Elsewhere it is silent."""
        spans = np.clip(np.array(self._extents(index)) - self._span.start, 0, self.length)
        return [(int(start), int(stop)) for start, stop in spans if start < stop]

    def timing(self, index: int) -> dict[str, Any]:
        """What --json says of a track. A gap's start is in seconds of the result."""
        clock, lead = self.clocks[index], self.lead / self.rate
        return {
            "offset": round(clock.start, 6) + 0.0,
            "drift_ppm": round(1e6 * clock.drift, 3) + 0.0,
            "gaps": [
                {"start": round(start + lead, 3), "duration": round(length, 6)}
                for start, length in clock.gaps()
            ],
        }

    def _remarks(self, index: int) -> Iterator[str]:
        clock, lead = self.clocks[index], self.lead / self.rate
        if clock.start or clock.drift:
            late = f"{abs(clock.start):.3f} s {'earlier' if clock.start < 0 else 'later'}"
            pace = f"{1e6 * abs(clock.drift):.2f} ppm {'slow' if clock.drift < 0 else 'fast'}"
            yield (
                f"started {late}, and its clock runs {pace}." if clock.drift else f"started {late}."
            )
        if gaps := [f"{1e3 * size:.1f} ms at {time + lead:.2f} s" for time, size in clock.gaps()]:
            yield f"lost {listed(gaps, MOST_LISTED)}; silence fills in."
        if clock.guessed > LONGEST_GUESS:
            yield f"has {clock.guessed:.0f} s without shared sound, where its clock is a guess."

    def _retimed(self, index: int, blocks: Iterator[Floats]) -> Iterator[Floats]:
        return retimed(blocks, self.clocks[index], self.tracks[index].rate, self.rate, self._span)

    def track_blocks(self, index: int) -> Iterator[Floats]:
        """All the channels of one track."""
        return self._retimed(index, self.tracks[index].blocks())

    def blocks(self) -> Iterator[Floats]:
        for parts in zip(*map(self.track_blocks, range(len(self.tracks))), strict=True):
            yield np.concatenate(parts)[np.array(self.numbers) - 1]


class SyncedFiles(SyncedRecording):
    tracks: Sequence[FileRecording]

    @property
    def files(self) -> list[AudioFile]:
        return [track.files[0] for track in self.tracks]

    def exact_blocks(self) -> Iterator[tuple[Floats, ...]]:
        """A block of each track at a time, in double precision where its samples need that."""
        types = [np.float64 if file.subtype in WIDE else np.float32 for file in self.files]
        streams = (self._retimed(n, track.blocks(types[n])) for n, track in enumerate(self.tracks))
        return zip(*streams, strict=True)


def _guide(excerpt: Excerpt, channel: int | None, track: Recording) -> Guide:
    """Of one channel, or else the last; or of all."""
    # A bad sample outside an excerpt is no reason to refuse it.
    whole = not (excerpt.channels or excerpt.start or excerpt.duration)
    with naming(track.name):
        blocks = checked_blocks(track) if whole else track.blocks()
        if channel is not None:
            blocks = (block[: channel + 1][-1:] for block in blocks)
        if not (guide := Guide.of(blocks, track.rate)).duration:
            raise BssError("there is no audio.")
    return guide


def _clocks(tracks: Sequence[Recording], excerpt: Excerpt, strict: bool) -> list[Clock]:
    """If need be from single channels, as a loud one with other sound drowns the rest."""
    widest, failures = max(len(track.numbers) for track in tracks), []
    for channel in None, *range(min(widest, MOST_TRIED) if widest > 1 else 0):
        guides, shapes = each_in_parallel(partial(_guide, excerpt, channel), tracks), []
        for track, guide in zip(tracks, guides, strict=True):
            length, stop = round(guide.duration * track.rate), sample_range(excerpt, track.rate)[1]
            shapes.append((track.rate, min(length, stop or length)))
        if len(placed := place(guides, shapes, trusting=not strict)) == len(tracks):
            return [placed[index] for index in range(len(tracks))]
        failures.append(set(placed))
    most = max(failures, key=len)
    lost = [track.name for index, track in enumerate(tracks) if index not in most]
    raise _unrelated(lost, [tracks[index].name for index in sorted(most)])


def _unrelated(lost: list[str], placed: list[str]) -> BssError:
    verb, it = ("share", "them") if lost[1:] else ("shares", "it")
    return BssError(
        f"{' and '.join(lost)} {verb} no sound with {' or '.join(placed)}, so there is nothing to "
        f"line {it} up by. Leave {it} out, or add a recording that hears both."
    )
