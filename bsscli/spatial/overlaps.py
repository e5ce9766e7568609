"""Judge stems without the true sources. benchmarks/blind_measure.py calibrates the estimate.

Well separated sources rarely share a bin at the same moment, although over time they use the same
bins. Stems that overlap were not pulled apart; stems that own whole bands were only filtered.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.spatial.changes import analysis

WEIGHTS = np.array([-11.7, -3.06, 2.43])
POOR_DB, ABSENT_DB = 6.0, -14.0


def stem_power(stems: Floats, rate: int) -> Floats:
    """(stem, bin, frame), in the band that is judged."""
    stft, bins = analysis(rate)
    # In double precision, as the caller's level may be any.
    scale = np.float32(abs(stems).max() or 1)
    power: Floats = abs(stft.forward(stems / scale)[:, 1 : bins + 1]) ** 2
    power += np.float32(1e-12)
    return power


class Overlaps(NamedTuple):
    """Sums for each stem, which add up from segment to segment."""

    spectra: Doubles  # (stem, bin)
    contested: Doubles  # its power where other stems are too

    @staticmethod
    def of(stems: Floats, rate: int) -> "Overlaps":
        return Overlaps.of_power(stem_power(stems, rate), 1)

    @staticmethod
    def of_power(power: Floats, scale: float) -> "Overlaps":
        others = 1 - power / power.sum(axis=0)
        contested = np.einsum("nft,nft->nf", power, others).sum(axis=1, dtype=np.float64)
        return Overlaps(scale * power.sum(axis=2).astype(np.float64), scale * contested)

    def joined(self, other: "Overlaps") -> "Overlaps":
        return Overlaps(self.spectra + other.spectra, self.contested + other.contested)

    @property
    def levels(self) -> Doubles:
        """In dB against an equal share, of what each stem has to itself."""
        own = self.spectra.sum(axis=1) - self.contested
        decibels: Doubles = 10 * np.log10(len(own) * np.maximum(own, 0) / own.sum() + 1e-12)
        return decibels

    @property
    def complete(self) -> bool:
        return bool(self.levels.min() > ABSENT_DB)

    @property
    def terms(self) -> Doubles:
        """What WEIGHTS combines: 1, and in dB the overlap at one moment and the overlap at all."""
        banded = (self.spectra * (1 - self.spectra / self.spectra.sum(axis=0))).sum(axis=1)
        shares = np.array([self.contested, banded]) / self.spectra.sum(axis=1)
        return np.append(1, 10 * np.log10(shares + 1e-6).mean(axis=1))

    @property
    def estimate(self) -> float:
        """Of the mean SDR, in dB."""
        return float(self.terms @ WEIGHTS)

    @property
    def poor(self) -> bool:
        return self.estimate < POOR_DB
