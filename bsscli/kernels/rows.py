"""Vectorised arithmetic on rows of frames."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.kernels.elementary import ZERO
from bsscli.kernels.jit import inline


@inline
def add_scaled(gain: np.float32, row: Floats, out: Floats) -> None:
    for t in range(len(out)):
        out[t] += gain * row[t]


@inline
def product(gains: Floats, rows: Floats, out: Floats) -> None:
    """out <- gains @ rows"""
    other = min(1, len(gains) - 1)  # two rows are the usual case, and then one pass does it
    first, second = gains[0], gains[other] if other else ZERO
    for t in range(len(out)):
        out[t] = first * rows[0, t] + second * rows[other, t]
    for k in range(2, len(gains)):
        add_scaled(gains[k], rows[k], out)


@inline
def dot(first: Floats, second: Floats) -> np.float32:
    value = ZERO
    for t in range(len(first)):
        value += first[t] * second[t]
    return value


@inline
def total(row: Floats) -> np.float32:
    value = ZERO
    for t in range(len(row)):
        value += row[t]
    return value
