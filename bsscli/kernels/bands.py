"""Sums over neighbouring bins."""

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.kernels.elementary import ONE, ZERO, single
from bsscli.kernels.jit import kernel
from bsscli.kernels.rows import add_scaled


@kernel
def average_bands(start: int, stop: int, power: Floats, edges: Indices, out: Floats) -> None:
    """(source, bin, frame) to (source, band, frame)"""
    for n in range(len(power)):
        for band in range(start, stop):
            total = out[n, band]
            total.fill(ZERO)
            share = single(1 / (edges[band + 1] - edges[band]))
            for f in range(edges[band], edges[band + 1]):
                add_scaled(share, power[n, f], total)


@kernel
def average_neighbours(values: Floats, reach: int, floor: np.float32, out: Floats) -> None:
    """`floor` plus the mean of the other bins within `reach`, for (source, bin, frame)."""
    sources, bins, frames = values.shape
    running = np.empty(frames, np.float32)
    for n in range(sources):
        running.fill(ZERO)
        for f in range(-reach, bins):
            if f + reach < bins:
                add_scaled(ONE, values[n, f + reach], running)
            if f > reach:
                add_scaled(-ONE, values[n, f - reach - 1], running)
            if f >= 0:
                share = single(1 / (min(f + reach, bins - 1) - max(f - reach, 0)))
                for t in range(frames):
                    out[n, f, t] = floor + share * (running[t] - values[n, f, t])
