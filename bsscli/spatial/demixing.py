"""The loop that every linear method shares: fit the source model, then update the filters."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices, Matrices
from bsscli.base.threads import in_parallel
from bsscli.kernels.projection import update_bins
from bsscli.spatial.covariances import inverse
from bsscli.spatial.whitening import Whitened


class Filters(NamedTuple):
    """Filters for whitened channels. They are updated in place."""

    demixing: Matrices  # (bin, source, channel)
    mixing: Matrices  # its inverse
    log_det: Doubles  # log |det W| per bin, whitening included


class SourceModel(Protocol):
    band_of_bin: Indices

    def fit(self, power: Floats) -> tuple[Floats, float]:
        """Take one step towards power (source, bin, frame), which may be overwritten.

        Returns the weights (source, band, frame) of eq. 22 and the source terms of the cost.
        """


def identity_filters(data: Whitened) -> Filters:
    """Each output starts as one microphone or, if some are spare, as a principal component."""
    if data.colouring.shape[1] == data.channels:
        demixing = data.colouring.copy()
    else:
        sizes = np.linalg.norm(data.colouring, axis=1)
        demixing = np.eye(data.channels, dtype=np.complex128) * sizes[:, :, None]
    mixing = inverse(demixing)
    return Filters(demixing, mixing, np.zeros(data.bins))


def update_filters(
    data: Whitened,
    filters: Filters,
    weights: Floats,
    band_of_bin: Indices,
    sweeps: int,
    power: Floats,
) -> Doubles:
    """Eqs. 21, 23 and 24. Fills `power` anew, and returns the cost's filter term per sweep."""
    growth = np.zeros((sweeps, len(data.rows)))
    arguments = data.rows, weights, band_of_bin, filters.demixing, filters.mixing, growth, power
    in_parallel(update_bins, len(data.rows), data.rows.size, *arguments)
    log_det: Doubles = filters.log_det.sum() + growth.sum(axis=1).cumsum()
    filters.log_det[:] += growth.sum(axis=0)
    return -2 * log_det


def output_power(data: Whitened, filters: Filters) -> Floats:
    """(source, bin, frame)"""
    power = np.empty((data.channels, data.bins, data.frames), np.float32)
    update_filters(data, filters, power, np.arange(data.bins), 0, power)
    return power


def iterate(data: Whitened, filters: Filters, model: SourceModel) -> Iterator[float]:
    """Improve filters and model for as long as the caller draws costs."""
    power = output_power(data, filters)
    weights, _ = model.fit(power)
    while True:
        (filter_cost,) = update_filters(data, filters, weights, model.band_of_bin, 1, power)
        weights, source_cost = model.fit(power)
        yield source_cost + float(filter_cost)


def steering_vectors(data: Whitened, filters: Filters) -> Matrices:
    """How each source reaches the microphones, as (bin, channel, source)."""
    return data.colouring @ filters.mixing


def project_back(data: Whitened, filters: Filters, channels: Indices) -> Floats:
    """Eq. 14: source n as heard at channels[n], for as many as there are of those."""
    sources = len(channels)
    gains = np.einsum("fnc,fcn->fn", data.colouring[:, channels], filters.mixing[:, :, :sources])
    rows = gains[:, :, None] * filters.demixing[:, :sources]
    # A few sources at a time keep the threads busy, and the memory small.
    groups = (rows[:, first : first + 2] for first in range(0, sources, 2))
    return np.concatenate([data.resynthesise(data.filtered(group)) for group in groups])


def reorder(filters: Filters, order: Indices) -> None:
    """Make output order[f, n] source n, in each bin f."""
    filters.demixing[:] = np.take_along_axis(filters.demixing, order[:, :, None], 1)
    filters.mixing[:] = np.take_along_axis(filters.mixing, order[:, None, :], 2)
