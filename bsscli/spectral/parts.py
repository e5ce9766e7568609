"""A factorisation whose components belong to sources."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.spectral.nmf import Factors


class Parts(NamedTuple):
    """Each source has a run of the components. The first sources may be known beforehand."""

    whole: Factors
    ranks: list[int]
    known: int = 0  # their spectra are held as they are

    @staticmethod
    def of(sources: list[Factors]) -> Parts:
        activations, spectra = zip(*sources, strict=True)
        return Parts(Factors(np.hstack(activations), np.vstack(spectra)), list(map(len, spectra)))

    @property
    def held(self) -> int:
        return sum(self.ranks[: self.known])

    @property
    def groups(self) -> list[Indices]:
        return np.split(np.arange(sum(self.ranks)), np.cumsum(self.ranks[:-1], dtype=np.intp))

    @property
    def sources(self) -> list[Factors]:
        """Copies."""
        return [self._picked(group) for group in self.groups]

    def models(self) -> Floats:
        """(source, frame, bin)"""
        return np.array([factors.model() for factors in self.sources])

    def band(self, bins: slice) -> Parts:
        activations, spectra = self.whole
        return self._replace(whole=Factors(activations, np.ascontiguousarray(spectra[:, bins])))

    def by_register(self) -> Parts:
        """Deal the components that are not held out again, from the lowest mean frequency up."""
        free = self.whole.spectra[self.held :]
        centres = free @ np.arange(free.shape[1]) / free.sum(axis=1)
        order = np.append(np.arange(self.held), self.held + np.argsort(centres))
        return self._replace(whole=self._picked(order))

    def _picked(self, components: Indices) -> Factors:
        activations, spectra = self.whole
        return Factors(activations.take(components, axis=1), spectra[components])
