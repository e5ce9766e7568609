"""Onset phases of repeated events: each repeat has one reference phase, plus the slope of a delay.

Arrays are (source, onset, bin).
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.dsp.spectra import phasors

OVERSAMPLING = 8  # of the grid of delays
ONSETS_AT_ONCE = 32
SIGMA = np.float32(0.2)
SWEEPS = 50
SWEEPS_PER_SEARCH = 5


@cache
def _circle(steps: int) -> Spectrogram:
    return np.asarray(np.exp(2j * np.pi * np.arange(steps) / steps), np.complex64)


class Repetition(NamedTuple):
    """One source's model: `reference` (bin) times `slopes` (onset, bin), both updated in place."""

    reference: Spectrogram
    slopes: Spectrogram

    def phasors(self) -> Spectrogram:
        return self.reference * self.slopes

    def fit_delays(self, weighted: Spectrogram) -> None:
        """Search a grid. Every earlier choice lies on it, so the fit cannot get worse."""
        bins = len(self.reference)
        grid = OVERSAMPLING * 2 * (bins - 1)
        for first in range(0, len(weighted), ONSETS_AT_ONCE):
            these = slice(first, first + ONSETS_AT_ONCE)
            best = np.fft.irfft(weighted[these].conj() * self.reference, grid).argmax(axis=1)
            self.slopes[these] = _circle(grid)[best[:, None] * np.arange(bins) % grid]

    def fit_reference(self, weighted: Spectrogram) -> None:
        self.reference[:] = phasors((weighted * self.slopes.conj()).sum(axis=0))


def onset_phasors(mixture: Spectrogram, magnitudes: Floats) -> Spectrogram:
    energies = (magnitudes**2).sum(axis=2)
    clearest = (energies / (energies.sum(axis=0) + 1e-30)).argmax(axis=1)
    models = [Repetition(phasors(mixture[onset]), np.ones_like(mixture)) for onset in clearest]
    values = magnitudes * phasors(mixture)
    for sweep in range(SWEEPS):
        for k, model in enumerate(models):
            if sweep % SWEEPS_PER_SEARCH == 0:
                model.fit_delays(magnitudes[k] * values[k])
            model.fit_reference(magnitudes[k] * values[k])
            rest = mixture - values.sum(axis=0) + values[k]
            values[k] = magnitudes[k] * phasors(rest + SIGMA * magnitudes[k] * model.phasors())
    return phasors(values)
