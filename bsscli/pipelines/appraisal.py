"""Watch the stems go by, and say at the end how good they are and who sounded when."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.dsp.turns import Turn, find_turns
from bsscli.dsp.wideband import SPEECH_RATE
from bsscli.spatial.changes import analysis
from bsscli.spatial.overlaps import Overlaps, stem_power

BANDED_DB = -6.5


class Appraisal:
    def __init__(self, rate: int, judged: bool, timed: bool) -> None:
        """Only spatial methods are judged: masks from one channel look clean whatever they hold."""
        self.rate, self.judged, self.timed = rate, judged, timed
        self.overlaps: Overlaps | None = None
        self._levels: list[Floats] = []
        self._times: list[Doubles] = []

    def add(self, stems: Floats, start: int) -> None:
        """(source, sample), at one channel."""
        if not (self.judged or self.timed):
            return
        step = max(self.rate // SPEECH_RATE, 1)  # what folds down is too faint to matter here
        rate, peak = self.rate // step, float(abs(stems).max())
        power = stem_power(stems[:, ::step], rate)
        if self.judged and peak:
            found = Overlaps.of_power(power, peak**2)
            self.overlaps = self.overlaps.joined(found) if self.overlaps else found
        if self.timed:
            hop = analysis(rate)[0].hop * step
            self._levels.append(np.sqrt(power.sum(axis=1)) * np.float32(peak))
            self._times.append((start + hop * np.arange(power.shape[2])) / self.rate)

    def turns(self, length: int) -> list[Turn]:
        amplitudes = np.concatenate(self._levels, axis=1)
        levels = (amplitudes / (amplitudes.max() or 1)) ** 2
        return find_turns(levels, np.concatenate(self._times), length / self.rate)

    @property
    def estimate(self) -> float | None:
        """Of the mean SDR, in dB."""
        return round(self.overlaps.estimate, 1) if self.overlaps else None

    def verdict(self, count: int | None) -> str | None:
        """`count` is what the survey found."""
        if not self.overlaps:
            return None
        figure, sources = f"estimated SDR {self.estimate:.0f} dB", len(self.overlaps.contested)
        if not self.overlaps.poor:
            return figure + "."
        if count and count != sources:
            return f"poorly separated ({figure}): {count} sources were counted. Try -n {count}."
        return f"poorly separated ({figure}): the sources may be in one direction, or in much echo."
