"""The source model of FastMNMF: every source may reach every output of the filters."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.base.threads import in_parallel
from bsscli.kernels.diagonal_nmf import HIGH, LOW, update_spectra, weigh_outputs
from bsscli.spatial.covariances import adjoint
from bsscli.spatial.demixing import Filters, update_filters
from bsscli.spatial.full_rank import FullRank
from bsscli.spatial.low_rank import CHUNKS, LowRank
from bsscli.spatial.stationary import band_edges
from bsscli.spatial.whitening import Whitened

SETTLING_FITS = 15


class JointDiagonal:
    def __init__(
        self, data: Whitened, sources: int, rank: int, random: np.random.Generator
    ) -> None:
        self.band_of_bin = np.arange(data.bins)
        self.spectra = LowRank(band_edges(data.bins, None), sources, data.frames, random, rank=rank)
        self.bases, self.activations = self.spectra.bases, self.spectra.activations
        # (bin, source, output): sources take the outputs in turn.
        own = np.arange(sources)[:, None] % data.channels == np.arange(data.channels)
        self.gains = np.tile(np.where(own, 1, 0.01), (data.bins, 1, 1)).astype(np.float32)

    def imitate(self, variances: Floats, gains: Doubles, fits: int) -> None:
        """Approximate variances (source, bin, frame) that reach the outputs with these gains."""
        levels = variances.mean(axis=2, keepdims=True)
        target = variances / levels + np.float32(1e-4)
        for _ in range(fits):
            self.spectra.update_scale(target)
        self.gains[:] = np.clip(gains * levels.swapaxes(0, 1), LOW, HIGH)

    def fit(self, power: Floats) -> tuple[Floats, float]:
        bins, sums = power.shape[1], self.spectra.sums
        model = power, self.gains, self.bases, self.activations
        size = power.size * self.bases.shape[2]
        in_parallel(update_spectra, min(CHUNKS, bins), size, *model, *sums)
        rises, falls = sums.sum(axis=1)
        np.clip(self.activations * np.sqrt(rises / falls), LOW, HIGH, out=self.activations)
        costs = np.empty(bins)
        in_parallel(weigh_outputs, bins, size, *model, costs)
        return power, float(costs.sum())


def diagonalise(clusters: FullRank, filters: Filters, model: JointDiagonal) -> None:
    """Set the filters and the model to resemble a full-rank estimate."""
    data, variances = clusters.data, clusters.variances
    # Each output starts by cancelling all but one source, as far as the channels allow.
    whole = variances.sum(axis=0)
    own = np.resize(variances, (data.channels, *whole.shape))
    weights: Floats = np.reciprocal(own + np.float32(0.03) * whole)
    weights[len(variances) :] = 1 / whole
    update_filters(data, filters, weights, np.arange(data.bins), 5, weights)
    rows = filters.demixing[:, None]
    gains = (rows @ clusters.covariances * rows.conj()).sum(axis=3).real
    model.imitate(variances, gains, SETTLING_FITS)


def as_full_rank(data: Whitened, filters: Filters, model: JointDiagonal) -> FullRank:
    mixing = filters.mixing[:, None]
    covariances = mixing * model.gains[:, :, None] @ adjoint(mixing)
    return FullRank(data, covariances, model.bases @ model.activations)
