"""Estimate the magnitudes (frame, bin) that a damaged spectrogram had before."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.spectral import laws, robust_pca
from bsscli.spectral.nmf import Factors, descend

LAWS = {
    "levy-nmf": laws.LEVY["me"],
    "cauchy-nmf": laws.CAUCHY,
    "weighted-nmf": laws.KL,
    "is-nmf": laws.IS,
    "kl-nmf": laws.KL,
}


class LowRankModel:
    """`start` is in the units of the law's own model. Robust PCA needs none."""

    def __init__(
        self, name: str, magnitudes: Floats, start: Factors | None, weights: Floats | None
    ) -> None:
        self.law = LAWS.get(name)
        self.magnitudes = magnitudes
        self.factors = start
        self.weights = weights
        self._low_rank = np.empty(magnitudes.shape if self.law is None else 0)

    def iterate(self) -> Iterator[float]:
        if self.law is None or self.factors is None:
            return robust_pca.split(self.magnitudes.astype(np.float64), self._low_rank)
        return descend(self.law, self.law.data(self.magnitudes), self.factors, self.weights)

    def estimate(self) -> Floats:
        if self.law is None or self.factors is None:
            return abs(self._low_rank).astype(np.float32)
        return self.law.magnitudes(self.factors.model())
