"""Tell clicks from the sound's own pulses, by a bar that suits itself to the record."""

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Indices
from bsscli.restoration.gaps import Evidence

LOUD_SECONDS = 0.001  # a pulse with the energy of so much of the recording is suspect for that
FAINTEST, FAINT = 1e-4, 1e-2  # energies. Below the first lie flickers of the last bit in a silence.
# Clean speech, the worst case, has up to OWN_PER_SECOND * p ** -OWN_SLOPE pulses of prominence over
# p, for p from 1, and hardly any that are SURE.
OWN_PER_SECOND, OWN_SLOPE = 8, 0.7
PHRASE_SECONDS = 6  # over less, a creaky voice can exceed that
LOWEST = 0.01
LIKELY = 30
SURE = 300
MOST_FALSE = 0.4
FEWEST = 2
SPAN = 1000


def prominences(evidence: Evidence, lengths: Indices, order: int, rate: int) -> Doubles:
    """The error that a fill saves for each sample, in usual error powers, less two doubts.

    An attack or a glottal pulse rings on, so the error stays above that of the quieter side. And
    it looks like a click only to the faint treble, so the fill moves more than the error it saves.
    """
    before, after, left, right, energy = evidence
    saved = (before - after) / (lengths * np.maximum(left, right))
    ringing = np.maximum(after / ((lengths + order) * np.minimum(left, right)), 1)
    overreach = np.maximum(energy / (before + 1e-30), 1)
    loudness = np.maximum(energy / (LOUD_SECONDS * rate), 1)
    prominence: Doubles = saved * np.sqrt(loudness) / (ringing**2 * overreach**1.5)
    return prominence


def least_prominence(found: Doubles, seconds: float) -> float:
    """The lowest bar just above which the sound's own pulses could be only a minority.

    This is Benjamini and Hochberg's rule, but that clicks far above a bar do not vouch for it.
    """
    ranked = np.sort(found[found > LOWEST])
    bars = np.maximum(ranked, 1)
    above = np.searchsorted(ranked, SPAN * bars) - np.arange(len(ranked))
    own = OWN_PER_SECOND * max(seconds, PHRASE_SECONDS) * bars**-OWN_SLOPE
    return float(ranked[above > FEWEST + own / MOST_FALSE].min(initial=SURE))


def are_clicks(prominence: Doubles, energy: Doubles, seconds: float) -> Flags:
    """Short of crackle, small clicks are no reason to suspect a pulse far larger than they are."""
    faint, loud = (
        least_prominence(prominence[energy > least], seconds) for least in (FAINTEST, FAINT)
    )
    largest = np.inf if loud < 1 else energy[prominence > LIKELY].max(initial=FAINT)
    bars = np.where(energy > FAINT, loud, faint)
    return (prominence >= bars) & (energy > FAINTEST) & (energy <= largest)
