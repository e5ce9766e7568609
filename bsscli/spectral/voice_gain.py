"""A gain for each bin that keeps a voice and lowers the noise around it.

Two estimates of the Wiener gain are averaged, as their errors differ: one from a bin's close
neighbours, and one from an NMF model, which pools the frames in which the voice sounds alike.
Where a wide neighbourhood holds nothing but noise, the gain rests on its floor. That leaves
no lone peaks to warble.
"""

from itertools import pairwise

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.noise_tracking import noise_power
from bsscli.dsp.powers import power, smoothed, spread
from bsscli.dsp.smoothing import block_means
from bsscli.dsp.stft import stft_near
from bsscli.spectral.laws import IS
from bsscli.spectral.nmf import descend, random_factors

WINDOW_SECONDS, FLOOR = 0.056, 0.1
LOCAL_MARGIN, MODEL_MARGIN = 2.0, 1.6  # times the noise, which is often above its mean
MODELLED_HZ = (0, 1000, 4000)
RANK = 32
ITERATIONS = 12
FRAMES_PER_RANK = 16
ABSENT, PRESENT = 1.25, 2.1  # times the noise, in a wide neighbourhood
LOWEST_VOICE_HZ, RUMBLE_MARGIN = 50, 4
ASIDE_SHARE, ASIDE_MOST = 0.45, 6
SAMPLE_MOST = 2  # times the noise that is found, lest a sample that is too loud eat the voice


def modelled_voice(ratios: Floats, random: np.random.Generator) -> Floats:
    """IS-NMF of (bin, frame) powers, beside a flat noise that stays as it is."""
    data = np.ascontiguousarray(ratios.T) + np.float32(1e-6)
    rank = min(RANK, len(data) // FRAMES_PER_RANK + 1)
    factors = random_factors(data.shape, 1 + rank, 5, random)
    factors.spectra[0] = 1
    steps = descend(IS, data, factors, fixed=1)
    for _ in range(ITERATIONS):
        factors.activations[:, 0] = MODEL_MARGIN
        next(steps)
    return factors.spectra[1:].T @ factors.activations[:, 1:].T


def presence(ratios: Floats) -> Floats:
    """From 0 where only noise is near, to 1."""
    wide = smoothed(block_means(ratios, 4, 0), 2, 6)
    return spread(np.clip((wide - ABSENT) / (PRESENT - ABSENT), 0, 1), 4, len(ratios), 0)


def gains(ratios: Floats, bin_hz: float) -> Floats:
    """For (bin, frame) powers as multiples of the noise."""
    near = (ratios + smoothed(ratios, 1, 0)) / 2
    result: Floats = (1 - LOCAL_MARGIN / (smoothed(near, 0, 2) + 1e-6)).clip(0).astype(np.float32)
    random = np.random.default_rng(0)
    for low, high in pairwise(round(hz / bin_hz) for hz in MODELLED_HZ):
        if len(ratios[low:high]):
            voice = modelled_voice(ratios[low:high], random)
            result[low:high] = (result[low:high] + voice / (voice + MODEL_MARGIN)) / 2
    return result * presence(ratios)


def denoise(
    signal: Floats,
    rate: int,
    harshness: float = 1,
    aside: Floats | None = None,
    sample: Floats | None = None,
) -> Floats:
    """All signals are (sample,). Above 1, `harshness` takes the noise for louder, and goes deeper.

    `aside` is what a beamformer turned away: it swells when the noise does, however briefly.
    `sample` holds the noise alone.
    """
    stft = stft_near(WINDOW_SECONDS * rate)
    spectrogram, bin_hz = stft.forward(signal), rate / stft.window
    powers = power(spectrogram)
    noise = noise_power(powers, stft, rate)
    if sample is not None:
        known = smoothed(power(stft.forward(sample)).mean(axis=1, keepdims=True), 1, 0)
        noise = np.minimum(SAMPLE_MOST * noise, known + 1e-12 * noise)
    if aside is not None:
        others = power(stft.forward(aside))
        swell = np.minimum(smoothed(others / noise_power(others, stft, rate), 3, 6), ASIDE_MOST)
        noise *= 1 + ASIDE_SHARE * (swell - 1)
    noise[: round(LOWEST_VOICE_HZ / bin_hz)] *= RUMBLE_MARGIN
    spectrogram *= np.maximum(gains(powers / (harshness * noise), bin_hz), FLOOR**harshness)
    return stft.inverse(spectrogram, len(signal))
