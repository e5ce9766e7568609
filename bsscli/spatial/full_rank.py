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
from bsscli.kernels.gaussians import dominance, power_around, solve_mixture, sum_images
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.covariances import weighted_covariances
from bsscli.spatial.whitening import Whitened

BINS_AT_ONCE = 1024


def smoothed_power(stems: Floats, stft: Stft) -> Floats:
    """(source, bin, frame). A bin's neighbours say nearly as much of its variance as it does."""
    power = np.empty((len(stems), stft.bins, stft.frames(stems.shape[1])), np.float32)
    for stem, out in zip(stems, power, strict=True):  # one at a time keeps the memory small
        spectrogram = stft.forward(stem)
        in_parallel(power_around, stft.bins, out.size, spectrogram, out)
    return power


@dataclass(frozen=True)
class FullRank:
    """Source n is Gaussian, with covariance variances[n, f, t] covariances[f, n]."""

    data: Whitened
    covariances: Matrices  # (bin, source, channel, channel), of whitened channels
    variances: Floats
    steps: int = 0  # towards the likeliest of both, taken in place before the first stems
    strong_bins: int | None = None  # those above hold too little to repay more than one step
    uses_up_data: bool = False  # which saves the memory of a copy

    @staticmethod
    def of_clusters(data: Whitened, mixture: AngularMixture) -> FullRank:
        posteriors, variances = mixture.posteriors_and_variances()
        return FullRank(data, mixture.covariances(), posteriors * variances)

    @staticmethod
    def of_variances(data: Whitened, variances: Floats) -> FullRank:
        """Each covariance comes from the frames that its source dominates."""
        totals, parts = np.empty(variances.shape[1::-1]), []
        for first in range(0, data.bins, BINS_AT_ONCE):
            bins = slice(first, first + BINS_AT_ONCE)
            own = np.ascontiguousarray(variances[:, bins])
            weights = np.empty_like(own)
            in_parallel(dominance, own.shape[1], own.size, own, weights, totals[bins])
            parts.append(weighted_covariances(data.rows[bins], weights))
        sums = np.concatenate(parts)
        return FullRank(data, sums / (totals[..., None, None] + 1e-9), variances)

    @cached_property
    def _solved(self) -> Whitened:
        rows = self.data.rows if self.uses_up_data else np.empty_like(self.data.rows)
        model = self.data.rows, np.ascontiguousarray(self.covariances), self.variances

        def solve(start: int, stop: int, first: int, steps: int) -> None:
            solve_mixture(first + start, first + stop, *model, steps, rows)

        edge = min(self.strong_bins or len(rows), len(rows))
        in_parallel(solve, edge, rows[:edge].size, 0, self.steps)
        in_parallel(solve, len(rows) - edge, rows[edge:].size, edge, min(self.steps, 1))
        return replace(self.data, rows=rows)

    def stems(self, channels: Indices, groups: list[list[int]] | None = None) -> Floats:
        """Source n as heard at channels[n], as far as those go; or the sums of groups of them."""
        count, solved = len(channels), self._solved
        filters = np.einsum(
            "fni,fnij->fnj", self.data.colouring[:, channels], self.covariances[:, :count]
        )
        groups = groups or [[source] for source in range(count)]
        stems = np.empty((len(groups), self.data.length), np.float32)
        spectrogram = np.empty((solved.bins, solved.frames), np.complex64)
        for stem, group in zip(stems, groups, strict=True):
            arguments = (
                solved.rows,
                np.ascontiguousarray(filters),
                self.variances,
                np.array(group),
                spectrogram,
            )
            in_parallel(sum_images, solved.bins, spectrogram.size * len(group), *arguments)
            stem[:] = self.data.resynthesise(spectrogram)
        return stems

    def loudest_channels(self) -> Indices:
        colouring = self.data.colouring[:, None]
        gains = (colouring @ self.covariances * colouring.conj()).sum(axis=3).real
        levels = np.einsum("fnc,nf->nc", gains, self.variances.mean(axis=2))
        channels: Indices = levels.argmax(axis=1)
        return channels
