"""Sources whose scale is low-rank in bands and frames: eqs. 8 and 9."""

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.base.threads import in_parallel
from bsscli.kernels.band_scales import SourceLaw, update_activations, update_bases
from bsscli.spatial.stationary import FACTOR_RANGE, Stationary

CHUNKS = 16  # of bands; also the most threads that one update can use


class LowRank(Stationary):
    """The exponential power law or, with a finite `dof` and beta = 1, Student's t."""

    def __init__(
        self,
        edges: Indices,
        sources: int,
        frames: int,
        random: np.random.Generator,
        *,
        rank: int = 2,
        beta: float = 1,
        domain: float = 1,
        dof: float = np.inf,
    ) -> None:
        super().__init__(edges, sources, frames)
        bands, limit = len(self.widths), FACTOR_RANGE ** (1 / max(domain, 1))
        self.law = SourceLaw(*np.array([beta, domain, dof, 1 / (limit * rank), limit], np.float32))
        # A uniform start raised to a large d would span more than float32 does.
        spread, gain = min(1, 2 / domain), 1 if domain <= 2 else 1 / rank
        self.bases = gain * (1 - random.random((sources, bands, rank), np.float32)) ** spread
        self.activations = (1 - random.random((sources, rank, frames), np.float32)) ** spread
        self.sums = np.empty((2, min(CHUNKS, bands), sources, rank, frames), np.float32)

    def update_scale(self, power: Floats) -> None:
        """Eqs. 18 and 19."""
        model = self.widths, self.law, self.bases, self.activations
        in_parallel(update_bases, self.sums.shape[1], power.size, power, *model, *self.sums)
        rises, falls = self.sums.sum(axis=1)
        update_activations(rises, falls, self.law, self.activations)
