"""Complex ISNMF (Magron and Virtanen, 2019), by SAGE: one source at a time."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.dsp.spectra import phasors
from bsscli.dsp.stft import Stft
from bsscli.kernels.anisotropic import Shape, infer_source, turn_phasors
from bsscli.kernels.factorisation import LEAST_MODEL
from bsscli.phase.sinusoids import rotations
from bsscli.phase.unwrapping import von_mises_moments
from bsscli.spectral.laws import ANISOTROPIC
from bsscli.spectral.nmf import descend
from bsscli.spectral.parts import Parts


class ComplexIsNmf:
    def __init__(
        self, mixture: Spectrogram, start: Parts, stft: Stft, kappa: float, tau: float
    ) -> None:
        factors, self.known = start.sources, start.known
        self.mixture, self.factors, self.tau = mixture, factors, np.float32(tau)
        first, second = von_mises_moments(kappa)
        mean = first * np.sqrt(np.pi) / 2  # of a Rayleigh magnitude
        self.shape = Shape(*np.array([mean, 1 - mean**2, second - mean**2], np.float32))
        self.variances = start.models() + LEAST_MODEL
        self.phasors = np.repeat(phasors(mixture)[None], len(factors), axis=0)
        self.turns = rotations(np.sqrt(self.variances), stft)
        self._moments = np.empty((2, *mixture.shape), np.complex64)
        self._statistics = np.empty((2, *mixture.shape), np.float32)

    def _infer(self, k: int) -> float:
        costs = np.empty(len(self.mixture))
        model = k, self.shape, self.mixture, self.variances, self.phasors
        in_parallel(
            infer_source,
            len(costs),
            self.phasors.size,
            *model,
            *self._moments,
            self._statistics,
            costs,
        )
        return float(costs.sum())

    def _agreement(self) -> float:
        """Of each phasor with the one unwrapped from the frame before."""
        pairs = zip(self.phasors, self.turns, strict=True)
        return sum(
            float(np.vecdot(u[1:], u[:-1] * turns[1:]).real.sum(dtype=np.float64))
            for u, turns in pairs
        )

    def iterate(self) -> Iterator[float]:
        """Each cost is that of the state in which the sweep began."""
        while True:
            prior, costs = -float(self.tau) * self._agreement(), []
            for k, factors in enumerate(self.factors):
                costs.append(self._infer(k))
                p, q = self._statistics
                next(
                    descend(
                        ANISOTROPIC, p, factors, q, fixed=len(factors.spectra) * (k < self.known)
                    )
                )
                np.add(factors.model(), LEAST_MODEL, out=self.variances[k])
                state = (
                    self.shape,
                    self.tau,
                    self.variances[k],
                    self.turns[k],
                    *self._moments,
                    self.phasors[k],
                )
                for parity in 0, 1:
                    in_parallel(turn_phasors, (len(p) + 1) // 2, p.size, parity, *state)
            yield costs[0] + prior

    def sources(self) -> Spectrogram:
        values = np.empty_like(self.phasors)
        for k in range(len(values)):
            self._infer(k)
            values[k] = self._moments[0]
        return values
