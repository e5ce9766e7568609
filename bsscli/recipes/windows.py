"""Separate through windows of several lengths, and blend the results that look best.

No one length suits every room and sound, and different ones rarely make the same mistake. Stems
that swap whole partials look clean, so a result must also agree with the others.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.stft import Stft, stft_near
from bsscli.recipes.task import Separated, Task
from bsscli.spatial.averaging import agreement, order_like
from bsscli.spatial.overlaps import Overlaps

# Of each try's windows against the first one's, for two sources. The filters of n sources have
# n^2 entries to learn from the frames, which leaves that much less room.
OCTAVES = 0, 0.6, -0.5, 1, 0.3, -0.25
LATER_OCTAVES = 0.05  # by which each further round of those differs
FEWEST_WINDOWS = 8
MOST_BLENDED = 6  # which bounds the memory
# The dB of the blind estimate, and of agreement, that give a result ten times the weight.
TENFOLD_QUALITY, TENFOLD_AGREEMENT = 6, 3


class Try[Model](NamedTuple):
    quality: float
    separated: Separated[Model]


def stretched_tasks(task: Task) -> Iterator[Task]:
    """One for each of the windows."""
    yield task
    window, hop = task.stft.window, task.stft.hop
    longest = max(task.audio.shape[1] / FEWEST_WINDOWS, window)
    room = min(2 / task.sources, 1) ** 2
    for number in range(1, task.settings.windows):
        rounds, place = divmod(number, len(OCTAVES))
        stretch = 2 ** ((OCTAVES[place] + LATER_OCTAVES * rounds) * room)
        size = stft_near(min(stretch * window, longest)).window
        yield replace(task, stft=Stft(size, max(size * hop // window, 1)), stretch=stretch)


def _judged[Model](fit: Callable[[Task], Separated[Model]], task: Task) -> Try[Model]:
    separated = fit(task)
    first = separated.stems(0)
    remembered = separated._replace(stems=lambda c: separated.stems(c) if c else first)
    return Try(Overlaps.of(first, task.rate).estimate(task.denoise), remembered)


def through_windows[Model](fit: Callable[[Task], Separated[Model]], task: Task) -> Separated[Model]:
    """The model, and the order of the stems, are those of the best."""
    if task.settings.windows == 1:
        return fit(task)
    tries: list[Try[Model]] = []
    for stretched in stretched_tasks(task):
        tries.append(_judged(fit, stretched))
        tries = sorted(tries, key=lambda each: -each.quality)[:MOST_BLENDED]
    task.journal.stages["a blend of windows"] = None
    qualities, results = zip(*tries, strict=True)
    firsts = [result.stems(0) for result in results]
    merits = np.array(qualities) / TENFOLD_QUALITY + agreement(firsts) / TENFOLD_AGREEMENT
    best, weights = merits.argmax(), 10 ** (merits - merits.max())
    weights = (weights / weights.sum()).astype(np.float32)
    orders = [order_like(firsts[best], first) for first in firsts]

    def stems(channel: int) -> Floats:
        blend = np.zeros(firsts[best].shape, np.float32)
        for weight, result, order in zip(weights, results, orders, strict=True):
            blend += weight * result.stems(channel)[order]
        return blend

    return Separated(stems, results[best].model)
