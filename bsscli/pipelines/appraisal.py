"""Watch the stems go by, and say at the end how good they are and who sounded when."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.dsp.turns import Turn, find_turns
from bsscli.dsp.wideband import SPEECH_RATE
from bsscli.spatial.changes import analysis
from bsscli.spatial.overlaps import POOR_DB, Overlaps, stem_power

HIGHEST_DB = 25.0  # stems that hardly overlap can look any amount cleaner than they are


class Appraisal:
    def __init__(
        self, rate: int, sources: int, judged: bool, timed: bool, wiener: bool = False
    ) -> None:
        """Only spatial methods are judged: masks from one channel look clean whatever they hold."""
        self.rate, self.sources = rate, sources
        self.judged, self.timed, self.wiener = judged and sources > 1, timed, wiener
        self.overlaps: Overlaps | None = None
        self._amplitudes: list[Floats] = []
        self._times: list[Doubles] = []

    def add(self, outputs: Floats, start: int) -> None:
        """(output, sample) at one channel: the sources, and perhaps what was taken for noise."""
        if not (self.judged or self.timed):
            return
        step = max(self.rate // SPEECH_RATE, 1)  # what folds down is too faint to matter here
        rate, outputs = self.rate // step, outputs[:, ::step]
        power, peak = stem_power(outputs, rate), float(abs(outputs).max())
        if self.judged and peak:
            found = Overlaps.of_power(power, self.sources, peak**2)
            self.overlaps = self.overlaps.joined(found) if self.overlaps else found
        if self.timed:
            hop = analysis(rate)[0].hop * step
            self._amplitudes.append(np.sqrt(power[: self.sources].sum(axis=1)) * np.float32(peak))
            self._times.append((start + hop * np.arange(power.shape[2])) / self.rate)

    def turns(self, length: int) -> list[Turn]:
        amplitudes = np.concatenate(self._amplitudes, axis=1)
        levels = (amplitudes / (amplitudes.max() or 1)) ** 2
        return find_turns(levels, np.concatenate(self._times), length / self.rate)

    @property
    def estimate(self) -> float | None:
        """Of the mean SDR, in dB."""
        if not self.overlaps:
            return None
        return round(min(self.overlaps.estimate(self.wiener), HIGHEST_DB), 1)

    def verdict(self, count: int | None) -> str | None:
        """`count` is what the survey found."""
        if (estimate := self.estimate) is None:
            return None
        if estimate >= POOR_DB:
            return f"estimated SDR {estimate:.0f} dB."
        cause = "there may be other sources than stems, two in one direction, or much echo."
        if count and count != self.sources:
            cause = f"the count was {count}. Try -n {count}."
        return f"poorly separated (estimated SDR {estimate:.0f} dB): {cause}"
