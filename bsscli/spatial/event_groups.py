"""Group events by the place that they come from, and find where one place sounds alone."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Indices
from bsscli.dsp.smoothing import running_mean
from bsscli.spatial.onsets import Events

MOST_GROUPS = 16
SEED_SIZE = 5
FEWEST_EVENTS = 4
SAME_PLACE = 0.75  # likeness of two groups, against that within each
# A sound and its echo, or a head that sways, give groups that are less alike but take turns
# within a breath.
RELATED = 0.25
MINGLED = 0.2
BREATH_SECONDS = 1.0
LEAST_FIT = 0.4  # of an event to its group, against the usual there
SHORTEST_SOLO, LONG_SOLO = 0.5, 1.5  # seconds
LEAST_SOLO = 1.0  # seconds in all that it takes to found a place
REMARK_EVENTS, REMARK_SECONDS = 8, 3.0
CHAIN_EVENTS, CHAIN_SHARE = 10, 0.85


class Solo(NamedTuple):
    group: int
    start: int  # frames
    stop: int

    @property
    def frames(self) -> int:
        return self.stop - self.start


def _seeds(events: Events) -> Doubles:
    """(event, group): the tightest knot of events, then the tightest of what that leaves."""
    likeness = events.products / (events.shared + np.median(events.shared) + 1e-9)
    members = np.zeros((len(likeness), MOST_GROUPS))
    for group in range(MOST_GROUPS):
        centre = np.partition(-likeness, SEED_SIZE)[:, :SEED_SIZE].sum(axis=1).argmin()
        knot = np.append(np.argsort(-likeness[centre])[:SEED_SIZE], centre)
        pull = np.maximum(likeness[:, knot].mean(axis=1), 0)
        if not pull[knot].any():
            break
        members[knot, group] = 1
        likeness = likeness - np.outer(pull, pull) / pull[knot].mean() * (1 + 1 / SEED_SIZE)
    return members


def _between(events: Events, members: Doubles) -> Doubles:
    """The mean likeness of the events of each two groups."""
    means: Doubles = (
        members.T @ events.products @ members / (members.T @ events.shared @ members + 1e-9)
    )
    np.fill_diagonal(means, np.maximum(means.diagonal(), 1e-6))
    return means


def _reassigned(events: Events, members: Doubles) -> Doubles:
    tightness, shared = np.sqrt(_between(events, members).diagonal()), events.shared @ members
    fits = events.products @ members / (shared + 0.1 * np.median(shared, axis=0) + 1e-9) / tightness
    best = fits.argmax(axis=1)
    kept: Doubles = (
        np.eye(len(tightness))[best] * (fits.max(axis=1) > LEAST_FIT * tightness[best])[:, None]
    )
    return kept.compress(kept.sum(axis=0) >= FEWEST_EVENTS, axis=1)


def _correlations(products: Doubles) -> Doubles:
    sizes = np.sqrt(products.diagonal()) + 1e-9
    between: Doubles = products / sizes / sizes[:, None] - 2 * np.eye(len(sizes))
    return between


def group_events(events: Events, frame_rate: float) -> Indices:
    """Each event's group, or -1."""
    if len(events.frames) <= 2 * SEED_SIZE:
        return np.full(len(events.frames), -1)
    near = 1.0 * (abs(events.frames[:, None] - events.frames) < BREATH_SECONDS * frame_rate)
    members, settling = _seeds(events), 3
    while True:
        for _ in range(settling):
            if not (members := _reassigned(events, members)).size:
                return np.full(len(events.frames), -1)
        alike = _correlations(_between(events, members))
        mingled = _correlations(members.T @ near @ members) > MINGLED
        kin = np.where((alike > SAME_PLACE) | (alike > RELATED) & mingled, alike, 0)
        if not kin.any():
            return np.where(members.any(axis=1), members.argmax(axis=1), -1)
        first, second = np.unravel_index(kin.argmax(), kin.shape)
        members[:, first] += members[:, second]
        members, settling = np.delete(members, second, axis=1), 1


def find_solos(events: Events, groups: Indices, frame_rate: float) -> list[Solo]:
    """Stretches whose events all belong to one group."""
    frames, groups = events.frames[groups >= 0], groups[groups >= 0]
    breaks = (np.diff(groups) != 0) | (np.diff(frames) > BREATH_SECONDS * frame_rate)
    stretches = np.split(np.arange(len(frames)), np.flatnonzero(breaks) + 1)
    solos = (
        Solo(int(groups[each[0]]), int(frames[each[0]]), int(frames[each[-1]]) + events.size)
        for each in stretches
        if len(each) >= FEWEST_EVENTS
    )
    return [solo for solo in solos if solo.frames >= SHORTEST_SOLO * frame_rate]


def in_turns(events: Events, solos: list[Solo], frame_rate: float) -> Flags:
    """Which events lie in a long solo or, as when a talker walks, in a chain of short ones."""
    lengths = np.zeros(len(events.frames), np.float32)
    for solo in solos:
        lengths[(solo.start <= events.frames) & (events.frames < solo.stop)] = solo.frames
    chained = running_mean(np.sign(lengths), CHAIN_EVENTS) > CHAIN_SHARE
    flags: Flags = (lengths >= LONG_SOLO * frame_rate) | chained
    return flags


def best_heard(
    events: Events, groups: Indices, solos: list[Solo], frame_rate: float
) -> Iterator[list[Solo]]:
    """For each group that is a place, the stretches in which to learn it.

    Those are its solos or, for a single remark made while others spoke, its events.
    """
    for group in range(groups.max(initial=-1) + 1):
        own = [solo for solo in solos if solo.group == group]
        frames = events.frames[groups == group]
        if sum(solo.frames for solo in own) >= LEAST_SOLO * frame_rate:
            yield own
        elif len(frames) >= REMARK_EVENTS and np.ptp(frames) < REMARK_SECONDS * frame_rate:
            yield [Solo(group, first, first + events.size) for first in frames.tolist()]
