"""Onset phases of repeated events: each repeat has one reference phase, plus the slope of a delay.

Arrays are (source, onset, bin).
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bsscli.base.arrays import Doubles, Floats, Spectrogram
from bsscli.base.sizes import fast_size
from bsscli.dsp.spectra import phasors

SEARCHED, OVERSAMPLING = 2, 8  # steps in a sample, of the search and of the delays
ONSETS_AT_ONCE = 32
SIGMA = np.float32(0.2)
SWEEPS = 50
SWEEPS_PER_SEARCH = 5


@cache
def _circle(steps: int) -> Spectrogram:
    return np.asarray(np.exp(2j * np.pi * np.arange(steps) / steps), np.complex64)


def _peak_places(rows: NDArray[Any]) -> Doubles:
    """The top of a parabola through the highest value of each periodic row."""
    best = rows.argmax(axis=1)
    around = (best[:, None] + np.arange(-1, 2)) % rows.shape[1]
    before, top, after = np.take_along_axis(rows, around, axis=1).T
    places: Doubles = best + (after - before) / (4 * top - 2 * (before + after) + 1e-30)
    return places


class Repetition(NamedTuple):
    """One source's model: `reference` (bin) times `slopes` (onset, bin), both updated in place."""

    reference: Spectrogram
    slopes: Spectrogram

    def phasors(self) -> Spectrogram:
        return self.reference * self.slopes

    def fit_delays(self, weighted: Spectrogram) -> None:
        """Each moves to the peak of a cross-correlation, unless it fits better as it is."""
        bins = len(self.reference)
        size = fast_size(2 * (bins - 1))
        for first in range(0, len(weighted), ONSETS_AT_ONCE):
            these = slice(first, first + ONSETS_AT_ONCE)
            cross = weighted[these].conj() * self.reference
            peaks = _peak_places(np.fft.irfft(cross, SEARCHED * size))
            steps = np.rint(peaks * (OVERSAMPLING / SEARCHED)).astype(np.intp)
            found = _circle(OVERSAMPLING * size)[
                steps[:, None] * np.arange(bins) % (OVERSAMPLING * size)
            ]
            better = ((found - self.slopes[these]) * cross).real.sum(axis=1) > 0
            self.slopes[these][better] = found[better]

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
