"""Repair clicks in the spectrogram, where every frame that overlaps one counts as lost."""

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Floats, Indices, Spectrogram
from bsscli.base.journal import run_unlogged
from bsscli.dsp.spectra import with_magnitudes
from bsscli.dsp.stft import Stft, stft_near
from bsscli.phase.sinusoids import rotations, unwrap_frames
from bsscli.restoration.gaps import covered
from bsscli.spectral.high_resolution import HighResolution
from bsscli.spectral.nmf import factorise

WINDOW_SECONDS = 0.024
DOUBT = 0.3  # the power of a prediction's error, against that of its bin
BEYOND = 30  # an excess of more than so many times the click's power is not the click
ROUNDS = 2
AR_ORDER = 2
RANK = 4
START_ITERATIONS = 20
EM_ITERATIONS = 5
NOTE_FRAMES = 60  # a band has one filter, which holds for no longer than a note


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
    """The posterior mean of a high-resolution NMF, where enough frames are left to learn one."""
    power, smoothed = bridged(abs(values), kept) ** 2, values * kept[:, None]
    for frames in np.array_split(np.arange(len(kept)), max(len(kept) // NOTE_FRAMES, 1)):
        if 2 * AR_ORDER < kept[frames].sum() < len(frames):
            variances = factorise(power[frames], RANK, START_ITERATIONS, np.random.default_rng(0))
            model = HighResolution(values[frames], [variances], AR_ORDER, kept[frames])
            run_unlogged(model.iterate(), EM_ITERATIONS)
            smoothed[frames] = model.sources()[0]
    return smoothed


# Each with the frames that overlap. HRNMF's filters would spend themselves on more.
PREDICTORS = {"unwrap": (by_unwrapping, 4), "hrnmf": (by_hrnmf, 2)}


def clicks_by_frames(
    observed: Doubles, rough: Doubles, gaps: Indices, rate: int, method: str
) -> Doubles:
    """The clicks, of which `rough` need only have the strength.

    A prediction over lost frames is some 10 dB from the truth, which is worse than most clicks.
    So it replaces only the bins where the click is the greater error, and only the gaps' samples.
    """
    predict, overlap = PREDICTORS[method]
    window = stft_near(WINDOW_SECONDS * rate).window
    stft, samples = Stft(window, window // overlap), covered(gaps)
    values, rough_values = stft.by_frame(np.array([observed, rough], np.float32))
    strength = abs(rough_values) ** 2
    strength = np.maximum(strength, strength.mean(axis=1, keepdims=True))  # clicks are broad
    kept = strength[:, 0] == 0
    excess = values - predict(values, kept, stft)
    doubt = np.maximum(
        DOUBT * bridged(abs(values), kept) ** 2, abs(excess) ** 2 - BEYOND * strength
    )
    gains, clicks = strength / (strength + doubt + 1e-20), np.zeros(len(observed), np.float32)
    for done in range(ROUNDS):  # the other bins follow from the click's being short
        known = stft.by_frame(clicks) if done else np.complex64(0)
        clicks[samples] = stft.from_frames(known + gains * (excess - known), len(clicks))[samples]
    return clicks.astype(np.float64)
