"""What a voice sounds like, wherever it comes from: its pitch, and the shapes of its spectrum."""

from functools import cache
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats

BANDS = 32
CEPSTRA = 16
LOWEST_HZ = 100
PITCHES = 60 * 2 ** (np.arange(34) / 12)  # Hz
VOICED = 0.1  # fit of the best comb
PITCH_WEIGHT = 0.125  # against timbre: the pitch of one voice varies too much to say more


@cache
def _mel_bands(bins: int, bin_hz: float) -> Floats:
    mels = np.log1p(np.arange(bins) * bin_hz / 700)
    centres = np.linspace(np.log1p(LOWEST_HZ / 700), mels[bins * 9 // 10], BANDS + 2)
    bands = np.maximum(1 - abs(mels - centres[1:-1, None]) / (centres[1] - centres[0]), 0)
    return np.asarray(bands, np.float32)


def cepstra(power: Floats, bin_hz: float) -> Doubles:
    """(coefficient, frame), without the level."""
    levels = _mel_bands(len(power), bin_hz) @ power
    cosines = np.cos(np.pi * np.outer(np.arange(1, CEPSTRA + 1), np.arange(BANDS) + 0.5) / BANDS)
    return np.asarray(cosines @ np.log(levels + 1e-6 * levels.max(axis=0) + 1e-20), np.float64)


def pitch_counts(power: Floats, bin_hz: float) -> Doubles:
    """How many frames have each of PITCHES. Compressing the spectrum weakens the formants."""
    hz = np.arange(min(round(1500 / bin_hz), len(power))) * bin_hz
    roots = power[: len(hz)] ** 0.3 * (hz > 50)[:, None]
    fine = np.repeat(PITCHES, 3) * np.tile(2 ** (np.arange(-1, 2) / 36), len(PITCHES))
    combs = np.cos(2 * np.pi * hz / fine[:, None])
    combs -= combs.mean(axis=1, keepdims=True)
    fits = combs @ roots / (roots.sum(axis=0) + 1e-20)
    voiced = fits.max(axis=0) > VOICED
    return np.bincount(fits.argmax(axis=0)[voiced] // 3, minlength=len(PITCHES)).astype(np.float64)


class Voice(NamedTuple):
    """Sums over frames, which add up."""

    frames: int
    sums: Doubles
    products: Doubles
    pitches: Doubles

    @staticmethod
    def of(power: Floats, bin_hz: float) -> Voice:
        """From the louder half of the frames of a (bin, frame) spectrogram."""
        levels = np.sqrt(power).sum(axis=0)
        power = power[:, levels >= np.median(levels)]
        shapes = cepstra(power, bin_hz)
        return Voice(
            shapes.shape[1], shapes.sum(axis=1), shapes @ shapes.T, pitch_counts(power, bin_hz)
        )

    def joined(self, other: Voice) -> Voice:
        sums = self.sums + other.sums, self.products + other.products, self.pitches + other.pitches
        return Voice(self.frames + other.frames, *sums)

    def scatter(self) -> Doubles:
        return self.products - np.outer(self.sums, self.sums) / self.frames


def voice_distance(first: Voice, second: Voice) -> float:
    """The logarithm of how far apart two voices are, against two samples of one voice.

    Samples of one voice differ by chance, less as they grow, and by what their places do to them.
    """
    frames = first.frames + second.frames
    chance = frames / (first.frames * second.frames)
    within = (first.scatter() + second.scatter()) / frames + 1e-3 * np.eye(CEPSTRA)
    apart = first.sums / first.frames - second.sums / second.frames
    timbre = apart @ np.linalg.solve(within, apart) / (0.6 + 75 * chance)
    a, b = (np.convolve(each.pitches, [1, 2, 3, 2, 1], "same") + 0.05 for each in (first, second))
    pitch = -np.log(np.sqrt(a * b / a.sum() / b.sum()).sum()) / (0.015 + 2 * chance)
    return float(np.log(timbre + 0.05) + PITCH_WEIGHT * np.log(pitch + 0.05))
