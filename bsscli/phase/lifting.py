"""Complete stems that were made at another sample rate, and so lack the top of the mixture."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.levels import power_level
from bsscli.dsp.spectra import shares
from bsscli.dsp.stft import Stft


def completed(stems: Floats, mixture: Floats, stft: Stft, top: float) -> Floats:
    """Share out the rest as the stems share the octave under `top`, a fraction of the spectrum."""
    octave = slice(int(top * stft.bins / 2), int(top * stft.bins) + 1)
    spectra = stft.by_frame(stems / (power_level(mixture) or np.float32(1)))[..., octave]
    gains = shares(np.square(abs(spectra)).sum(axis=-1, keepdims=True))
    rest = stft.by_frame(mixture - stems.sum(axis=0))
    return stems + stft.from_frames(gains * rest, mixture.shape[1])
