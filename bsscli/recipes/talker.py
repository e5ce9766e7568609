"""One talker out of noise and echo: hum, then late echo, then a beamformer, then a gain."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.dsp.levels import power_level
from bsscli.dsp.powers import shrinkage
from bsscli.dsp.stft import stft_near
from bsscli.settings.enhance_settings import Enhancing
from bsscli.spatial.beamformer import beamform
from bsscli.spatial.late_echo import dereverberate
from bsscli.spectral.hum import without_hum
from bsscli.spectral.voice_gain import denoise

TALKER_RANK = 4  # more directions add more error of estimation than they take echo away
BASS_HZ, CLEAN_SHARE = 85, 0.03


class Cleaned(NamedTuple):
    signal: Floats
    hum: list[int]  # Hz


def with_faint_bass(cleaned: Floats, before: Floats, rate: int) -> Floats:
    """A recording that was clean keeps what it had below the voice, which nobody can hear."""
    removed, stft = before - cleaned, stft_near(0.064 * rate)
    kept = 1 - shrinkage(float(removed @ removed / (before @ before + 1e-20)), CLEAN_SHARE)
    if kept < 0.01:
        return cleaned
    bass = stft.forward(removed)
    bass[round(BASS_HZ * stft.window / rate) :] = 0
    return cleaned + np.float32(kept) * stft.inverse(bass, len(removed))


def clean_talker(
    audio: Floats, rate: int, heard: Doubles, settings: Enhancing, sample: Floats | None = None
) -> Cleaned:
    """The talker as the mix `heard` of the channels has them.

    A `sample` of the noise has the same channels, or one.
    """
    hum: list[int] = []
    if not (level := power_level(audio)):
        return Cleaned(audio[0], hum)
    audio, mix = audio / level, heard.astype(np.float32)
    if settings.denoise:
        audio, hum = without_hum(audio, rate)
    before = mix @ audio
    if settings.dereverb:
        audio = dereverberate(audio, rate, TALKER_RANK)
    signal = mix @ audio
    if settings.denoise:
        sample = None if sample is None else sample / level
        spatial = sample if sample is not None and len(sample) == len(audio) else None
        known = None if sample is None else sample[0] if spatial is None else mix @ sample
        aside = None
        if len(audio) > 1:
            beam, left = beamform(audio, rate, heard, spatial)
            signal, aside, known = beam, signal - beam, known if left is None else left
        signal = denoise(signal, rate, max(settings.strength, 1), aside, known)
    return Cleaned(with_faint_bass(signal, before, rate) * level, hum)
