"""Complex NMF: component k is activations[t, k] spectra[k, f] phasors[k, t, f].

The mixing error is shared among components by their magnitudes, which bounds the cost by a sum
over components. Each kernel makes that bound anew, and lowers it.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices, Spectrogram
from bsscli.kernels.elementary import ONE, ZERO, single
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.phasors import scaled_to
from bsscli.kernels.rows import add_scaled

LEAST_FACTOR = single(1e-12)


class Terms(NamedTuple):
    """The weights of the cost's terms."""

    sparsity: np.float32
    consistency: np.float32
    unwrapping: np.float32
    repetition: np.float32


@inline
def _error(
    t: int,
    mixture: Spectrogram,
    activations: Floats,
    spectra: Floats,
    phasors: Spectrogram,
    out: Floats,
) -> None:
    """out <- the real and imaginary parts of X - sum Y, and the sum of the magnitudes"""
    for f in range(spectra.shape[1]):
        out[0, f], out[1, f], out[2, f] = mixture[t, f].real, mixture[t, f].imag, ZERO
    for k in range(len(spectra)):
        level = activations[t, k]
        add_scaled(level, spectra[k], out[2])
        for f in range(spectra.shape[1]):
            out[0, f] -= level * spectra[k, f] * phasors[k, t, f].real
            out[1, f] -= level * spectra[k, f] * phasors[k, t, f].imag


@inline
def _target(
    error: Floats, phasor: Spectrogram, weight: np.float32, consistent: Spectrogram, out: Floats
) -> None:
    """out <- Z, towards which the bound pulls one component"""
    for f in range(len(phasor)):
        out[0, f] = error[2, f] * phasor[f].real + error[0, f]
        out[1, f] = error[2, f] * phasor[f].imag + error[1, f]
    for f in range(len(phasor) if weight else 0):
        out[0, f] += weight * consistent[f].real
        out[1, f] += weight * consistent[f].imag


@inline
def _add_pull(
    weight: np.float32,
    power: Floats,
    phasor: Spectrogram,
    turn: Spectrogram,
    sign: np.float32,
    out: Floats,
) -> None:
    """out += weight power phasor turn, with the turn reversed by a negative sign"""
    for f in range(len(power)):
        a, b, c, d = phasor[f].real, phasor[f].imag, turn[f].real, sign * turn[f].imag
        out[0, f] += weight * power[f] * (a * c - b * d)
        out[1, f] += weight * power[f] * (a * d + b * c)


@kernel
def update_phases(
    start: int,
    stop: int,
    parity: int,
    mixture: Spectrogram,
    power: Floats,
    counts: Floats,
    terms: Terms,
    turns: Spectrogram,
    slots: Indices,
    slopes: Spectrogram,
    references: Spectrogram,
    consistent: Spectrogram,
    activations: Floats,
    spectra: Floats,
    phasors: Spectrogram,
) -> None:
    """Update the phasors and then the activations of every second frame.

    slots (component, frame) is the row of `slopes` at a component's onsets, and -1 elsewhere.
    `consistent` is read only if that term has weight, and then it has every frame.
    """
    rank, frames, bins = phasors.shape
    error = np.empty((3, bins), np.float32)
    target = np.empty((2, bins), np.float32)
    pull = np.empty((2, bins), np.float32)
    for t in range(2 * start + parity, min(2 * stop, frames), 2):
        _error(t, mixture, activations, spectra, phasors, error)
        for k in range(rank):
            own, level = phasors[k, t], activations[t, k]
            _target(error, own, terms.consistency, consistent[k, t % consistent.shape[1]], target)
            for f in range(bins):
                pull[0, f] = level * spectra[k, f] * target[0, f]
                pull[1, f] = level * spectra[k, f] * target[1, f]
            if slots[k, t] >= 0 and terms.repetition:
                _add_pull(terms.repetition, power[t], references[k], slopes[slots[k, t]], ONE, pull)
            if slots[k, t] < 0 and t > 0 and terms.unwrapping:
                _add_pull(terms.unwrapping, power[t], phasors[k, t - 1], turns[k], ONE, pull)
            if t + 1 < frames and slots[k, t + 1] < 0 and terms.unwrapping:
                _add_pull(terms.unwrapping, power[t + 1], phasors[k, t + 1], turns[k], -ONE, pull)
            for f in range(bins):
                real, imag = scaled_to(ONE, pull[0, f], pull[1, f])
                own[f] = complex(real, imag)
            rise = fall = ZERO
            for f in range(bins):
                share = counts[f] * spectra[k, f]
                rise += share * (target[0, f] * own[f].real + target[1, f] * own[f].imag)
                fall += share * (error[2, f] + terms.consistency * level * spectra[k, f])
            activations[t, k] = max(level * rise / (fall + terms.sparsity), LEAST_FACTOR)


@inline
def _distance(
    weights: Floats, phasor: Spectrogram, other: Spectrogram, turn: Spectrogram
) -> np.float32:
    total = ZERO
    for f in range(len(weights)):
        gap = phasor[f] - other[f] * turn[f]
        total += weights[f] * (gap.real * gap.real + gap.imag * gap.imag)
    return total


@kernel
def gather_spectra(
    start: int,
    stop: int,
    mixture: Spectrogram,
    power: Floats,
    counts: Floats,
    terms: Terms,
    turns: Spectrogram,
    slots: Indices,
    slopes: Spectrogram,
    references: Spectrogram,
    consistent: Spectrogram,
    activations: Floats,
    spectra: Floats,
    phasors: Spectrogram,
    sums: Floats,
    costs: Doubles,
) -> None:
    """For some chunks of frames: the spectra's sums (chunk, rise or fall, component, bin), zeroed
    by the caller, and the cost but for its sparsity and consistency terms.
    """
    rank, frames, bins = phasors.shape
    error = np.empty((3, bins), np.float32)
    target = np.empty((2, bins), np.float32)
    weights = np.empty(bins, np.float32)
    for chunk in range(start, stop):
        for t in range(frames * chunk // len(sums), frames * (chunk + 1) // len(sums)):
            _error(t, mixture, activations, spectra, phasors, error)
            cost = np.float64(0)
            for f in range(bins):
                cost += counts[f] * (error[0, f] * error[0, f] + error[1, f] * error[1, f])
                weights[f] = counts[f] * power[t, f]
            for k in range(rank):
                own, level = phasors[k, t], activations[t, k]
                _target(
                    error, own, terms.consistency, consistent[k, t % consistent.shape[1]], target
                )
                for f in range(bins):
                    sums[chunk, 0, k, f] += level * (
                        target[0, f] * own[f].real + target[1, f] * own[f].imag
                    )
                add_scaled(level, error[2], sums[chunk, 1, k])
                add_scaled(terms.consistency * level * level, spectra[k], sums[chunk, 1, k])
                if slots[k, t] >= 0 and terms.repetition:
                    cost += terms.repetition * _distance(
                        weights, own, references[k], slopes[slots[k, t]]
                    )
                if slots[k, t] < 0 and t > 0 and terms.unwrapping:
                    cost += terms.unwrapping * _distance(weights, own, phasors[k, t - 1], turns[k])
            costs[chunk] += cost
