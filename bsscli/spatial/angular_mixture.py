"""A mixture of complex angular central Gaussians in each bin: directions, whatever the level."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Floats, Indices, Matrices
from bsscli.base.threads import in_parallel
from bsscli.kernels.mixtures import cluster_bins


class AngularMixture:
    def __init__(self, rows: Floats, priors: Floats, covariances: Matrices | None = None) -> None:
        """Priors are (source, bin or 1, frame), or (source, bin, 1) to have them learnt."""
        self.rows, self.priors = rows, priors
        bins, channels = rows.shape[:2]
        start = np.eye(channels, dtype=np.complex128) if covariances is None else covariances
        self.shapes = np.broadcast_to(start, (bins, len(priors), channels, channels)).copy()

    def _step(self, kept: Floats) -> float:
        costs = np.empty(len(self.rows))
        arguments = self.rows, self.priors, self.shapes, kept.size > 0, kept, costs
        in_parallel(cluster_bins, len(costs), self.rows.size, *arguments)
        return float(costs.sum())

    def iterate(self) -> Iterator[float]:
        """EM steps. Each cost is that of the parameters which the step began with."""
        while True:
            yield self._step(np.empty((0, 0, 0, 0), np.float32))

    def posteriors_and_variances(self) -> Floats:
        """Both (source, bin, frame). A variance is the source's if it alone were active."""
        bins, _, _, frames = self.rows.shape
        kept = np.empty((2, len(self.priors), bins, frames), np.float32)
        self._step(kept)
        return kept

    def covariances(self) -> Matrices:
        """(bin, source, channel, channel), of determinant 1."""
        log_det = np.linalg.slogdet(self.shapes)[1][..., None, None]
        covariances: Matrices = self.shapes * np.exp(-log_det / self.rows.shape[1])
        return covariances

    def reorder(self, order: Indices) -> None:
        self.shapes = self.shapes[np.arange(len(order))[:, None], order]
