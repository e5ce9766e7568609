"""Running means and runs of flags. SciPy takes longer to import than a clip does to separate."""

import numpy as np

from bsscli.base.arrays import Flags, Floats


def running_mean(values: Floats, reach: int, axis: int = -1) -> Floats:
    """Over the values within `reach`, of which there are fewer near the ends."""
    values = np.moveaxis(values, axis, -1)
    size = values.shape[-1]
    sums = np.zeros((*values.shape[:-1], size + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:], dtype=np.float64)
    low = np.maximum(np.arange(size) - reach, 0)
    high = np.minimum(np.arange(size) + reach + 1, size)
    means: Floats = ((sums[..., high] - sums[..., low]) / (high - low)).astype(np.float32)
    return np.moveaxis(means, -1, axis)


def widened(flags: Flags, before: int, after: int) -> Flags:
    """Along the last axis, each true run starts so much earlier and ends so much later."""
    size = flags.shape[-1]
    counts = np.zeros((*flags.shape[:-1], size + 1), np.intp)
    np.cumsum(flags, axis=-1, out=counts[..., 1:])
    low = np.maximum(np.arange(size) - after, 0)
    high = np.minimum(np.arange(size) + before + 1, size)
    wide: Flags = counts[..., high] > counts[..., low]
    return wide


def runs(flags: Flags) -> list[tuple[int, int]]:
    """The start and stop of each true run."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def block_means(values: Floats, size: int, axis: int = -1) -> Floats:
    """Of consecutive blocks, the last of which may be shorter."""
    starts = np.arange(0, values.shape[axis], size)
    counts = np.diff(starts, append=values.shape[axis]).astype(np.float32)
    sums = np.moveaxis(np.add.reduceat(values, starts, axis), axis, -1)
    return np.moveaxis((sums / counts).astype(np.float32), -1, axis)


def interpolated(values: Floats, step: float, first: float, length: int) -> Floats:
    """At every sample, from values that lie `step` samples apart from sample `first` on."""
    places = first + step * np.arange(len(values))
    return np.interp(np.arange(length, dtype=np.float64), places, values).astype(np.float32)
