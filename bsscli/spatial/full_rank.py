"""Sources with a full-rank covariance in each bin (Duong, Vincent and Gribonval, 2010).

The multichannel Wiener filter of this model changes from frame to frame. So it needs no channel
per source, and spends all the channels on whoever is sounding.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bsscli.base.arrays import Floats, Indices, Matrices
from bsscli.base.threads import in_parallel
from bsscli.dsp.stft import Stft
from bsscli.kernels.gaussians import solve_mixture
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.covariances import weighted_covariances
from bsscli.spatial.whitening import Whitened


def smoothed_power(stems: Floats, stft: Stft) -> Floats:
    """(source, bin, frame). A bin's neighbours say nearly as much of its variance as it does."""
    power: Floats = abs(stft.forward(stems)) ** 2
    power[:, 1:-1] += power[:, :-2] + power[:, 2:]
    power += np.float32(1e-10)
    return power


@dataclass(frozen=True)
class FullRank:
    """Source n is Gaussian, with covariance variances[n, f, t] covariances[f, n]."""

    data: Whitened
    covariances: Matrices  # (bin, source, channel, channel), of whitened channels
    variances: Floats
    steps: int = 0  # towards the likeliest of both, taken in place before the first stems

    @staticmethod
    def of_clusters(data: Whitened, mixture: AngularMixture) -> "FullRank":
        posteriors, variances = mixture.posteriors_and_variances()
        return FullRank(data, mixture.covariances(), posteriors * variances)

    @staticmethod
    def of_variances(data: Whitened, variances: Floats) -> "FullRank":
        """Each covariance comes from the frames that its source dominates."""
        inverse = 1 / variances.sum(axis=0)
        shares = variances * inverse
        weights = shares * shares
        totals = np.einsum("nft,nft->fn", weights, shares)[..., None, None]
        weights *= inverse
        return FullRank(data, weighted_covariances(data.rows, weights) / (totals + 1e-9), variances)

    @cached_property
    def _solved(self) -> Whitened:
        rows = np.empty_like(self.data.rows)
        arguments = (
            self.data.rows,
            np.ascontiguousarray(self.covariances),
            self.variances,
            self.steps,
            rows,
        )
        in_parallel(solve_mixture, len(rows), rows.size, *arguments)
        return replace(self.data, rows=rows)

    def stems(self, channels: Indices, groups: list[list[int]] | None = None) -> Floats:
        """Source n as heard at channels[n], for as many as there are of those, or sums of groups.

        Groups are runs of consecutive sources.
        """
        count, solved = len(channels), self._solved
        filters = np.einsum(
            "fni,fnij->fnj", self.data.colouring[:, channels], self.covariances[:, :count]
        )
        spectrogram = solved.filtered(filters)
        spectrogram *= self.variances[:count]
        if groups and len(groups) < count:
            spectrogram = np.array([spectrogram[group].sum(axis=0) for group in groups])
        return self.data.resynthesise(spectrogram)

    def loudest_channels(self) -> Indices:
        colouring = self.data.colouring[:, None]
        gains = (colouring @ self.covariances * colouring.conj()).sum(axis=3).real
        levels = np.einsum("fnc,nf->nc", gains, self.variances.mean(axis=2))
        channels: Indices = levels.argmax(axis=1)
        return channels
