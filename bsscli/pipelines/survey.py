"""Listen to a whole recording before anything is planned: how many sound, from where, and how."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Matrices
from bsscli.base.threads import in_order
from bsscli.dsp.channels import Channels
from bsscli.dsp.levels import power_level
from bsscli.dsp.segments import overlapping
from bsscli.dsp.smoothing import runs
from bsscli.dsp.wideband import narrowed, speech_rate
from bsscli.inputs.recording import Recording
from bsscli.spatial.counting import count_at_once, recurrence
from bsscli.spatial.kinship import merged, without_blends
from bsscli.spatial.persons import Cast, cast_of
from bsscli.spatial.places import Hearing, Place, heard_microphones, listen

STRETCH_SECONDS = 120
STRETCH_VALUES = 24_000_000
EXCERPT_SECONDS = 20
SHORTEST_SECONDS, LOWEST_RATE = 1.5, 4000  # of anything that can be counted
# Share of the events that lie in long solos. Talkers at once gave up to 0.2, and turns from 0.5.
IN_TURNS = 0.35
# Of `recurrence`. Music is sure to return; what only lasts may be talkers in a ringing room.
LASTING = 0.075
RETURNING = 0.1
RETURNING_IN_TURNS = 0.2
CROWDED_SHARE = 0.2
MOST_EXCERPTS = 3
NOTABLE_NOISE, MOSTLY_NOISE = 10 ** (-25 / 10), 0.25  # of the power
CROWDED_SECONDS, CROWDED_EVENTS = 7, 2  # so long without a turn, at so many events a second


@dataclass(frozen=True)
class Survey:
    count: int | None = None  # None where counting cannot work
    cast: Cast | None = None  # if every source is heard alone at some time
    crowded: bool = False  # for long stretches, several sound at once
    noisy: bool = False
    music: bool = False

    @property
    def takes_turns(self) -> bool:
        return bool(self.cast) and not self.crowded


def _busiest(hearing: Hearing, duration: float) -> tuple[float, float, float]:
    """The excerpt in which to count, in seconds, and the share of events in crowded spans."""
    times = hearing.event_times
    spans = [times[first:stop] for first, stop in runs(~hearing.in_turns)]
    spans = [
        span
        for span in spans
        if len(span) >= CROWDED_SECONDS * CROWDED_EVENTS and np.ptp(span) >= CROWDED_SECONDS
    ]
    if crowded := sum(map(len, spans)) / len(times):
        times = max(spans, key=len)
    if crowded and hearing.in_turns.mean() >= IN_TURNS and np.ptp(times) < EXCERPT_SECONDS:
        return times[0], times[-1], crowded
    ends = np.searchsorted(times, times + EXCERPT_SECONDS)
    first = min(times[(ends - np.arange(len(times))).argmax()], duration - EXCERPT_SECONDS)
    return max(first, 0), max(first, 0) + EXCERPT_SECONDS, crowded


class Stretch(NamedTuple):
    """What is kept of each: its events, and then shares and measures that can be averaged."""

    events: int
    in_turns: float
    crowded: float
    noise_share: float
    lasting: float
    returning: float


def _heard(rate: int, stretch: tuple[float, Floats]) -> tuple[Hearing, Stretch, Floats] | None:
    """With the excerpt in which to count. None if nothing happens."""
    start, audio = stretch
    if not (hearing := listen(audio, rate, start)).in_turns.size:
        return None
    first, last, crowded = _busiest(hearing, audio.shape[1] / rate)
    excerpt = audio[:, round(first * rate) : round(last * rate)].copy()
    shares = float(hearing.in_turns.mean()), crowded, hearing.noise_share
    return hearing, Stretch(len(hearing.in_turns), *shares, *recurrence(excerpt, rate)), excerpt


def _stretches(recording: Recording, channels: Channels) -> Iterator[tuple[float, Floats]]:
    """At unit power and the rate of speech, each with its start in seconds."""
    microphones = heard_microphones(len(channels.kept))
    longest = min(STRETCH_SECONDS * recording.rate, STRETCH_VALUES // len(microphones))
    blocks = (channels.independent(block)[microphones] for block in recording.blocks())
    for first, stretch in overlapping(blocks, channels.length, longest, 0):
        if level := power_level(audio := narrowed(stretch, recording.rate)):
            yield first / recording.rate, audio / level


class Impression(NamedTuple):
    """Of the whole recording."""

    places: list[Place]
    spread: Matrices
    mean: Stretch
    excerpts: list[Floats]  # the most crowded
    rate: int  # of those
    seconds: float
    channels: int

    @property
    def noisy(self) -> bool:
        return bool(self.mean.noise_share > NOTABLE_NOISE)

    def count_together(self, doubt: float = 1) -> int:
        counts = sorted(count_at_once(excerpt, self.rate, doubt) for excerpt in self.excerpts)
        return counts[len(counts) // 2]


def _impression(recording: Recording, channels: Channels) -> Impression | None:
    """None if there is too little to go by."""
    rate, seconds = speech_rate(recording.rate), channels.length / recording.rate
    if len(channels.kept) < 2 or seconds < SHORTEST_SECONDS or rate < LOWEST_RATE:
        return None
    places, spread, stretches = list[Place](), np.zeros(1, np.complex128), list[Stretch]()
    ranked: list[tuple[float, Floats]] = []
    at_once = 2 if seconds > STRETCH_SECONDS and len(channels.kept) <= 4 else 1
    heard = in_order(partial(_heard, rate), _stretches(recording, channels), at_once)
    for hearing, stretch, excerpt in filter(None, heard):
        spread = spread + hearing.spread
        places = merged(places + hearing.places, spread)
        stretches.append(stretch)
        ranked.append((stretch.events * (stretch.crowded + 0.01), excerpt))
        ranked = sorted(ranked, key=lambda each: -each[0])[:MOST_EXCERPTS]
    if not stretches:
        return None
    mean = Stretch(*np.average(stretches, axis=0, weights=[each.events for each in stretches]))
    excerpts = [excerpt for _, excerpt in ranked]
    return Impression(places, spread, mean, excerpts, rate, seconds, len(channels.kept))


def _all_at_once(heard: Impression, together: int) -> Survey:
    # Held notes and steady sources would pass for noise, or for one more source.
    if heard.mean.lasting > LASTING or heard.mean.noise_share > MOSTLY_NOISE:
        return Survey(min(together, heard.channels) or None)
    return Survey(together or None, noisy=heard.noisy)


def _in_turns(heard: Impression, sources: int | None, most: int) -> Survey:
    places = without_blends(heard.places, heard.spread)
    crowded = bool(heard.mean.crowded > CROWDED_SHARE) or len(places) < len(heard.places)
    together = 0
    # Demixing takes time, so it is tried only where the solos may not tell the whole story.
    if crowded or len(places) < 2:
        # In a long recording of turns, a second talker would most likely have been heard alone.
        together = heard.count_together(doubt=2 if heard.seconds > 2 * EXCERPT_SECONDS else 1)
    cast = cast_of(places, heard.spread, None)
    count = len(cast.persons)
    wanted = sources or min(max(count, together), most)
    some_never_alone = count < min(together, wanted)
    # A lone place says nothing of the others that a user asks for.
    too_few_places = len(places) < 2 and not (wanted == 1 and together)
    if some_never_alone or too_few_places:
        return _all_at_once(heard, together)
    if wanted != count:
        cast = cast_of(places, heard.spread, wanted)
    return Survey(count, cast, crowded and together > 1, heard.noisy)


def survey(recording: Recording, channels: Channels, sources: int | None, most: int) -> Survey:
    """Places are joined into as many persons as `sources` says, or else into at most `most`."""
    if not (heard := _impression(recording, channels)):
        return Survey()
    takes_turns = bool(heard.places) and heard.mean.in_turns >= IN_TURNS
    if heard.mean.returning > (RETURNING_IN_TURNS if takes_turns else RETURNING):
        return Survey(music=True)
    if takes_turns:
        return _in_turns(heard, sources, most)
    return _all_at_once(heard, 0 if sources else heard.count_together())
