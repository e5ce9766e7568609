"""Sources as harmonic series on tracked pitches, each with a timbre of its own."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.dsp.spectra import shares

HIGHEST_HZ = 8000
PARTIALS = 40
FITS = 4
TIMBRE_PARTIALS = 10
FEATURES = TIMBRE_PARTIALS + 1  # of a voice's character
LOBE_BINS = 1.2
WOBBLE = 0.01
SKIRT = 0.05


def sketch_melodies(magnitudes: Floats, bin_hz: float, pitches: Doubles) -> Floats:
    """Partials that coincide are split as each voice's timbre elsewhere suggests."""
    top = min(round(HIGHEST_HZ / bin_hz), magnitudes.shape[1])
    bins = np.arange(top, dtype=np.float32)
    spacing = (pitches / bin_hz).astype(np.float32)[..., None]
    partial = np.clip(np.rint(bins / spacing), 1, PARTIALS)
    distance = (bins - partial * spacing) ** 2
    lobes = np.exp(
        np.maximum(-0.5 * distance / (1 + (WOBBLE * partial * spacing) ** 2) / LOBE_BINS**2, -30)
    )
    lobes += SKIRT / (1 + distance)
    slots = np.arange(pitches.size).reshape(spacing.shape) * PARTIALS + partial.astype(np.intp) - 1

    def per_partial(values: Floats) -> Floats:
        sums = np.bincount(slots.ravel(), values.ravel(), pitches.size * PARTIALS)
        return sums.reshape(*pitches.shape, PARTIALS).astype(np.float32) + np.float32(1e-12)

    sizes = per_partial(lobes) + np.float32(1e-3)
    voices: Floats = np.divide(lobes, partial)
    for _ in range(FITS):
        amplitudes = per_partial(shares(voices) * magnitudes[:, :top]) / sizes
        timbres = amplitudes.sum(axis=1, keepdims=True)
        timbres /= timbres.sum(axis=2, keepdims=True)
        voices = (amplitudes.sum(axis=2, keepdims=True) * timbres).ravel()[slots] * lobes
    sketch = np.empty((len(pitches), *magnitudes.shape), np.float32)
    sketch[..., :top] = voices
    sketch[..., top:] = voices[..., top * 3 // 4 :].mean(axis=2, keepdims=True)
    return sketch


def character(magnitudes: Floats, pitches: Doubles, bin_hz: float) -> Doubles:
    """What tells one voice from another: its register, and the levels of its first partials."""
    bins = np.rint(pitches[:, None] * np.arange(1, TIMBRE_PARTIALS + 1) / bin_hz).astype(np.intp)
    partials = np.take_along_axis(magnitudes, np.minimum(bins, magnitudes.shape[1] - 1), axis=1)
    weights, means = partials.sum(axis=1) + 1e-20, partials.mean(axis=0, dtype=np.float64)
    decibels = 20 * np.log10(means / (means.max() + 1e-20) + 1e-3)
    semitones = 12 * np.average(np.log2(pitches), weights=weights)
    return np.append((decibels - decibels.mean()) / np.sqrt(TIMBRE_PARTIALS), semitones)
