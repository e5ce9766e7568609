"""Listen to a whole recording before anything is planned: how many sound, from where, and how."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.channels import Channels
from bsscli.dsp.levels import power_level
from bsscli.dsp.segments import overlapping
from bsscli.dsp.smoothing import runs
from bsscli.dsp.wideband import narrowed, speech_rate
from bsscli.inputs.recording import Recording
from bsscli.spatial.counting import count_at_once, recurrence
from bsscli.spatial.persons import Cast, cast_of
from bsscli.spatial.places import Hearing, Place, heard_microphones, listen, merged

STRETCH_SECONDS, STRETCH_VALUES, EXCERPT_SECONDS = 120, 24_000_000, 20
SHORTEST_SECONDS, LOWEST_RATE = 1.5, 4000  # of anything that can be counted
# Share of the events that lie in long solos. Talkers at once gave up to 0.2, and turns from 0.5.
IN_TURNS = 0.35
# Of `recurrence`. Music is sure to return; what only lasts may be talkers in a ringing room.
LASTING, RETURNING, RETURNING_IN_TURNS = 0.075, 0.1, 0.2
CROWDED_SHARE = 0.2
NOTABLE_NOISE = 10 ** (-28 / 10)  # of the power
CROWDED_SECONDS, CROWDED_EVENTS = 7, 2  # so long without a turn, at so many events a second


@dataclass(frozen=True)
class Survey:
    count: int | None = None  # None where counting cannot work
    cast: Cast | None = None  # if every source is heard alone at some time
    crowded: bool = False  # for long stretches, several sound at once
    noisy: bool = False
    music: bool = False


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
    """What is kept of each."""

    events: int
    in_turns: float  # share of those
    noise_share: float
    lasting: float
    returning: float
    at_once: int  # sources, or 0 if they were not counted
    crowded: float  # share of the events


def _judged(audio: Floats, rate: int, hearing: Hearing, lone: bool) -> Stretch:
    """Demixing takes time, so it is tried only where the solos may not tell the whole story."""
    first, last, crowded = _busiest(hearing, audio.shape[1] / rate)
    excerpt = audio[:, round(first * rate) : round(last * rate)]
    in_turns = float(hearing.in_turns.mean())
    doubtful = lone or crowded > CROWDED_SHARE or in_turns < IN_TURNS
    at_once = count_at_once(excerpt, rate) if doubtful else 0
    shares = in_turns, hearing.noise_share, *recurrence(excerpt, rate)
    return Stretch(len(hearing.in_turns), *shares, at_once, crowded * (at_once > 1))


def _stretches(recording: Recording, channels: Channels) -> Iterator[tuple[float, Floats]]:
    """At unit power and the rate of speech, each with its start in seconds."""
    microphones = heard_microphones(len(channels.kept))
    longest = min(STRETCH_SECONDS * recording.rate, STRETCH_VALUES // len(microphones))
    blocks = (channels.independent(block)[microphones] for block in recording.blocks())
    for first, stretch in overlapping(blocks, channels.length, longest, 0):
        if level := power_level(audio := narrowed(stretch, recording.rate)):
            yield first / recording.rate, audio / level


def survey(recording: Recording, channels: Channels, sources: int | None, most: int) -> Survey:
    """Places are joined into as many persons as `sources` says, or else into at most `most`."""
    rate, seconds = speech_rate(recording.rate), channels.length / recording.rate
    if len(channels.kept) < 2 or seconds < SHORTEST_SECONDS or rate < LOWEST_RATE:
        return Survey()
    places, spread, stretches = list[Place](), np.zeros(1, np.complex128), list[Stretch]()
    for start, audio in _stretches(recording, channels):
        if (hearing := listen(audio, rate, start)).in_turns.size:
            spread = spread + hearing.spread
            places = merged(places + hearing.places, spread)
            stretches.append(_judged(audio, rate, hearing, lone=len(places) < 2))
    if not stretches:
        return Survey()
    mean = Stretch(*np.average(stretches, axis=0, weights=[each.events for each in stretches]))
    takes_turns = bool(places) and mean.in_turns >= IN_TURNS
    if mean.returning > (RETURNING_IN_TURNS if takes_turns else RETURNING):
        return Survey(music=True)
    counts = sorted(each.at_once for each in stretches if each.at_once)
    at_once, noisy = counts[len(counts) * 3 // 4] if counts else 0, mean.noise_share > NOTABLE_NOISE
    if takes_turns:
        count = len((cast := cast_of(places, spread, None)).persons)
        wanted = sources or min(max(count, at_once), most)
        # A lone place says nothing of the others that a user asks for.
        if count >= min(at_once, wanted) and (places[1:] or (wanted == 1 and at_once)):
            cast = cast if wanted == count else cast_of(places, spread, wanted)
            return Survey(count, cast, bool(mean.crowded > CROWDED_SHARE), bool(noisy))
    if mean.lasting > LASTING:  # held notes would pass for noise, or for one more source
        return Survey(min(at_once, len(channels.kept)) or None, crowded=True)
    return Survey(at_once or None, crowded=True, noisy=bool(noisy and at_once))
