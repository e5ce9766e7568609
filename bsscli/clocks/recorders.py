"""Put every track on the first one's clock, by way of whichever others it shares sound with."""

from collections.abc import Sequence

from bsscli.clocks.clock import Clock, untangled
from bsscli.clocks.guide import Guide
from bsscli.clocks.matching import find_clock, sharpness
from bsscli.clocks.sightings import SPREAD

SHORTEST_DOUBTED = 4.0  # seconds: shorter twins give too little to overrule their equal lengths
SHARPER = 1.2  # what a clock of its own must gain for a twin to be moved


def _recorders(
    guides: Sequence[Guide], shapes: Sequence[object], trusting: bool
) -> list[list[int]]:
    """Groups of tracks that were evidently recorded together."""
    groups: list[list[int]] = []
    for index, guide in enumerate(guides):
        for group in groups:
            if shapes[group[0]] == shapes[index] and _together(guides[group[0]], guide, trusting):
                group.append(index)
                break
        else:
            groups.append([index])
    return groups


def _together(first: Guide, second: Guide, trusting: bool) -> bool:
    if trusting and second.duration < SHORTEST_DOUBTED:
        return True
    if not (clock := find_clock(first, second, thorough=False)):
        return trusting
    # Within the sound's travel time, only a drift as straight as a ruler is no talker on the move.
    straight = [(len(run.own), run.steady) for run in clock.runs] == [(2, False)]
    if not straight and max(abs(run.lags).max() for run in clock.runs) < SPREAD:
        return True
    return sharpness(first, second, clock) <= SHARPER * sharpness(first, second, second.clock)


def place(guides: Sequence[Guide], shapes: Sequence[object], trusting: bool) -> dict[int, Clock]:
    """The clock of each track that can be placed.

    Tracks of one shape, which is their rate and length, are twins: they keep one clock unless
    their sound says otherwise. If `trusting`, they need not even share any.
    """
    first, *waiting = _recorders(guides, shapes, trusting)
    clocks = {index: guides[index].clock for index in first}
    waiting.sort(key=lambda group: -guides[group[0]].duration)
    tried: set[tuple[int, int]] = set()
    while untried := [
        (group, index, anchor)
        for group in waiting
        # A long anchor leaves least to extrapolate, but the first track needs no go-between.
        for anchor in sorted(clocks, key=lambda n: -guides[n].duration * (1 + (n in first) / 4))
        for index in group
        if (index, anchor) not in tried
    ]:
        group, index, anchor = untried[0]
        tried.add((index, anchor))
        if clock := find_clock(guides[anchor].on(clocks[anchor]), guides[index]):
            clock, others = untangled(clock, list(clocks.values()))
            clocks = dict(zip(clocks, others, strict=True)) | dict.fromkeys(group, clock)
            waiting.remove(group)
    return clocks
