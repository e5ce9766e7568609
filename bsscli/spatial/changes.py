"""Find the moment at which sources or microphones moved.

The phases between microphones, over all bins, are a fingerprint of a source's place. Among N
places the fingerprints of short blocks span N dimensions, whoever is talking. So a move shows as a
time before and after which N dimensions explain more than they do of the whole.
"""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Spectrogram
from bsscli.base.sizes import fast_size
from bsscli.dsp.levels import normalised
from bsscli.dsp.stft import Stft

WINDOW_SECONDS = 0.064
HIGHEST_HZ = 5000
MOST_CHANNELS = 4
FRAMES_PER_BLOCK, MOST_BLOCKS = 8, 200
SHORTEST_SCENE = 4.0  # seconds
BAND_BINS, COARSE_SHARE = 16, np.float32(0.85)
DOUBT = 0.06
LEAST_GAIN = 0.047  # talkers who take long turns reach about 0.03, and new rooms 0.05 to 0.16


def analysis(rate: int) -> tuple[Stft, int]:
    """A transform for judging sources, and how many of its bins are worth looking at."""
    window = fast_size(WINDOW_SECONDS * rate)
    return Stft(window, window // 2), min(window // 2, round(HIGHEST_HZ * WINDOW_SECONDS))


def phase_differences(audio: Floats, rate: int) -> Spectrogram:
    """Cross-spectra of neighbouring channels, as (pair, bin, frame)."""
    stft, bins = analysis(rate)
    spectrogram = stft.forward(audio[:: -(-len(audio) // MOST_CHANNELS)])[:, 1 : bins + 1]
    return spectrogram[1:] * spectrogram[:-1].conj()


def fingerprints(audio: Floats, rate: int) -> Floats:
    """(feature, frame)"""
    cross = phase_differences(audio, rate)
    size = abs(cross)
    # Faint bins belong to the noise, and count for less.
    cross *= 1 / (size + np.float32(0.1) * np.median(size[..., ::8], axis=2, keepdims=True) + 1e-12)
    # All places share much of the coarse pattern. The fine one is the room's own.
    width = min(BAND_BINS, cross.shape[1])
    bands = cross[:, : cross.shape[1] // width * width].reshape(-1, width, cross.shape[2])
    bands -= COARSE_SHARE * bands.mean(axis=1, keepdims=True)
    return np.concatenate([bands.real, bands.imag]).reshape(-1, cross.shape[2])


def _leading(likeness: Doubles, rank: int) -> tuple[Doubles, Doubles]:
    values, vectors = np.linalg.eigh(likeness)
    return np.maximum(values[-rank:], 0), vectors[:, -rank:]


def best_cut(likeness: Doubles, rank: int, first: int, last: int) -> tuple[int, float]:
    """The block from `first` to `last` at which a cut explains most, and by what share more."""

    def explained(part: Doubles) -> float:
        return float(np.linalg.eigvalsh(part)[-rank:].sum())

    # Every cut is judged within the leading dimensions, and only the best one in full.
    values, vectors = _leading(likeness, 2 * rank)
    points = vectors * np.sqrt(values)
    before = np.cumsum(points[:, :, None] * points[:, None], axis=0)
    sides = np.array([before[first - 1 : last], before[-1] - before[first - 1 : last]])
    cut = first + int(np.linalg.eigvalsh(sides)[..., -rank:].sum(axis=(0, 2)).argmax())
    apart = explained(likeness[:cut, :cut]) + explained(likeness[cut:, cut:])
    return cut, apart / (float(values[-rank:].sum()) + 1e-9) - 1


def exact_frame(frames: Floats, blocks: Floats, likeness: Doubles, cut: int, rank: int) -> int:
    """Where frames stop resembling the blocks before the cut more than those after it."""
    fits = []
    for side in slice(0, cut - 2), slice(cut + 2, None):
        places = blocks[:, side] @ _leading(likeness[side, side], rank)[1].astype(np.float32)
        places /= np.linalg.norm(places, axis=0) + 1e-20
        fits.append(((places.T @ frames) ** 2).sum(axis=0))
    # Frames that resemble neither are most likely the fading end of what came before.
    return int(np.cumsum(fits[0] - fits[1] + DOUBT * np.mean(fits)).argmax()) + 1


def first_change(known: Floats, audio: Floats, rate: int, sources: int) -> int | None:
    """The sample of `audio` at which it first moves. `known` came before, and holds no move."""
    hop, shortest = analysis(rate)[0].hop, SHORTEST_SCENE * rate
    if known.shape[1] + audio.shape[1] < 3 * shortest:
        return None
    whole = normalised(np.concatenate([known, audio], axis=1))
    frames = fingerprints(whole, rate)
    size = max(FRAMES_PER_BLOCK, frames.shape[1] // MOST_BLOCKS)
    count, margin = frames.shape[1] // size, max(int(shortest / hop / size), 4)
    blocks = frames[:, : count * size].reshape(len(frames), count, size) @ np.ones(size, np.float32)
    likeness = (blocks.T @ blocks).astype(np.float64)
    # Neighbours are alike because one sound lasts, which says nothing about places.
    likeness[abs(np.arange(count)[:, None] - np.arange(count)) < 2] = 0
    change, first = None, max(known.shape[1] // hop // size, margin)
    while first <= count - margin:
        cut, gain = best_cut(likeness[:count, :count], sources, first, count - margin)
        if gain < LEAST_GAIN:
            break
        near = slice(max(cut - margin // 2, 0) * size, (cut + margin // 2) * size)
        scene = blocks[:, :count], likeness[:count, :count]
        frame = near.start + exact_frame(frames[:, near], *scene, cut, sources)
        change, count = max(frame * hop - hop // 2 - known.shape[1], 0), cut
    return change
