"""Which places are one person's: a new place is not a new person."""

from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Matrices
from bsscli.spatial.places import Place, likeness
from bsscli.spatial.voices import Voice, voice_distance

# A logistic fit on simulated meetings gave likeness and voice equal weight, and this offset.
BENEFIT_OF_DOUBT = 0.4
FAR_APART = 0.0  # likeness below which a change of place is more than a sway
SETTLED_SECONDS, SETTLED_SOLOS = 8, 3

Person = list[int]  # indices of places


def find_persons(places: list[Place], alike: Doubles, count: int | None) -> list[Person]:
    """Join the likeliest pair until `count` are left or, without one, no pair is likely."""
    persons = [[index] for index in range(len(places))]
    while len(persons) > (count or 1):
        voices = [reduce(Voice.joined, (places[index].voice for index in own)) for own in persons]
        odds = {
            (a, b): alike[np.ix_(persons[a], persons[b])].max()
            - voice_distance(voices[a], voices[b])
            for a, b in combinations(range(len(persons)), 2)
        }
        first, second = max(odds, key=odds.__getitem__)
        if not count and odds[first, second] < -BENEFIT_OF_DOUBT:
            break
        persons[first] = persons[first] + persons.pop(second)
    return persons


def changes_of_seat(person: Person, places: list[Place], alike: Doubles) -> list[float]:
    """When someone is first heard far from everywhere that they had been, never to go back."""
    solos = sorted((*solo, index) for index in person for solo in places[index].solos)
    if len(person) < 2:
        return []
    starts, stops, where = map(np.array, zip(*solos, strict=True))
    moves = []
    for cut in np.flatnonzero(np.diff(where)) + 1:
        sides = slice(cut), slice(cut, None)
        settled = all(
            len(where[side]) >= SETTLED_SOLOS and (stops - starts)[side].sum() >= SETTLED_SECONDS
            for side in sides
        )
        before, after = (np.unique(where[side]) for side in sides)
        if (
            settled
            and not np.isin(after, before).any()
            and alike[np.ix_(before, after)].max() < FAR_APART
        ):
            moves.append(float(starts[cut]))
    return moves


class Cast(NamedTuple):
    places: list[Place]
    persons: list[Person]
    moves: list[float]  # seconds at which someone is first heard in a new seat


def cast_of(places: list[Place], spread: Matrices, count: int | None) -> Cast:
    alike = likeness(places, spread)
    persons = find_persons(places, alike, count)
    moves = sorted(time for person in persons for time in changes_of_seat(person, places, alike))
    return Cast(places, sorted(map(sorted, persons)), moves)
