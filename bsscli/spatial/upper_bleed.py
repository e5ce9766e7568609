"""Bleed above the speech band, where the least movement defeats a filter, so that masks must do."""

import numpy as np

from bsscli.base.arrays import Flags, Floats
from bsscli.base.sizes import fast_size
from bsscli.base.threads import each_in_parallel
from bsscli.dsp.smoothing import block_means, running_mean
from bsscli.dsp.stft import Stft

LOWEST_HZ = 7500  # where resampling to the speech rate begins to lose sound
WINDOW_SECONDS, BAND_BINS = 0.016, 12
FLOOR_SHARE, NOISE_MARGIN = 0.05, 1.5  # the quietest frames understate the noise
LOUD_SHARE, CLEAR_SHARE = 0.2, 0.25  # of a source's frames; of those, the ones freest of the owner
MOST_COUPLING = 0.06  # an owner who never pauses would pass for more
TINY = np.float32(1e-30)


def _kept(power: Floats, owns: Flags, sounding: Flags) -> Floats:
    """Gains for (microphone, band, frame) powers, given when each source is sounding."""
    noise = np.zeros((*power.shape[:2], 1), np.float32)
    for bands, floor in zip(power, noise, strict=True):
        if (live := bands[:, bands.any(axis=0)]).size:
            floor[:, 0] = NOISE_MARGIN * np.quantile(live, FLOOR_SHARE, axis=1)
    sound, bleed = np.maximum(power - noise, 0), np.zeros_like(power)
    loudest = (power >= power.max(axis=0)) & owns.max(axis=0)[:, None, None]
    for own, frames in zip(owns, sounding, strict=True):
        source = (sound * loudest)[own].max(axis=0) * frames
        count = max(int(LOUD_SHARE * frames.sum()), 1)
        loud = np.argpartition(source, -count)[None, :, -count:]
        ratios = np.take_along_axis(sound[~own], loud, 2) / (
            np.take_along_axis(source[None], loud, 2) + TINY
        )
        couplings = np.quantile(ratios, CLEAR_SHARE, axis=2, keepdims=True)
        bleed[~own] += np.minimum(couplings, MOST_COUPLING) * source
    # Whatever is loudest at a microphone is its own, even if nothing was heard of it below.
    shares = np.where(loudest, 1, (owns.T @ sounding)[:, None] * (1 - bleed / (power + TINY)))
    kept: Floats = np.maximum(shares, np.sqrt(noise / np.maximum(power, noise + TINY)))
    return kept


def upper_bleed(audio: Floats, rate: int, gains: Floats, owns: Flags, sounding: Flags) -> Floats:
    """`sounding` (source, step) spans the audio evenly. No band falls below its room tone."""
    window = fast_size(WINDOW_SECONDS * rate)
    stft, lowest = Stft(window, window // 2), round(LOWEST_HZ * window / rate)

    def band_power(mic: int) -> Floats:
        power = abs(stft.by_frame(audio[mic] * gains[mic])[:, lowest:]) ** 2
        return running_mean(block_means(power, BAND_BINS).T, 1)

    power = np.array(each_in_parallel(band_power, range(len(audio))))
    steps = np.arange(power.shape[2]) * sounding.shape[1] // power.shape[2]
    removed = 1 - _kept(power, owns, sounding[:, steps])
    bleed = np.empty(audio.shape, np.float32)

    def extract(mic: int) -> None:
        spectrogram = stft.by_frame(audio[mic])  # again, as all of them would fill the memory
        spectrogram[:, :lowest] = 0
        spectrogram[:, lowest:] *= removed[mic].T.repeat(BAND_BINS, 1)[:, : stft.bins - lowest]
        bleed[mic] = stft.from_frames(spectrogram, audio.shape[1])

    each_in_parallel(extract, range(len(audio)))
    return bleed
