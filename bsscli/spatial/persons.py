"""Which places are one person's: a new place is not a new person."""

from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Matrices
from bsscli.spatial.kinship import likeness
from bsscli.spatial.places import Place
from bsscli.spatial.voices import Voice, voice_distance

# A logistic fit on simulated meetings gave likeness and voice equal weight, and this offset.
BENEFIT_OF_DOUBT = 0.4
SUCCESSION = 0.5
FAR_APART = 0.0  # likeness below which a change of place is more than a sway
SETTLED_SECONDS = 8
SETTLED_TURNS = 3
BETWEEN_TURNS = 3.0

Person = list[int]  # indices of places


def _solos(person: Person, places: list[Place]) -> Doubles:
    """Rows of start, stop and place, in order of time."""
    return np.array(sorted((*solo, index) for index in person for solo in places[index].solos))


def _settled(solos: Doubles) -> bool:
    turns = 1 + (solos[1:, 0] - solos[:-1, 1] > BETWEEN_TURNS).sum()
    return bool(turns >= SETTLED_TURNS and (solos[:, 1] - solos[:, 0]).sum() >= SETTLED_SECONDS)


def _one_after_other(first: Doubles, second: Doubles) -> bool:
    """Talkers take turns. One who is heard only after another has gone may be the same."""
    apart = first[-1, 0] < second[0, 0] or second[-1, 0] < first[0, 0]
    return bool(apart) and _settled(first) and _settled(second)


def find_persons(places: list[Place], alike: Doubles, count: int | None) -> list[Person]:
    """Join the likeliest pair until `count` are left or, without one, no pair is likely."""
    persons = [[index] for index in range(len(places))]
    while len(persons) > (count or 1):
        voices = [reduce(Voice.joined, (places[index].voice for index in own)) for own in persons]
        solos = [_solos(person, places) for person in persons]
        odds = {
            (a, b): alike[np.ix_(persons[a], persons[b])].max()
            - voice_distance(voices[a], voices[b])
            + SUCCESSION * _one_after_other(solos[a], solos[b])
            for a, b in combinations(range(len(persons)), 2)
        }
        first, second = max(odds, key=odds.__getitem__)
        if not count and odds[first, second] < -BENEFIT_OF_DOUBT:
            break
        persons[first] = persons[first] + persons.pop(second)
    return persons


def changes_of_seat(person: Person, places: list[Place], alike: Doubles) -> list[float]:
    """When someone is first heard far from everywhere that they had been, never to go back."""
    solos, moves = _solos(person, places), []
    for cut in np.flatnonzero(np.diff(solos[:, 2])) + 1:
        sides = solos[:cut], solos[cut:]
        before, after = (np.unique(side[:, 2]).astype(np.intp) for side in sides)
        far = not np.isin(after, before).any() and alike[np.ix_(before, after)].max() < FAR_APART
        if far and all(map(_settled, sides)):
            moves.append(float(solos[cut, 0]))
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
