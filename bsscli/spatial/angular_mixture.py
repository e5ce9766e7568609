"""A mixture of complex angular central Gaussians in each bin: directions, whatever the level."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Floats, Indices, Matrices
from bsscli.base.threads import in_parallel
from bsscli.kernels.mixtures import cluster_bins
from bsscli.spatial.whitening import Whitened


class AngularMixture:
    def __init__(self, data: Whitened, priors: Floats) -> None:
        """Priors are (source, bin, frame), or (source, bin, 1) to have them learnt."""
        self.data = data
        self.priors = priors
        identity = np.eye(data.channels, dtype=np.complex128)
        self.factors = np.tile(identity, (data.bins, len(priors), 1, 1))

    def _step(self, kept: Floats) -> float:
        costs = np.empty(self.data.bins)
        arguments = self.data.rows, self.priors, self.factors, kept.size > 0, kept, costs
        in_parallel(cluster_bins, self.data.bins, self.data.rows.size, *arguments)
        return float(costs.sum())

    def iterate(self) -> Iterator[float]:
        """EM steps. Each cost is that of the parameters which the step began with."""
        while True:
            yield self._step(np.empty((0, 0, 0, 0), np.float32))

    def posteriors_and_variances(self) -> Floats:
        """Both (source, bin, frame). A variance is the source's if it alone were active."""
        kept = np.empty((2, len(self.priors), self.data.bins, self.data.frames), np.float32)
        self._step(kept)
        return kept

    def covariances(self) -> Matrices:
        """(bin, source, channel, channel)"""
        lower = np.tril(self.factors)
        covariances: Matrices = lower @ lower.conj().swapaxes(2, 3)
        return covariances

    def reorder(self, order: Indices) -> None:
        self.factors = self.factors[np.arange(len(order))[:, None], order]
