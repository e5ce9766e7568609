"""Where an output lies in its input, which decides the metadata that it inherits."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from bsscli.inputs.formats.metadata import Cue, Metadata
from bsscli.inputs.recording import FileRecording
lazy from bsscli.inputs.synced import SyncedFiles

type Opened = FileRecording | SyncedFiles

DAY = 24 * 3600


def _element(name: bytes) -> re.Pattern[bytes]:
    """iXML is edited as text, so that whatever a recorder put there stays as it is."""
    return re.compile(rb"(?<=<%b>)\s*\d{1,19}\s*(?=</%b>)" % (name, name))


def _number(xml: bytes, name: bytes) -> int:
    return int(found[0]) if (found := _element(name).search(xml)) else 0


def _with_numbers(xml: bytes, **numbers: int) -> bytes:
    for name, number in numbers.items():
        xml = _element(name.encode()).sub(b"%d" % number, xml)
    return xml


def _items(xml: bytes, name: bytes) -> tuple[bytes, list[bytes], bytes]:
    """What comes before a list's items, the items, and what comes after them."""
    opening, closing = b"<%b>" % name, b"</%b>" % name
    before, *items = xml.split(opening)
    after = items[-1].partition(closing)[2] if items else b""
    return before, [opening + item.partition(closing)[0] + closing for item in items], after


def _with_tracks(xml: bytes, numbers: list[int]) -> bytes:
    before, tracks, after = _items(xml, b"TRACK")
    known = {_number(t, b"INTERLEAVE_INDEX") or n: t for n, t in enumerate(tracks, 1)}
    kept = [
        _with_numbers(known[number], INTERLEAVE_INDEX=place)
        for place, number in enumerate(numbers, 1)
        if number in known
    ]
    return _with_numbers(before + b"".join(kept) + after, TRACK_COUNT=len(kept))


def _with_sync_points(xml: bytes, start: Fraction, scale: Fraction, length: int) -> bytes:
    """`start` is in samples of the input, each of which becomes `scale` samples."""
    before, points, after = _items(xml, b"SYNC_POINT")
    kept = []
    for point in points:
        old = (_number(point, b"SYNC_POINT_HIGH") << 32) + _number(point, b"SYNC_POINT_LOW")
        high, low = divmod(new := round((old - start) * scale), 1 << 32)
        if b"ABSOLUTE" in point:
            kept.append(point)
        elif 0 <= new <= length:
            kept.append(_with_numbers(point, SYNC_POINT_HIGH=high, SYNC_POINT_LOW=low))
    return _with_numbers(before + b"".join(kept) + after, SYNC_POINT_COUNT=len(kept))


class Placed(NamedTuple):
    recording: Opened
    channels: Sequence[int] | None = None  # the rows of its blocks that are kept. Default: all.
    start: float = 0.0  # seconds into the recording at which the output starts; may be negative
    speed: float = 1.0  # seconds of the recording, at its stated rate, in a second of the output
    # Outputs with a common start all take the timecode of the first of these that has one.
    timeline: Sequence[Placed] = ()

    @property
    def numbers(self) -> list[int]:
        """Of its channels in the input, from 1."""
        numbers = self.recording.numbers
        return list(numbers) if self.channels is None else [numbers[row] for row in self.channels]

    @property
    def _available(self) -> int:
        return sum(file.channels for file in self.recording.files)

    @property
    def _seconds(self) -> Fraction:
        """Into the file."""
        rate = self.recording.rate
        return Fraction(round(self.recording.start * rate), rate) + Fraction(self.start)

    def microphone(self) -> str:
        """The channel at which it is heard, if it is just one of several."""
        return str(self.numbers[0]) if self._available > 1 and len(self.numbers) == 1 else ""

    def _timecode(self) -> Fraction | None:
        for each in self.timeline or [self]:
            if (time := each.recording.files[0].metadata.timecode) is not None:
                moved = time + each._seconds
                return moved % DAY if moved < 0 else moved
        return None

    def _cues(self, cues: Sequence[Cue], duration: Fraction) -> tuple[Cue, ...]:
        kept, speed = [], Fraction(self.speed)
        for cue in cues:
            start = (cue.start - self._seconds) / speed
            stop = start + cue.length / speed
            if start <= duration and (stop > 0 or start >= 0):
                start = max(start, Fraction(0))
                kept.append(cue._replace(start=start, length=min(stop, duration) - start))
        return tuple(kept)

    def _with_speakers(self, own: Metadata) -> Metadata:
        if len(self.recording.files) > 1:
            return own._replace(speakers=None, ambisonic=False)
        if self.numbers == list(range(1, self._available + 1)):
            return own
        own, known = own._replace(ambisonic=False), own.speakers
        if not known or len(self.numbers) == 1:
            return own._replace(speakers=None)
        if self.numbers == sorted(set(self.numbers)):
            return own._replace(
                speakers=tuple(known[n - 1] for n in self.numbers if n <= len(known))
            )
        lost = ["the speakers of reordered channels"] * (self._available > 2)
        return own._replace(speakers=None, lost=(*own.lost, *lost))

    def metadata(self, rate: int, length: int, bits: int) -> Metadata:
        """For an output of this rate, length and sample size."""
        own, old_rate = self.recording.files[0].metadata, self.recording.files[0].rate
        timecode, xml = self._timecode(), _with_numbers(own.ixml, AUDIO_BIT_DEPTH=bits)
        same_tracks = self.numbers == list(range(1, self.recording.files[0].channels + 1))
        same_times = not self._seconds and (self.speed, rate) == (1, old_rate)
        if not same_tracks:
            xml = _with_tracks(xml, self.numbers)
        if not same_times:
            scale = Fraction(rate, old_rate) / Fraction(self.speed)
            xml = _with_sync_points(xml, self._seconds * old_rate, scale, length)
        if rate != old_rate:
            xml = _with_numbers(xml, FILE_SAMPLE_RATE=rate, TIMESTAMP_SAMPLE_RATE=rate)
        if timecode is not None and (timecode, rate) != (own.timecode, old_rate):
            high, low = divmod(round(timecode * rate), 1 << 32)
            xml = _with_numbers(
                xml,
                TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_HI=high,
                TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO=low,
                BWF_TIME_REFERENCE_HIGH=high,
                BWF_TIME_REFERENCE_LOW=low,
            )
        if not (same_tracks and same_times):
            outdated = (f"the {name.decode()} chunk" for name, _ in own.verbatim)
            own = own._replace(verbatim=(), lost=(*own.lost, *outdated))
        cues = self._cues(own.cues, Fraction(length, rate))
        return self._with_speakers(own._replace(timecode=timecode, ixml=xml, cues=cues))


def placed_tracks(synced: SyncedFiles) -> list[Placed]:
    """Where the result lies in each of the tracks."""
    start = synced.start - synced.lead / synced.rate
    timeline = [
        Placed(track, start=(start - clock.start) * (1 + clock.drift), speed=1 + clock.drift)
        for track, clock in zip(synced.tracks, synced.clocks, strict=True)
    ]
    return [placed._replace(timeline=timeline) for placed in timeline]


def placed_whole(recording: Opened) -> Placed:
    """All the channels of a file, or of several that were joined."""
    if isinstance(recording, FileRecording):
        return Placed(recording)
    timeline = placed_tracks(recording)
    return Placed(recording, start=-recording.lead / recording.rate, timeline=timeline)
