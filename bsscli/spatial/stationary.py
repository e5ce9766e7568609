"""Sources of constant scale in each band, and the band division of eq. 25."""

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.base.threads import in_parallel
from bsscli.kernels.band_scales import SourceLaw, weigh_bands
from bsscli.kernels.bands import average_bands

LAPLACE = 0.5
FACTOR_RANGE = 1e12  # keeps products of factors, and their powers, within float32


def band_edges(bins: int, bands: int | None) -> Indices:
    """Eq. 25: band i holds the bins from edges[i] up to edges[i + 1]. None is a band per bin."""
    bands = min(bands or bins, bins)
    return np.arange(bands + 1) * bins // bands


class Stationary:
    """The multivariate exponential power law. The filters absorb its scale, so that stays at 1.

    The best scale for a band F is |F| (beta / |F|)^(1 / beta) times its power per bin, which
    leaves float32 when beta is small. So scales are kept without that constant, and the cost
    adds it back.
    """

    def __init__(self, edges: Indices, sources: int, frames: int) -> None:
        self.edges = edges
        self.widths = np.diff(edges).astype(np.float32)
        self.band_of_bin = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        self.law = SourceLaw(
            *np.array([LAPLACE, 1, np.inf, 1 / FACTOR_RANGE, FACTOR_RANGE], np.float32)
        )
        self.bases = np.ones((sources, len(self.widths), 1), np.float32)
        self.activations = np.ones((sources, 1, frames), np.float32)

    def update_scale(self, power: Floats) -> None:
        """Follow power (source, band, frame)."""

    def fit(self, power: Floats) -> tuple[Floats, float]:
        sources, bins, frames = power.shape
        bands = len(self.widths)
        if bands < bins:
            per_bin, power = power, np.empty((sources, bands, frames), np.float32)
            in_parallel(average_bands, bands, per_bin.size // 4, per_bin, self.edges, power)
        self.update_scale(power)
        costs = np.empty((sources, bands))
        model = self.widths, self.law, self.bases, self.activations
        in_parallel(weigh_bands, bands, power.size, power, *model, costs)
        widths, beta = self.widths.astype(np.float64), float(self.law.beta)
        costs += np.log(widths) + np.log(beta / widths) / beta
        return power, float((costs * widths).sum())
