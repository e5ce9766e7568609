"""Repair clicks in the spectrogram, where every frame that overlaps one counts as lost."""

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Floats, Indices, Spectrogram
from bsscli.dsp.spectra import with_magnitudes
from bsscli.dsp.stft import Stft, stft_near
from bsscli.phase.sinusoids import rotations, unwrap_frames
from bsscli.spectral.high_resolution import HighResolution
from bsscli.spectral.nmf import factorise, run

WINDOW_SECONDS = 0.024
BESIDE, DOUBT = 24, 2
AR_ORDER, RANK, START_ITERATIONS, EM_ITERATIONS = 2, 4, 20, 5


def _progress(kept: Flags) -> tuple[Indices, Indices, Floats]:
    """For each frame: the kept frames before and after, and how far along it lies."""
    frames = np.arange(len(kept))
    before = np.maximum.accumulate(np.where(kept, frames, 0))
    after = np.minimum.accumulate(np.where(kept, frames, frames[-1])[::-1])[::-1]
    return (
        before,
        after,
        ((frames - before) / np.maximum(after - before, 1)).astype(np.float32)[:, None],
    )


def bridged(magnitudes: Floats, kept: Flags) -> Floats:
    before, after, progress = _progress(kept)
    return (1 - progress) * magnitudes[before] + progress * magnitudes[after]


def by_unwrapping(values: Spectrogram, kept: Flags, stft: Stft) -> Spectrogram:
    """Magron's method: straight lines for magnitudes, and phases unwrapped from both sides."""
    magnitudes = bridged(abs(values), kept)
    turns, progress = rotations(magnitudes, stft), _progress(kept)[2]
    ways = []
    for step, rotation in (1, turns), (-1, np.roll(turns, -1, axis=0).conj()):
        way, sizes = values[None, ::step].copy(), magnitudes[None, ::step].copy()
        turn, known = rotation[None, ::step].copy(), kept[None, ::step].copy()
        unwrap_frames(way, sizes, turn, known, values, iterations=0)
        ways.append(way[0, ::step])
    blend: Spectrogram = ways[0] + progress * (ways[1] - ways[0])
    return with_magnitudes(magnitudes, blend)


def by_hrnmf(values: Spectrogram, kept: Flags, _stft: Stft) -> Spectrogram:
    power = bridged(abs(values), kept) ** 2
    variances = factorise(power, RANK, START_ITERATIONS, np.random.default_rng(0))
    model = HighResolution(values, [variances], AR_ORDER, kept)
    run(model.iterate(), EM_ITERATIONS)
    smoothed: Spectrogram = model.sources()[0]
    return smoothed


def repaired_frames(signal: Floats, samples: Indices, rate: int, method: str) -> Floats:
    """The whole signal anew, of which the caller should take only the damaged samples."""
    stft = stft_near(WINDOW_SECONDS * rate)
    values = stft.by_frame(signal)
    centres = np.arange(len(values)) * stft.hop
    first, end = (np.searchsorted(samples, centres + side * stft.window // 2) for side in (-1, 1))
    repair = by_unwrapping if method == "unwrap" else by_hrnmf
    return stft.from_frames(repair(values, first == end, stft), len(signal))


def likely_damage(difference: Doubles, gaps: Indices) -> Doubles:
    """The part of observed - repaired that is not the repair's own error, for the gaps' samples.

    That error shows beside each gap, where the frames were lost too but the samples are sound.
    """
    parts = []
    for first, end in gaps:
        beside = np.append(difference[first - BESIDE : first], difference[end : end + BESIDE])
        power = np.convolve(difference[first - 2 : end + 2] ** 2, np.full(5, 0.2), "valid")
        parts.append(
            difference[first:end] * np.maximum(1 - DOUBT * np.mean(beside**2) / (power + 1e-30), 0)
        )
    return np.concatenate(parts)
