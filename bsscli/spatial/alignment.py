"""Decide which output of each bin belongs to which source.

Two cues are compared between bins: when an output is active, and where it comes from.
"""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices, Matrices, Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.kernels.assignment import best_columns
from bsscli.kernels.permutations import activity_patterns, follow_neighbours, sum_blocks, swap_runs
from bsscli.spatial.demixing import Filters, output_power, reorder, steering_vectors
from bsscli.spatial.whitening import Whitened

DIRECTION_WEIGHT = 0.4  # against activity; twice this lets room reflections overrule it
COHERENCE_HZ = 160
NEAR_HZ, FAR_HZ = 40, 120
BLOCK_DECAY, DISTANT_WEIGHT = 3, 0.05
MOST_PAIRS_APART = 3
MOST_SWEEPS = 20


def unaliased(phasors: Spectrogram, bin_hz: float) -> Floats:
    """1 while the sources' phases at a pair of microphones lie close together, then 0 for good.

    Beyond that frequency the phases wrap past each other, and their order would mislead.
    """
    mean = phasors.mean(axis=1)
    span = min(max(round(COHERENCE_HZ / bin_hz), 1), len(mean) - 1)
    running = mean.cumsum(axis=0, dtype=np.complex128)
    coherence = np.ones(mean.shape)
    coherence[span:] = abs(running[span:] - running[:-span]) / span
    gate: Floats = np.minimum.accumulate(np.clip((coherence - 0.5) / 0.2, 0, 1), dtype=np.float32)
    return gate[:, None]


def direction_patterns(steering: Matrices, bin_hz: float) -> Floats:
    """How each output's direction differs from the others', as (bin, output, feature)."""
    unit = steering / (np.linalg.norm(steering, axis=1, keepdims=True) + 1e-300)
    vectors = unit.swapaxes(1, 2).astype(np.complex64, order="C")
    first, second = np.triu_indices(vectors.shape[2], 1)
    near = second - first <= MOST_PAIRS_APART
    cross = vectors[..., first[near]] * vectors[..., second[near]].conj()
    gate = unaliased(cross / (abs(cross) + np.float32(1e-30)), bin_hz)
    levels = abs(vectors) ** 2 * 0.5**0.5
    cross, levels = (part - part.mean(axis=1, keepdims=True) for part in (cross, levels))
    spread = ((abs(cross) ** 2).sum(axis=2) + (levels**2).sum(axis=2)).mean(axis=1)
    cross *= gate
    patterns: Floats = np.concatenate([cross.real, cross.imag, levels], axis=2)
    patterns /= np.sqrt(spread + 1e-12)[:, None, None]
    return patterns


def describe(power: Floats, gains: Doubles, steering: Matrices, bin_hz: float) -> Floats:
    """Both cues, as (bin, output, feature). Power is scaled by gains (bin, output)."""
    outputs, bins, frames = power.shape
    directions = direction_patterns(steering, bin_hz)
    features = np.empty((bins, outputs, frames + directions.shape[2]), np.float32)
    features[..., frames:] = DIRECTION_WEIGHT * directions
    shares = (gains / gains.sum(axis=1, keepdims=True)).astype(np.float32, order="C")
    in_parallel(activity_patterns, bins, power.size, power, shares, features)
    return features


def block_edges(bins: int, bin_hz: float) -> Indices:
    """Narrow blocks where partials lie far apart for the ear, and about a hundred at most."""
    edges = [0]
    while edges[-1] < bins:
        hz = edges[-1] * bin_hz
        edges.append(edges[-1] + int(max(min(max(0.12 * hz, 32), 375), 0.05 * hz, bin_hz) / bin_hz))
    return np.minimum(edges, bins)


def align_blocks(features: Floats, order: Indices, bin_hz: float) -> Indices:
    bins, sources, size = features.shape
    edges = block_edges(bins, bin_hz)
    blocks = np.arange(len(edges) - 1)
    centroids = np.zeros((len(blocks), sources, size), np.float32)
    sum_blocks(features, order, edges, centroids)
    rows = centroids.reshape(-1, size).astype(np.float64)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30
    apart = abs(blocks[:, None] - blocks)
    trust = (np.exp(-apart / BLOCK_DECAY) + DISTANT_WEIGHT) * (apart > 0)
    likeness = (rows @ rows.T).reshape(2 * centroids.shape[:2]) * trust[:, None, :, None]
    block_order = np.tile(np.arange(sources), (len(blocks), 1))
    for _ in range(MOST_SWEEPS):
        if not swap_runs(likeness, block_order):
            break
    return np.take_along_axis(order, np.repeat(block_order, np.diff(edges), axis=0), axis=1)


def best_order(features: Floats, bin_hz: float, *, locally: bool = False) -> Indices:
    """order[f, n] is the output of bin f that holds source n."""
    bins, sources, _ = features.shape
    order = np.tile(np.arange(sources), (bins, 1))
    near, far = (max(round(hz / bin_hz), 2) for hz in (NEAR_HZ, FAR_HZ))
    if locally:
        for reach in near, near // 2:
            follow_neighbours(features, reach, order)
        return order
    for reaches in (near,), (far, near):
        for reach in reaches:
            follow_neighbours(features, reach, order)
        order = align_blocks(features, order, bin_hz)
    follow_neighbours(features, near, order)
    return order


def align_filters(data: Whitened, filters: Filters, rate: int, *, locally: bool = False) -> None:
    steering, bin_hz = steering_vectors(data, filters), rate / data.stft.window
    gains = np.square(abs(steering)).sum(axis=1)
    features = describe(output_power(data, filters), gains, steering, bin_hz)
    reorder(filters, best_order(features, bin_hz, locally=locally))


def match_filters(data: Whitened, filters: Filters, guide: Floats) -> None:
    """Put each bin's outputs in the order of the stems (source, sample) that they resemble."""
    gains = (abs(steering_vectors(data, filters)) ** 2).sum(axis=1).astype(np.float32)
    powers = output_power(data, filters), abs(data.stft.forward(guide)) ** 2
    own, wanted = np.empty((2, data.bins, data.channels, data.frames), np.float32)
    activity_patterns(0, data.bins, powers[0], gains / gains.sum(axis=1, keepdims=True), own)
    activity_patterns(0, data.bins, powers[1], np.ones_like(gains), wanted)
    scores = (wanted @ own.swapaxes(1, 2)).astype(np.float64)
    reorder(filters, np.array([best_columns(each) for each in scores]))
