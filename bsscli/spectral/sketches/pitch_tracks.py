"""Follow the pitches of several voices that each play one note at a time."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bsscli.base.arrays import Doubles, Floats, Indices

LOWEST_HZ = 55
SEMITONES = 56
STEPS_PER_SEMITONE = 4
HIGHEST_HZ = 4000
PARTIALS = 24
COMPRESSION = 0.5
WOBBLE = 0.008  # of a partial's frequency, within one frame
CANDIDATES, KEPT_CHORDS = 12, 48
JUMP_COST = 0.15  # of a change of note, in frames fully explained


class Tracks(NamedTuple):
    hz: Doubles  # (voice, frame), highest voice first
    explained: float  # their share of the spectral peaks' energy


def _templates(bins: int, bin_hz: float) -> Floats:
    """Unit-norm combs (pitch, envelope, bin): bright, dull, and one that lacks even partials."""
    pitches = LOWEST_HZ * 2 ** (
        np.arange(SEMITONES * STEPS_PER_SEMITONE) / (12 * STEPS_PER_SEMITONE)
    )
    spacing = (pitches / bin_hz)[:, None]
    partial = np.clip(np.rint(np.arange(bins) / spacing), 1, PARTIALS)
    distance = abs(np.arange(bins) - partial * spacing) / np.hypot(1, WOBBLE * partial * spacing)
    lobes = np.cos(np.pi / 4 * np.minimum(distance, 2)) ** 2
    envelopes = partial**-0.4, partial**-0.9, partial**-0.4 * np.where(partial % 2, 1, 0.25)
    combs = np.stack([lobes * envelope for envelope in envelopes], axis=1)
    return np.asarray(combs / (np.linalg.norm(combs, axis=2, keepdims=True) + 1e-6), np.float32)


def spectral_peaks(magnitudes: Floats, bin_hz: float) -> Floats:
    """Compressed, and less the floor between the peaks."""
    floor = levels = magnitudes[:, : round(HIGHEST_HZ / bin_hz) + 2] ** COMPRESSION
    for reduce in np.minimum.reduce, np.mean:
        shifted = sliding_window_view(np.pad(floor, ((0, 0), (4, 4)), "edge"), levels.shape[1], 1)
        floor = reduce(shifted, axis=1)
    return np.maximum(levels - floor, 0)


def _chord_fits(matches: Floats, overlaps: Floats) -> Floats:
    """The energy that combs explain together, by Gram-Schmidt in the order given.

    matches is (..., voice) and overlaps is (..., voice, voice). A comb that would need a negative
    gain adds nothing.
    """
    explained = np.zeros(matches.shape[:-1], np.float32)
    for _ in range(matches.shape[-1]):
        size = np.maximum(overlaps[..., 0, 0], 1e-3)
        explained += np.maximum(matches[..., 0], 0) ** 2 / size
        shares = (overlaps[..., 1:, 0] / size[..., None]).astype(np.float32)
        matches = matches[..., 1:] - shares * matches[..., :1]
        overlaps = overlaps[..., 1:, 1:] - shares[..., None] * overlaps[..., :1, 1:]
    return explained


def _best_path(scores: Floats, notes: Floats) -> Indices:
    """Viterbi over scores (frame, chord), for notes (frame, chord, voice) in semitones."""
    totals, origins = scores[0], []
    for frame in range(1, len(scores)):
        leaps = abs(notes[frame].T[:, :, None] - notes[frame - 1].T[:, None])
        options = totals - JUMP_COST * (np.minimum(leaps, 1) ** 2 + leaps / 12).sum(axis=0)
        origins.append(options.argmax(axis=1))
        totals = options.max(axis=1) + scores[frame]
    path = [totals.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def track_pitches(magnitudes: Floats, bin_hz: float, voices: int) -> Tracks:
    peaks = spectral_peaks(magnitudes, bin_hz)
    frames, sizes = np.arange(len(peaks))[:, None], np.linalg.norm(peaks, axis=1) + np.float32(1e-9)
    templates = _templates(peaks.shape[1], bin_hz)
    combs = templates.reshape(-1, peaks.shape[1])
    matches = peaks @ combs.T / sizes[:, None]
    by_pitch = matches.reshape(len(peaks), *templates.shape[:2])
    salience = by_pitch.max(axis=2)
    salience *= (salience >= np.roll(salience, 1, 1)) & (salience >= np.roll(salience, -1, 1))
    pitches = np.argsort(-salience, axis=1)[:, :CANDIDATES]
    candidates = pitches * templates.shape[1] + by_pitch.argmax(axis=2)[frames, pitches]
    chords = candidates[:, np.array(list(combinations(range(CANDIDATES), voices)))]
    overlaps = (combs @ combs.T)[chords[..., None], chords[..., None, :]]
    fits = _chord_fits(matches[frames[..., None], chords], overlaps)
    kept = np.argsort(-fits, axis=1)[:, :KEPT_CHORDS]
    fits, steps = fits[frames, kept], np.sort(chords[frames, kept] // templates.shape[1])[..., ::-1]
    notes = (steps / STEPS_PER_SEMITONE).astype(np.float32)
    # Near-silent frames should neither pull a track nor count against it.
    path = frames[:, 0], _best_path(fits * np.minimum(sizes / np.median(sizes), 1)[:, None], notes)
    return Tracks(
        LOWEST_HZ * 2 ** (notes[path].T / 12.0).astype(np.float64),
        float(np.average(fits[path], weights=sizes**2)),
    )
