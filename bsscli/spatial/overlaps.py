"""Judge stems without the true sources. benchmarks/blind_measure.py calibrates the estimate.

Well separated sources rarely share a bin at one moment, although they sound at the same times and
use the same bins. Stems that overlap were not pulled apart; stems that own whole bands or whole
moments were only filtered or gated.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.spatial.changes import analysis

# Of `terms`. The Wiener filter leaves less overlap than the other stages, for the same error.
WEIGHTS, WIENER_WEIGHTS = np.array([-11.45, -3.35, 0.8, 1.9]), np.array([-2.0, -1.61, 1.03, 0.38])
POOR_DB, ABSENT_DB = 6.0, -14.0


def stem_power(stems: Floats, rate: int) -> Floats:
    """(stem, bin, frame) in the band that is judged, as if the stems' peak were 1."""
    stft, bins = analysis(rate)
    scale = np.float32(abs(stems).max() or 1)
    power: Floats = abs(stft.forward(stems / scale)[:, 1 : bins + 1]) ** 2
    power += np.float32(1e-12)
    return power


class Overlaps(NamedTuple):
    """Sums of each source's power, which add up from segment to segment."""

    spectra: Doubles  # (source, bin)
    contested: Doubles  # where other outputs are too
    simultaneous: Doubles  # when other sources are too

    @staticmethod
    def of(stems: Floats, rate: int) -> Overlaps:
        return Overlaps.of_power(stem_power(stems, rate), len(stems), 1)

    @staticmethod
    def of_power(power: Floats, sources: int, scale: float) -> Overlaps:
        """The sources may be followed by a residual."""
        own, levels = power[:sources], power.sum(axis=1)
        contested = np.einsum("nft,nft->nf", own, 1 - own / power.sum(axis=0))
        others = (levels[:sources].sum(axis=0) - levels[:sources]) / levels.sum(axis=0)
        sums = own.sum(axis=2), contested.sum(axis=1), (levels[:sources] * others).sum(axis=1)
        return Overlaps(*(scale * each.astype(np.float64) for each in sums))

    def joined(self, other: Overlaps) -> Overlaps:
        return Overlaps(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    @property
    def complete(self) -> bool:
        """Whether every source has a fair amount to itself."""
        own = self.spectra.sum(axis=1) - self.contested
        return bool(own.min() > 10 ** (ABSENT_DB / 10) * own.mean())

    @property
    def terms(self) -> Doubles:
        """1, and in dB the shares that overlap in both, in frequency alone and in time alone.

        A stem that is never heard has no say.
        """
        totals = self.spectra.sum(axis=1)
        banded = (self.spectra * (1 - self.spectra / self.spectra.sum(axis=0))).sum(axis=1)
        shares = np.array([self.contested, banded, self.simultaneous]) / totals
        heard = shares.compress(totals > 1e-8 * totals.max(), axis=1)
        return np.append(1, 10 * np.log10(heard + 1e-7).mean(axis=1))

    def estimate(self, wiener: bool = False) -> float:
        """Of the mean SDR, in dB."""
        return float(self.terms @ (WIENER_WEIGHTS if wiener else WEIGHTS))

    @property
    def poor(self) -> bool:
        return self.estimate() < POOR_DB
