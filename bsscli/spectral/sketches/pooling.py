"""Means over channels, and over neighbouring bins."""

from collections.abc import Iterable

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram


def joint_magnitudes(channels: Iterable[Spectrogram]) -> Floats:
    """The root mean square over channels, which are taken one at a time."""
    powers = (np.square(abs(channel)) for channel in channels)
    total, count = next(powers), 1
    for power in powers:
        total += power
        count += 1
    magnitudes: Floats = np.sqrt(total / count)
    return magnitudes


def local_means(values: Floats) -> Floats:
    """Over three frames and three bins."""
    padded = np.pad(values, ((1, 1), (1, 1)), "edge")
    sums = padded[:-2] + padded[1:-1] + padded[2:]
    means: Floats = (sums[:, :-2] + sums[:, 1:-1] + sums[:, 2:]) / 9
    return means
