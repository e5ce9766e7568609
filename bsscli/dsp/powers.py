"""Power, and its means over neighbouring bins or frames."""

import numpy as np
from numpy.typing import ArrayLike

from bsscli.base.arrays import Floats, Spectrogram


def power(values: Spectrogram) -> Floats:
    squares: Floats = values.real**2 + values.imag**2
    return squares


def smoothed(values: Floats, across: int, along: int) -> Floats:
    """So many passes of (1, 2, 1) / 4 over the bins and over the frames of (bin, frame) values."""
    total = np.pad(values, ((across, across), (along, along)), mode="symmetric")
    for _ in range(2 * across):
        total = total[:-1] + total[1:]
    for _ in range(2 * along):
        total = total[:, :-1] + total[:, 1:]
    total *= np.float32(0.25 ** (across + along))
    return total


def spread(values: Floats, size: int, count: int, axis: int) -> Floats:
    """Back from `block_means` to `count` values."""
    return np.repeat(values, size, axis)[(slice(None),) * axis + (slice(count),)]


def shrinkage(found: ArrayLike, doubt: float) -> Floats:
    """A factor that is 0 for what is within doubt, and soon 1 beyond it."""
    return np.asarray(1 - (doubt / np.maximum(found, doubt)) ** 2, np.float32)
