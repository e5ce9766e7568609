"""Sources that are each one sound, played again and again.

Where every sound is also heard alone, that stroke is its template, and later strokes are taken to
replay it. Partials that two notes share then come apart by their beating and their decay.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.journal import run_unlogged
from bsscli.dsp.spectra import phasors, shares
from bsscli.phase.sinusoids import onsets
from bsscli.spectral.laws import KL
from bsscli.spectral.nmf import Factors, descend, factorise

STARTS = 3
ITERATIONS = 25
MIX_ITERATIONS = 50
REPLAY_ITERATIONS = 10
SHORTEST_STROKE, LONGEST_TEMPLATE = 0.18, 1.5  # seconds
EDGE_FRAMES = 2  # those that a stroke shares with its neighbours
MIXED = 0.85  # a stroke that has less than this from any one sound mixes several
AGE_FRAMES = 2
OTHER_AGES = 1e-3
CONTRAST = 1.5
REPLAY_DOUBT = 0.003  # the variance of what a replay misses, against its own


class Strokes(NamedTuple):
    spans: list[slice]  # of frames, from each onset to the next
    templates: list[slice]  # where each source is alone
    shares: Floats  # (stroke, source)


def _best_factors(magnitudes: Floats, rank: int, random: np.random.Generator) -> Factors:
    fits = (factorise(magnitudes, rank, ITERATIONS, random, hastily=True) for _ in range(STARTS))
    return min(fits, key=lambda fit: float(np.square(fit.model() - magnitudes).sum()))


def sketch_notes(magnitudes: Floats, sources: int, random: np.random.Generator) -> Floats:
    """One component for each source."""
    activations, spectra = _best_factors(magnitudes, sources, random)
    return activations.T[:, :, None] * spectra[:, None]


def _spans(magnitudes: Floats, frame_rate: float) -> list[slice]:
    edges, shortest = [0], max(SHORTEST_STROKE * frame_rate, 2 * EDGE_FRAMES + 1)
    for frame in np.flatnonzero(onsets(magnitudes, frame_rate)):
        if edges[-1] + shortest <= frame <= len(magnitudes) - shortest:
            edges.append(int(frame))
    return [slice(*span) for span in pairwise([*edges, len(magnitudes)])]


def find_strokes(
    magnitudes: Floats, frame_rate: float, sources: int, random: np.random.Generator
) -> Strokes | None:
    """None unless some strokes are heard alone, and others mix just those."""
    spans = _spans(magnitudes, frame_rate)
    if len(spans) <= sources:
        return None
    # Summed over a stroke, a note's spectrum no longer changes as it decays.
    sums = KL.data(np.array([magnitudes[span][EDGE_FRAMES:-EDGE_FRAMES].sum(0) for span in spans]))
    levels = _best_factors(sums, sources, random).activations
    # The dying end of a note is pure too, but no template for all of it.
    purity = levels / (levels.sum(axis=1, keepdims=True) + 0.1 * levels.max(axis=0))
    purest = purity.argmax(axis=0)
    mixes = Factors(np.ones_like(levels), sums[purest] / sums[purest].mean(axis=1, keepdims=True))
    run_unlogged(descend(KL, sums, mixes, fixed=sources), MIX_ITERATIONS)
    parts = shares(mixes.activations.T).T
    if len(set(purest)) < sources or parts.max(axis=1).min() > MIXED:
        return None
    most = round(LONGEST_TEMPLATE * frame_rate) + 1
    templates = [
        slice(span.start, min(span.stop - EDGE_FRAMES, span.start + most))
        for span in (spans[index] for index in purest)
    ]
    return Strokes(spans, templates, parts)


def replay_magnitudes(magnitudes: Floats, strokes: Strokes) -> Floats:
    """Each frame as a sum of the templates' frames, above all of those as old as itself."""
    data = KL.data(magnitudes**CONTRAST)
    lengths = [span.stop - span.start for span in strokes.spans]
    ages = np.concatenate([np.arange(length) for length in lengths])[:, None]
    spectra, starts = [data[template] for template in strokes.templates], []
    for frames, share in zip(spectra, np.repeat(strokes.shares, lengths, axis=0).T, strict=True):
        gaps = (np.minimum(ages, len(frames) - 1) - np.arange(len(frames))) / AGE_FRAMES
        starts.append((np.exp(-(gaps**2) / 2) / 5 + OTHER_AGES) * (share[:, None] + 1e-6))
    factors = Factors(np.hstack(starts).astype(np.float32), np.vstack(spectra))
    edges = np.cumsum([len(frames) for frames in spectra[:-1]])

    def fitted(weights: Floats | None) -> Floats:
        run_unlogged(descend(KL, data, factors, weights, len(factors.spectra)), REPLAY_ITERATIONS)
        levels = np.hsplit(factors.activations, edges)
        return np.array([own @ frames for own, frames in zip(levels, spectra, strict=True)])

    # Magnitudes do not add where sources meet, so the second fit heeds the other bins.
    alone = np.maximum(2 * shares(fitted(None)).max(axis=0) - 1, 0)
    sketch: Floats = fitted((alone**2 + np.float32(0.02)) ** 2) ** (1 / CONTRAST)
    return sketch


def replay(mixture: Spectrogram, magnitudes: Floats, strokes: Strokes) -> Spectrogram:
    """The sources in one channel: within a stroke, each bin turns as it did in the template.

    Its size and first phase are the posterior mean, and what that misses is shared by variance.
    """
    values, count = np.empty(magnitudes.shape, np.complex64), len(magnitudes)
    turning = phasors(mixture)
    for span in strokes.spans:
        ages, variances = np.arange(span.stop - span.start), magnitudes[:, span] ** 2
        frames = np.array([template.start + ages for template in strokes.templates])
        guesses = magnitudes[:, span] * turning.take(frames, axis=0, mode="clip")
        total = variances.sum(axis=0)
        weighed = guesses.conj() / (total + 0.1 * total.mean(axis=0) + np.float32(1e-20))
        gram = weighed.transpose(2, 0, 1) @ guesses.T + REPLAY_DOUBT * len(ages) * np.eye(count)
        gains = np.linalg.solve(gram, (weighed * mixture[span]).sum(axis=1).T[..., None])
        guesses *= gains.transpose(1, 2, 0).astype(np.complex64)
        values[:, span] = guesses + shares(variances) * (mixture[span] - guesses.sum(axis=0))
    return values
