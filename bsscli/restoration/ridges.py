"""Lines in a spectrogram (frame, bin) that may be beeps or chirps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.dsp.stft import stft_near
from bsscli.kernels.ridge_walk import RISE, find_ridges
from bsscli.restoration.tones import Track

WINDOW_SECONDS = 0.032
SHORTEST_WINDOW = 64
OVERLAP = 4
AGILITY = 0.6
LOWEST_HZ = 150  # below, a bass is as pure as any beep
FAINTEST, USUAL_QUANTILE = 0.03, 0.3  # against the frames' mean peak; of a bin's levels
LOUDEST_COMPANY = 0.05  # against the ridge


class Ridge(NamedTuple):
    frames: Indices
    bins: Indices


class Ridges:
    def __init__(self, signal: Doubles, rate: int) -> None:
        self.stft = stft_near(max(WINDOW_SECONDS * rate, SHORTEST_WINDOW))
        self.magnitudes = magnitudes = abs(self.stft.by_frame(signal.astype(np.float32)))
        floors = RISE * np.quantile(magnitudes[:: 4 * OVERLAP], USUAL_QUANTILE, axis=0)
        floors = np.maximum(floors, FAINTEST * magnitudes.max(axis=1).mean()).astype(np.float32)
        floors[: round(LOWEST_HZ * self.stft.window / rate)] = np.inf
        sweeps = [ridge for ridge in self._walked(floors, AGILITY) if _sweeps(ridge.bins[1:-1])]
        ridges = [*self._walked(floors, 0.0), *sweeps]
        self.found = sorted(ridges, key=lambda ridge: -magnitudes[ridge].sum())

    def _walked(self, floors: Floats, agility: float) -> Iterator[Ridge]:
        shape = self.magnitudes.shape
        out, seen = np.empty(64 * shape[0], np.intp), np.zeros(shape, np.bool_)
        out = out[: find_ridges(self.magnitudes, floors, OVERLAP, agility, seen, out)]
        while len(out):
            frames = np.arange(*out[:2])
            yield Ridge(frames, out[2 : 2 + len(frames)])
            out = out[2 + len(frames) :]

    def track(self, ridge: Ridge) -> Track:
        """By quadratic interpolation of each frame's peak."""
        frames, bins = ridge.frames[1:-1], ridge.bins[1:-1]
        low, peak, high = np.log(self.magnitudes[frames, bins + np.c_[-1:2]] + 1e-20)
        offsets = np.clip((low - high) / np.minimum(2 * (low - 2 * peak + high), -1e-9), -1, 1)
        cycles = (bins + offsets) / self.stft.window
        if not np.ptp(bins):
            frames, cycles = ridge.frames, np.median(cycles, keepdims=True)
        return Track(int(frames[0]) * self.stft.hop, int(frames[-1]) * self.stft.hop, cycles)

    def has_company(self, ridge: Ridge) -> bool:
        """Whether other partials come and go with it, as a note's do. A dial tone has just one."""
        (frames, bins), (count, top) = ridge, self.magnitudes.shape
        middle, away = bins[len(bins) // 2], OVERLAP * np.arange(1, 3)

        def levels(chosen: Indices, own: Indices) -> Floats:
            """With each frame stretched, so that the ridge lies in the middle bin."""
            places = np.minimum(np.rint(own[:, None] * np.arange(top) / middle), top - 1)
            rows = self.magnitudes[np.clip(chosen, 0, count - 1)]
            return np.take_along_axis(rows, places.astype(np.intp), axis=1)

        some = slice(1, -1, len(bins) // 16 + 1)
        during = np.sort(levels(frames[some], bins[some]), axis=0)[len(bins[some]) // 4]
        sides = levels(frames[0] - away, bins[:1]), levels(frames[-1] + away, bins[-1:])
        bar = RISE * maximum_filter1d(np.mean(sides, axis=1).max(axis=0), 3)
        bar = np.maximum(bar, LOUDEST_COMPANY * during[middle])
        others = np.flatnonzero((during == maximum_filter1d(during, 3)) & (during > bar))
        others = others[abs(others - middle) > 2 + OVERLAP * np.ptp(bins) / len(bins)]
        if len(others) != 1:
            return len(others) > 1
        low, high = sorted((max(others[0], 1), middle))
        return bool(abs(high - round(high / low) * low) <= (1 + high / low) / 2)  # a harmonic


def _sweeps(bins: Indices) -> bool:
    """Whether they move, and mostly one way."""
    return bool(abs(bins[-1] - bins[0]) > max(abs(np.diff(bins)).sum() / 2, 1))
