"""The source model of FastMNMF: every source may reach every output of the filters."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.base.threads import in_parallel
from bsscli.kernels.diagonal_nmf import HIGH, LOW, update_spectra, weigh_outputs
from bsscli.spatial.low_rank import CHUNKS, LowRank
from bsscli.spatial.stationary import band_edges
from bsscli.spatial.whitening import Whitened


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
