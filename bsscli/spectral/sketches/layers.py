"""A band as four layers: low and sustained, percussive, sustained, and a wavering voice."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.medians import running_median
from bsscli.spectral.nmf import factorise

BASS, DRUMS, CHORDS, VOICE = range(4)
HELD_SECONDS, NOTE_SECONDS, BROAD_HZ = 0.9, 0.45, 180
BASS_HZ, KICK_HZ, CYMBALS_HZ, VOICE_HZ = 125, 150, 4000, (180, 7000)
MIDDLE_DRUMS, BROAD_SHARE = np.float32(0.4), np.float32(0.7)
NOTABLE_VOICE = 0.15  # of the energy
SPLIT_ITERATIONS = 30


def _median(values: Floats, size: float, axis: int) -> Floats:
    steady: Floats = np.minimum(running_median(values, size, axis), values)
    return steady


def four_layers(magnitudes: Floats, bin_hz: float, frame_rate: float) -> list[Floats]:
    def below(hz: float, order: int = 4) -> Floats:
        relative = np.arange(magnitudes.shape[1]) * bin_hz / hz
        return np.asarray(1 / (1 + relative**order), np.float32)

    held = _median(magnitudes, HELD_SECONDS * frame_rate, 0)
    broad = BROAD_SHARE * _median(magnitudes, BROAD_HZ / bin_hz, 1)
    voice = (magnitudes - np.maximum(held, broad)) * (
        (1 - below(VOICE_HZ[0])) * below(VOICE_HZ[1], 2)
    )
    rest = magnitudes - voice
    middle = (1 - below(KICK_HZ)) * below(CYMBALS_HZ)
    drums = (rest - _median(rest, NOTE_SECONDS * frame_rate, 0)) * (1 - (1 - MIDDLE_DRUMS) * middle)
    rest -= drums
    return [rest * below(BASS_HZ), drums, rest * (1 - below(BASS_HZ)), voice]


def _merge_weakest(layers: dict[int, Floats]) -> None:
    """Into the layer that it overlaps most, being most likely a part of that."""
    energies = {name: float(np.vdot(layer, layer)) + 1e-30 for name, layer in layers.items()}
    sung = energies.get(VOICE, 0) > NOTABLE_VOICE * sum(energies.values())
    weakest = min(
        (name for name in layers if not (sung and name == VOICE)), key=energies.__getitem__
    )
    part = layers.pop(weakest)
    hosts = [name for name in layers if not (sung and name == VOICE)] or [VOICE]
    host = max(hosts, key=lambda name: np.vdot(part, layers[name]) / np.sqrt(energies[name]))
    layers[host] = layers[host] + part


def sketch_layers(
    magnitudes: Floats, bin_hz: float, frame_rate: float, sources: int, random: np.random.Generator
) -> Floats:
    """Fewer sources merge layers. More split the sustained one into NMF components."""
    layers = dict(enumerate(four_layers(magnitudes, bin_hz, frame_rate)))
    while len(layers) > sources:
        _merge_weakest(layers)
    parts = []
    if sources > len(layers):
        activations, spectra = factorise(
            layers.pop(CHORDS), sources - len(layers), SPLIT_ITERATIONS, random
        )
        parts = list(activations.T[:, :, None] * spectra[:, None])
    return np.array([*layers.values(), *parts])
