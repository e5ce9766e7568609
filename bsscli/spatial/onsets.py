"""Fingerprints of where sounds come from, taken at their onsets.

At an onset the direct sound has arrived and its echo has not, and two sources rarely begin in one
bin at one moment. So the direction of the channels' vector there belongs to one place.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.spatial.covariances import adjoint

RISE = 4  # by which an onset's power exceeds what came before
MOST_EVENTS = 450
APART_FRAMES = 8  # nearer events are alike because one sound lasts, which says nothing of places


def recent_peak(power: Floats) -> Floats:
    """Of the three frames before. The nearest shares half its samples, and counts for less."""
    peak = np.zeros_like(power)
    peak[..., 1:] = np.float32(0.25) * power[..., :-1]
    for lag in 2, 3:
        np.maximum(peak[..., lag:], power[..., :-lag], out=peak[..., lag:])
    return peak


def low_quantile(power: Floats, share: float) -> Floats:
    """Over the last axis, which is kept."""
    rank = int(share * power.shape[-1])
    return np.partition(power, rank, axis=-1)[..., rank : rank + 1]


def onset_weights(power: Floats) -> Floats:
    """(bin, frame): 0, or up to 1 where the power leaps over both its past and the noise."""
    before = recent_peak(power) + 2 * low_quantile(power, 0.1)
    weights: Floats = np.maximum(
        1 - RISE * (before + np.float32(1e-9)) / (power + np.float32(1e-12)), 0
    )
    return weights


class Events(NamedTuple):
    """Short blocks that are rich in onsets. Two are as alike as `products` over `shared`.

    So only the bins in which both have an onset count, and a hiss is not told from a vowel.
    """

    frames: Indices  # at which each starts
    size: int  # in frames
    products: Doubles
    shared: Doubles


def find_events(rows: Floats, weights: Floats) -> Events:
    bins, channels, _, frames = rows.shape
    size = int(np.clip(frames // (1.5 * MOST_EVENTS), 2, 4))
    count = frames // size
    richness = weights[:, : count * size].sum(axis=0).reshape(count, size).sum(axis=1)
    chosen = np.sort(np.argsort(-richness, kind="stable")[: min(MOST_EVENTS, count // 2)])
    starts = size * chosen[richness[chosen] > 0]
    within = starts[:, None] + np.arange(size)
    parts, own = rows[..., within], weights[:, within]
    parts *= np.sqrt(own / (np.einsum("fcpet,fcpet->fet", parts, parts) + 1e-12))[:, None, None]
    vectors = np.ascontiguousarray((parts[:, :, 0] + 1j * parts[:, :, 1]).transpose(2, 0, 1, 3))
    outer = vectors @ adjoint(vectors)
    prints = (outer.real + outer.imag).reshape(len(starts), bins * channels**2)
    amounts = own.sum(axis=2).T
    shared = amounts @ amounts.T
    # Unrelated directions have a product of 1 / M on average, and equal ones of 1.
    products = (channels * (prints @ prints.T) - shared) / (channels - 1)
    apart = abs(starts[:, None] - starts) >= APART_FRAMES
    return Events(
        starts, size, products * apart.astype(np.float64), shared * apart.astype(np.float64)
    )
