"""Match sources across bins. `order[f, n]` is the output of bin f that holds source n."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.kernels.assignment import assign
from bsscli.kernels.elementary import ONE, ZERO, single
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.rows import add_scaled, dot, total

TINY = single(1e-20)
LEAST_GAIN = 1e-5


@kernel
def activity_patterns(start: int, stop: int, power: Floats, gains: Floats, out: Floats) -> None:
    """Each output's share of its bin over time, centred and scaled to unit norm.

    Power (output, bin, frame) is weighted by gains (bin, output). The patterns fill the first
    columns of out (bin, output, feature).
    """
    outputs, _, frames = power.shape
    whole = np.empty(frames, np.float32)
    for f in range(start, stop):
        whole.fill(TINY)
        for n in range(outputs):
            add_scaled(gains[f, n], power[n, f], whole)
        for n in range(outputs):
            share = out[f, n, :frames]
            for t in range(frames):
                share[t] = gains[f, n] * power[n, f, t] / whole[t]
            mean = total(share) / single(frames)
            for t in range(frames):
                share[t] -= mean
            scale = ONE / np.sqrt(dot(share, share) + TINY)
            for t in range(frames):
                share[t] *= scale


@inline
def _add_bin(sign: np.float32, features: Floats, order: Indices, centroids: Floats) -> None:
    for n in range(len(order)):
        add_scaled(sign, features[order[n]], centroids[n])


@kernel
def sum_blocks(features: Floats, order: Indices, edges: Indices, out: Floats) -> None:
    """Add features (bin, output, feature) into out (block, source, feature)."""
    for block in range(len(out)):
        for f in range(edges[block], edges[block + 1]):
            _add_bin(ONE, features[f], order[f], out[block])


@kernel
def follow_neighbours(features: Floats, reach: int, order: Indices) -> None:
    """Order each bin in turn to match the other bins within `reach` of it."""
    bins, sources, size = features.shape
    centroids = np.zeros((sources, size), np.float32)
    scores = np.empty((sources, sources))
    prices, links = np.empty((3, sources + 1)), np.empty((3, sources + 1), np.intp)
    for f in range(-reach, bins):
        if f + reach < bins:
            _add_bin(ONE, features[f + reach], order[f + reach], centroids)
        if f - reach > 0:
            _add_bin(-ONE, features[f - reach - 1], order[f - reach - 1], centroids)
        if f >= 0:
            _add_bin(-ONE, features[f], order[f], centroids)
            for n in range(sources):
                scale = ONE / np.sqrt(max(dot(centroids[n], centroids[n]), ZERO) + TINY)
                for k in range(sources):
                    scores[n, k] = scale * dot(centroids[n], features[f, k])
            assign(scores, order[f], prices, links)
            _add_bin(ONE, features[f], order[f], centroids)


@inline
def _extend_run(likeness: Doubles, order: Indices, first: int, last: int, scores: Doubles) -> None:
    """`scores` compares a run of blocks with all the others. Add block `last` to the run."""
    blocks, sources = order.shape
    for other in range(blocks):
        for n in range(sources):
            for k in range(sources):
                if first <= other < last:
                    scores[n, k] -= likeness[last, order[last, n], other, order[other, k]]
                else:
                    scores[n, k] += likeness[last, order[last, k], other, order[other, n]]


@kernel
def swap_runs(likeness: Doubles, order: Indices) -> bool:
    """Reorder whole runs of blocks where that makes them more like the rest; say if any moved.

    No single bin can escape a stretch that is swapped as a whole. `likeness` is
    (block, output, block, output), and zero between a block and itself.
    """
    blocks, sources = order.shape
    scores = np.empty((sources, sources))
    prices, links = np.empty((3, sources + 1)), np.empty((3, sources + 1), np.intp)
    choice, best, before = np.empty((3, sources), np.intp)
    moved = False
    for first in range(blocks):
        scores.fill(0)
        best_gain, stop = LEAST_GAIN, first
        for last in range(first, blocks):
            _extend_run(likeness, order, first, last, scores)
            gain = assign(scores, choice, prices, links)
            if gain > best_gain:
                best_gain, stop, moved = gain, last + 1, True
                best, choice = choice, best
        for block in range(first, stop):
            for n in range(sources):
                before[n] = order[block, n]
            for n in range(sources):
                order[block, n] = before[best[n]]
    return moved
