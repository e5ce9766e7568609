"""The mean of what several windows make of the same sources."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bsscli.base.arrays import Floats, Indices


class Estimate(Protocol):
    def stems(self, channels: Indices) -> Floats: ...


def mean_stems(estimates: Sequence[Estimate], channels: Indices) -> Floats:
    total = estimates[0].stems(channels)
    for estimate in estimates[1:]:
        total += estimate.stems(channels)
    return total / np.float32(len(estimates))
