"""High-resolution NMF (Badeau and Plumbley, 2014), by EM."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Flags, Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.kernels.factorisation import LEAST_MODEL
from bsscli.kernels.kalman import smooth_bands
from bsscli.spectral.laws import IS
from bsscli.spectral.nmf import Factors, descend

FIRST_NOISE, LEAST_NOISE = 1e-6, 1e-9  # of the mixture's mean power


class HighResolution:
    """Each source is an autoregression in every band, driven by noise of low-rank variance."""

    def __init__(
        self,
        mixture: Spectrogram,
        variances: list[Factors],
        order: int,
        seen: Flags | None = None,
        known: int = 0,
    ) -> None:
        """The first `known` sources keep their spectra."""
        self.known = known
        self.bands, self.variances = np.ascontiguousarray(mixture.T), variances
        self.seen = np.ones(len(mixture), np.bool_) if seen is None else seen
        self.level = float(np.mean(abs(mixture[self.seen]) ** 2)) + 1e-12
        self.noise = FIRST_NOISE * self.level
        self.taps = np.zeros((len(self.bands), len(variances), order), np.complex128)
        self._sources = np.empty((len(self.bands), len(variances), len(mixture)), np.complex64)
        state = np.arange(len(variances) * order)
        shifted = state[state % order > 0]
        self._entries = np.append(state - state % order, shifted), np.append(state, shifted - 1)

    def sources(self) -> Spectrogram:
        """(source, frame, bin): the posterior means of the last iteration."""
        return np.ascontiguousarray(self._sources.transpose(1, 2, 0))

    def _keep_stable(self) -> None:
        """Sources that grow can cancel in the mixture, where nothing would check them."""
        order = self.taps.shape[2]
        suspects = abs(self.taps).sum(axis=2) > 1
        companions = np.tile(np.eye(order, k=-1, dtype=np.complex128), (int(suspects.sum()), 1, 1))
        companions[:, 0] = self.taps[suspects]
        radii = abs(np.linalg.eigvals(np.nan_to_num(companions))).max(axis=1, initial=1)
        self.taps[suspects] /= radii[:, None] ** np.arange(1, order + 1)

    def iterate(self) -> Iterator[float]:
        bins = len(self.bands)
        while True:
            powers = np.stack(
                [part.spectra.T @ part.activations.T for part in self.variances], axis=1
            )
            powers += LEAST_MODEL
            sums = np.empty((bins, 2))
            arguments = self.bands, self.seen, self.noise, *self._entries, self.taps, powers
            in_parallel(smooth_bands, bins, 100 * powers.size, *arguments, self._sources, sums)
            if len(self.variances) > 1:
                self._keep_stable()
            self.noise = max(
                float(sums[:, 1].sum() / (bins * self.seen.sum())), LEAST_NOISE * self.level
            )
            for source, factors in enumerate(self.variances):
                held = len(factors.spectra) * (source < self.known)
                next(descend(IS, np.ascontiguousarray(powers[:, source].T), factors, fixed=held))
            yield float(sums[:, 0].sum())
