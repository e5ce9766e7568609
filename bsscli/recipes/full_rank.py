"""Stems from the multichannel Wiener filter, which needs no channel per source."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bsscli.base.arrays import Floats, Indices, Matrices
from bsscli.base.threads import in_parallel
from bsscli.dsp.stft import Stft, stft_near
from bsscli.kernels.mixtures import solve_mixture
from bsscli.recipes.task import Separated, Task
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.averaging import mean_stems
from bsscli.spatial.whitening import Whitened, analyse

PRIOR_FLOOR = np.float32(0.01)
GUIDED_ITERATIONS = 3


@dataclass(frozen=True)
class FullRank:
    """Source n is Gaussian, with covariance variances[n, f, t] covariances[f, n]."""

    data: Whitened
    covariances: Matrices  # (bin, source, channel, channel), of whitened channels
    variances: Floats

    @cached_property
    def _solved(self) -> Whitened:
        data = self.data
        rows = np.empty_like(data.rows)
        arguments = data.rows, np.ascontiguousarray(self.covariances), self.variances, rows
        in_parallel(solve_mixture, data.bins, rows.size, *arguments)
        return replace(data, rows=rows)

    def stems(self, channels: Indices) -> Floats:
        """Source n as heard at channels[n]."""
        filters = np.einsum("fni,fnij->fnj", self.data.colouring[:, channels], self.covariances)
        spectrogram = self._solved.filtered(filters)
        spectrogram *= self.variances
        return self.data.resynthesise(spectrogram)

    def loudest_channels(self) -> Indices:
        colouring = self.data.colouring[:, None]
        gains = (colouring @ self.covariances * colouring.conj()).sum(axis=3).real
        channels: Indices = np.einsum("fnc,nf->nc", gains, self.variances.mean(axis=2)).argmax(
            axis=1
        )
        return channels


def from_clusters(mixture: AngularMixture) -> FullRank:
    posteriors, variances = mixture.posteriors_and_variances()
    return FullRank(mixture.data, mixture.covariances(), posteriors * variances)


def priors_from(stems: Floats, stft: Stft) -> Floats:
    """Each source's share of the magnitude. Shares of the power would be too sure of themselves."""
    magnitudes: Floats = abs(stft.forward(stems))
    magnitudes[:, 1:-1] += np.float32(0.25) * (magnitudes[:, :-2] + magnitudes[:, 2:])
    magnitudes /= magnitudes.sum(axis=0) + np.float32(1e-20)
    magnitudes += PRIOR_FLOOR
    return magnitudes


def refine(task: Task, first: FullRank) -> list[FullRank]:
    """Cluster again through two windows, with priors from the stems so far."""
    channels, estimates = first.loudest_channels(), [first]
    datas = [first.data, analyse(task.audio, stft_near(2 * task.stft.window))]
    for number in range(1, task.settings.rounds + 1):
        stems, estimates = mean_stems(estimates, channels), []
        for data in datas:
            mixture = AngularMixture(data, priors_from(stems, data.stft))
            stage = f"refine-{number}-window-{data.stft.window}"
            task.journal.follow(stage, mixture.iterate(), GUIDED_ITERATIONS)
            estimates.append(from_clusters(mixture))
    return estimates


def finish(task: Task, first: FullRank) -> Separated[None]:
    estimates = refine(task, first) if task.settings.refine else [first]
    return Separated(
        lambda channel: mean_stems(estimates, np.full(task.sources, channel)), lambda: None
    )
