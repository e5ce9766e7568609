"""The mean of what several windows make of the same sources."""

from collections.abc import Sequence
from itertools import combinations
from typing import Protocol

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.kernels.assignment import best_columns


class Estimate(Protocol):
    def stems(self, channels: Indices) -> Floats: ...


def mean_stems(estimates: Sequence[Estimate], channels: Indices) -> Floats:
    total = estimates[0].stems(channels)
    for estimate in estimates[1:]:
        total += estimate.stems(channels)
    return total / np.float32(len(estimates))


def order_like(leading: Floats, stems: Floats) -> Indices:
    return best_columns(leading.astype(np.float64) @ stems.T)


def agreement(tries: Sequence[Floats]) -> Doubles:
    """How far each try's stems stand above their differences from the others', in mean dB."""
    decibels = np.zeros((len(tries), len(tries)))
    for i, j in combinations(range(len(tries)), 2):
        mine, theirs = tries[i], tries[j][order_like(tries[i], tries[j])]
        power, difference = (mine.var(axis=1) + theirs.var(axis=1)) / 2, (mine - theirs).var(axis=1)
        decibels[i, j] = decibels[j, i] = -10 * np.log10(difference / (power + 1e-20) + 1e-6).mean()
    means: Doubles = decibels.sum(axis=1) / (len(tries) - 1)
    return means
