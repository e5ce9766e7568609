"""Which sketch a recording bears out. Each is tried, and judged by the share that it explains."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.spectral.nmf import factorise
from bsscli.spectral.sketches.pitch_tracks import Tracks, spectral_peaks

# Each lies in the gap between the recordings that it is meant for and others; see docs/music.md.
NOTES = 0.84
MELODIES = 0.6
MUSIC = 0.36
FRAMES, ITERATIONS = 300, 25
BROAD_HZ = 180
BASS_HZ = (30, 90)
HELD_SECONDS = 0.16
COARSEST_HZ = 25  # between bins; beyond it, any comb fits any spectrum


def _sample(magnitudes: Floats) -> Floats:
    return magnitudes[:: len(magnitudes) // FRAMES + 1]


def _ratio(part: Floats, whole: Floats) -> float:
    return float(part.sum(dtype=np.float64) / (whole.sum(dtype=np.float64) + 1e-30))


def _floor(magnitudes: Floats, bin_hz: float) -> Floats:
    """The part that is spread over its neighbourhood, as in a stroke or a noise."""
    size, bins = max(round(BROAD_HZ / bin_hz), 1), magnitudes.shape[1]
    padded = np.pad(magnitudes, ((0, 0), (0, -bins % size)), "edge")
    bands = padded.reshape(len(magnitudes), -1, size)
    return np.minimum(np.sort(bands)[..., size // 2].repeat(size, axis=1)[:, :bins], magnitudes)


def by_notes(magnitudes: Floats, bin_hz: float, sources: int, random: np.random.Generator) -> float:
    """The share of the spectral peaks that one fixed spectrum for each source explains."""
    heard = _sample(magnitudes)
    model = factorise(heard, sources, ITERATIONS, random, hastily=True).model()
    peaks, fitted = spectral_peaks(heard, bin_hz), spectral_peaks(model, bin_hz)
    explained = np.vecdot(peaks, fitted) ** 2 / (np.vecdot(fitted, fitted) + np.float32(1e-20))
    return _ratio(explained, peaks**2)


def by_melodies(magnitudes: Floats, bin_hz: float, tracks: Tracks) -> float:
    """The tracks' share of the peaks. Sound that is not in peaks counts against them twice."""
    if bin_hz > COARSEST_HZ:
        return 0
    heard = _sample(magnitudes)
    return tracks.explained * (1 - _ratio(_floor(heard, bin_hz) ** 2, heard**2)) ** 2


def of_music(magnitudes: Floats, bin_hz: float, frame_rate: float) -> float:
    """How well partials hold their pitch, plus the bass's share. Speech has little of either."""
    lag = max(round(HELD_SECONDS * frame_rate), 1)
    now, later = (_sample(each) for each in (magnitudes[:-lag], magnitudes[lag:]))
    if not len(now):
        return 0
    peaks, next_peaks = (each - _floor(each, bin_hz) for each in (now, later))
    low, high = (round(hz / bin_hz) for hz in BASS_HZ)
    return _ratio(peaks * next_peaks, peaks**2) + _ratio(now[:, low : high + 1] ** 2, now**2)
