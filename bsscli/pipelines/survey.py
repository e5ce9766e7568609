"""Listen to a whole recording before anything is planned: how many sound, from where, and how."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats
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

STRETCH_SECONDS, STRETCH_VALUES, EXCERPT_SECONDS = 120, 24_000_000, 20
SHORTEST_SECONDS, LOWEST_RATE = 1.5, 4000  # of anything that can be counted
# Share of the events that lie in long solos. Talkers at once gave up to 0.2, and turns from 0.5.
IN_TURNS = 0.35
# Of `recurrence`. Music is sure to return; what only lasts may be talkers in a ringing room.
LASTING, RETURNING, RETURNING_IN_TURNS = 0.075, 0.1, 0.2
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


def survey(recording: Recording, channels: Channels, sources: int | None, most: int) -> Survey:
    """Places are joined into as many persons as `sources` says, or else into at most `most`."""
    rate, seconds = speech_rate(recording.rate), channels.length / recording.rate
    if len(channels.kept) < 2 or seconds < SHORTEST_SECONDS or rate < LOWEST_RATE:
        return Survey()
    places, spread, stretches = list[Place](), np.zeros(1, np.complex128), list[Stretch]()
    excerpts: list[tuple[float, Floats]] = []  # the most crowded
    at_once = 1 + (seconds > STRETCH_SECONDS and len(channels.kept) <= 4)
    heard = in_order(partial(_heard, rate), _stretches(recording, channels), at_once)
    for hearing, stretch, excerpt in filter(None, heard):
        spread = spread + hearing.spread
        places = merged(places + hearing.places, spread)
        stretches.append(stretch)
        excerpts.append((stretch.events * (stretch.crowded + 0.01), excerpt))
        excerpts = sorted(excerpts, key=lambda each: -each[0])[:MOST_EXCERPTS]
    if not stretches:
        return Survey()
    mean = Stretch(*np.average(stretches, axis=0, weights=[each.events for each in stretches]))
    takes_turns = bool(places) and mean.in_turns >= IN_TURNS
    if mean.returning > (RETURNING_IN_TURNS if takes_turns else RETURNING):
        return Survey(music=True)
    noisy, crowded = bool(mean.noise_share > NOTABLE_NOISE), bool(mean.crowded > CROWDED_SHARE)
    found, places = len(places), without_blends(places, spread)
    crowded |= len(places) < found
    # Demixing takes time, so it is tried only where the solos may not tell the whole story.
    doubtful = (crowded or len(places) < 2) if takes_turns else not sources
    # In a long recording of turns, a second talker would most likely have been heard alone.
    doubt = 2 if takes_turns and seconds > 2 * EXCERPT_SECONDS else 1
    counts = sorted(count_at_once(excerpt, rate, doubt) for _, excerpt in excerpts if doubtful)
    together = counts[len(counts) // 2] if counts else 0
    if takes_turns:
        count = len((cast := cast_of(places, spread, None)).persons)
        wanted = sources or min(max(count, together), most)
        # A lone place says nothing of the others that a user asks for.
        if count >= min(together, wanted) and (places[1:] or (wanted == 1 and together)):
            cast = cast if wanted == count else cast_of(places, spread, wanted)
            return Survey(count, cast, crowded and together > 1, noisy)
    # Held notes and steady sources would pass for noise, or for one more source.
    if mean.lasting > LASTING or mean.noise_share > MOSTLY_NOISE:
        return Survey(min(together, len(channels.kept)) or None)
    return Survey(together or None, noisy=noisy)
