"""A band as four layers: bass, drums, chords and a lead.

No one cue tells them apart, so each layer's share of a bin follows a weighted sum of many.
"""

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.threads import each_in_parallel
from bsscli.dsp.spectra import shares
from bsscli.spectral.sketches.cues import measure_cues
from bsscli.spectral.sketches.notes import sketch_notes
from bsscli.spectral.sketches.pooling import joint_magnitudes, local_means

BASS, DRUMS, CHORDS, LEAD = range(4)
WINDOW_SECONDS, HIGHEST_BIN = 0.093, 768  # about 8 kHz
CONTEXT = 0.6  # the weight of each kind of context, against 0.5 for a bin's own cues
NOTABLE_LEAD = 0.15  # of the energy
TRUE_BASS = 0.6  # of the drums' energy. With less there is no full band, only the kick's spill.
# For bass, drums, chords and lead. benchmarks/layer_weights.py fits them, and prints this table.
WEIGHTS = {
    "near 40 Hz": (0.08, 0.57, -0.17, -0.47),
    "near 80 Hz": (0.47, 0.5, 0.06, -1.03),
    "near 160 Hz": (0.13, 0.23, 0.4, -0.75),
    "near 320 Hz": (0.01, -0.41, 0.3, 0.1),
    "near 640 Hz": (-0.03, -0.45, 0.47, 0.01),
    "near 1500 Hz": (-0.44, -0.85, 0.61, 0.68),
    "near 5000 Hz": (-0.18, 0.98, -0.11, -0.69),
    "busy band": (-0.95, 0.39, 0.23, 0.33),
    "mean": (1.16, -0.51, -0.11, -0.54),
    "floor": (-0.45, 0.24, 0.72, -0.51),
    "brief": (0.05, 0.2, 0.27, -0.53),
    "held": (0.3, -0.76, 0.06, 0.41),
    "earlier": (-0.17, 0.05, -0.07, 0.19),
    "wide": (-0.62, 0.02, 0.06, 0.54),
    "repeated": (-0.08, 0.88, -0.37, -0.42),
    "unsteady": (-0.85, 0.81, 0.01, 0.03),
    "struck": (0.53, 0.45, -0.31, -0.67),
    "bass line": (0.55, -0.14, -0.32, -0.08),
    "octaves above it": (-0.41, -0.07, 0.24, 0.23),
    "steady lead": (-0.42, -0.12, -0.04, 0.58),
    "wavering lead": (0.19, -0.54, 0.08, 0.27),
    "its partials": (-0.48, 0.51, -0.33, 0.3),
    "its salience": (-0.17, -0.38, -0.33, 0.87),
    "unsteady, if sung": (-0.12, 0.89, -0.73, -0.05),
}


def _masks_from_cues(spectra: Spectrogram, bin_hz: float) -> Floats:
    scores = np.zeros((4, *spectra.shape[1:]), np.float32)
    for name, cue in measure_cues(spectra, bin_hz):
        for score, weight in zip(scores, WEIGHTS[name], strict=True):
            score += weight * cue
    return shares(np.exp(scores - scores.max(axis=0)))


def _in_context(masks: Floats, power: Floats) -> Floats:
    """A layer is likelier where it is loud nearby, and in the bands where this song has it."""
    nearby = np.array(each_in_parallel(lambda mask: local_means(mask * power), masks))
    masks = shares(np.sqrt(masks) * shares(nearby) ** CONTEXT)
    usual = (masks * power).sum(axis=1, keepdims=True) + np.float32(1e-20)
    return shares(masks * shares(usual / usual.sum(axis=2, keepdims=True)) ** CONTEXT)


def four_layers(spectra: Spectrogram, bin_hz: float) -> Floats:
    """Magnitudes (layer, frame, bin), from spectra with a window of `WINDOW_SECONDS`."""
    whole, top = joint_magnitudes(spectra), min(HIGHEST_BIN + 1, spectra.shape[2])
    masks = np.empty((4, *whole.shape), np.float32)
    masks[..., :top] = _in_context(
        _masks_from_cues(spectra[..., :top], bin_hz), whole[:, :top] ** 2
    )
    masks[..., top:] = masks[..., top * 3 // 4 : top].mean(axis=2, keepdims=True)
    np.sqrt(masks, out=masks)
    masks *= whole
    return masks


def _overlap(first: Floats, second: Floats) -> float:
    sizes = float(np.linalg.norm(first)) * float(np.linalg.norm(second))
    return float(np.vdot(first, second)) / (sizes + 1e-30)


def _merge_weakest(layers: dict[int, Floats], spared: int | None) -> None:
    """Into the layer that it overlaps most, being most likely a part of that."""
    others = [name for name in layers if name != spared]
    part = layers.pop(weakest := min(others, key=lambda name: float(np.linalg.norm(layers[name]))))
    hosts = [name for name in others if name != weakest] or list(layers)
    layers[max(hosts, key=lambda name: _overlap(part, layers[name]))] += part


def regroup(four: Floats, sources: int, random: np.random.Generator) -> Floats:
    """Fewer sources merge layers, but keep a band's lead apart. More split the chords by NMF."""
    if sources == len(four):
        return four
    whole = np.linalg.norm(four, axis=0)
    layers = dict(enumerate(shares(four**2) * whole))
    energies = shares(np.square(four).sum(axis=(1, 2)))
    fronted = energies[LEAD] > NOTABLE_LEAD and energies[BASS] > TRUE_BASS * energies[DRUMS]
    while len(layers) > sources:
        _merge_weakest(layers, LEAD if fronted else None)
    parts = list(layers.values())
    if sources > len(parts):
        chords = parts.pop(CHORDS)
        parts += list(shares(sketch_notes(chords, sources - len(parts), random) ** 2) * chords)
    regrouped: Floats = np.sqrt(np.array(parts) * whole)
    return regrouped
