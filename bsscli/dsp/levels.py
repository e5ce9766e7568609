"""Numerical code sees audio at unit power, so that its floors suit a recording of any level."""

import numpy as np

from bsscli.base.arrays import Floats


def power_level(audio: Floats) -> np.float32:
    """The root mean square of (channel, sample) audio."""
    return np.float32(np.sqrt(np.einsum("ct,ct->", audio, audio, dtype=np.float64) / audio.size))


def normalised(audio: Floats) -> Floats:
    """Silence stays as it is."""
    return audio / (power_level(audio) or np.float32(1))
