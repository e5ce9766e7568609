"""Numerical code sees audio at unit power, so that its floors suit a recording of any level."""

import numpy as np

from bsscli.base.arrays import Flags, Floats
from bsscli.dsp.smoothing import widened

BLOCK_SECONDS, MARGIN_BLOCKS = 0.05, 2
SILENT_POWER = 1e-7  # of the mean. Models would spend themselves on fitting such emptiness.


def power_level(audio: Floats) -> np.float32:
    """The root mean square of (channel, sample) audio."""
    return np.float32(np.sqrt(np.einsum("ct,ct->", audio, audio, dtype=np.float64) / audio.size))


def normalised(audio: Floats) -> Floats:
    """Silence stays as it is."""
    return audio / (power_level(audio) or np.float32(1))


def sounding(audio: Floats, rate: int, least: int) -> Flags | slice:
    """Which samples of unit-power audio lie near some sound; all, if fewer than `least` do."""
    block, length = max(round(BLOCK_SECONDS * rate), 1), audio.shape[1]
    power = np.add.reduceat(np.einsum("ct,ct->t", audio, audio), np.arange(0, length, block))
    near = widened(power > SILENT_POWER * block * len(audio), MARGIN_BLOCKS, MARGIN_BLOCKS)
    if near.all() or near.sum() * block < least:
        return slice(None)
    return np.repeat(near, block)[:length]
