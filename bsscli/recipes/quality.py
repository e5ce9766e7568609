"""Judge stems without the true sources. benchmarks/blind_measure.py calibrates the estimate.

Well separated sources rarely share a bin at the same moment, although over time they use the same
bins. Stems that overlap were not pulled apart; stems that own whole bands were only filtered.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.dsp.levels import normalised
from bsscli.settings.methods import Needs
from bsscli.spatial.changes import analysis

WEIGHTS = np.array([-11.7, -3.06, 2.43])
POOR_DB, ABSENT_DB = 6.0, -14.0
BANDED_DB = -6.5


def _contested_db(power: Floats) -> float:
    """The mean over sources of the power that lies where others are too."""
    contested = (power * (1 - power / power.sum(axis=0))).sum(axis=(1, 2), dtype=np.float64)
    return float(
        np.mean(10 * np.log10(contested / power.sum(axis=(1, 2), dtype=np.float64) + 1e-6))
    )


def signs(stems: Floats, rate: int) -> tuple[Doubles, float]:
    """The terms that WEIGHTS combines, and the faintest stem's level against an equal share."""
    stft, bins = analysis(rate)
    power = abs(stft.forward(normalised(stems))[:, 1 : bins + 1]) ** 2 + np.float32(1e-10)
    own = (power * (power / power.sum(axis=0))).sum(axis=(1, 2), dtype=np.float64)
    faintest = float(10 * np.log10(len(stems) * own.min() / own.sum() + 1e-12))
    return np.array(
        [1, _contested_db(power), _contested_db(power.sum(axis=2, keepdims=True))]
    ), faintest


class Mark(NamedTuple):
    """Of one segment."""

    terms: Doubles
    complete: bool  # all sources sound in it
    length: int

    @property
    def estimate(self) -> float:
        return float(self.terms @ WEIGHTS)

    @property
    def poor(self) -> bool:
        return self.estimate < POOR_DB


class Quality:
    """Only spatial methods are judged: masks from one channel look clean whatever they hold."""

    def __init__(self, rate: int, sources: int, needs: Needs) -> None:
        self.rate, self.judged = rate, sources > 1 and needs is not Needs.ONE
        self._marks: list[Mark] = []

    def mark(self, stems: Floats) -> Mark:
        if not self.judged:
            return Mark(np.zeros(len(WEIGHTS)), True, 0)
        terms, faintest = signs(stems, self.rate)
        return Mark(terms, faintest > ABSENT_DB, stems.shape[1])

    def add(self, mark: Mark) -> None:
        self._marks += [mark] * self.judged

    def _mean_terms(self) -> Doubles:
        # Where a source is silent, there is nothing to tell apart.
        terms, _, lengths = zip(
            *[mark for mark in self._marks if mark.complete] or self._marks, strict=True
        )
        mean: Doubles = np.average(terms, axis=0, weights=lengths)
        return mean

    @property
    def estimate(self) -> float | None:
        """Of the mean SDR, in dB."""
        return round(float(self._mean_terms() @ WEIGHTS), 1) if self._marks else None

    def verdict(self) -> str | None:
        if (estimate := self.estimate) is None:
            return None
        figure = f"estimated SDR {estimate:.0f} dB"
        if not any(mark.complete for mark in self._marks):
            return (
                f"one stem is nearly silent ({figure}): there may be fewer sources. Try a lower -n."
            )
        if estimate > POOR_DB:
            return figure + "."
        if self._mean_terms()[2] < BANDED_DB:
            hint = "fewer sources, or two in one place. Try a lower -n, or move the microphones"
        else:
            hint = "more sources, or much echo. Try a higher -n, or --preset best"
        return f"poorly separated ({figure}): there may be {hint}."
