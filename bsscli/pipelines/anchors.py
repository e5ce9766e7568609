"""A few seconds of earlier audio for each source, separated again with every segment.

They keep a source that has fallen silent in view, and their stems show which output is which.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.spatial.averaging import order_like
from bsscli.spatial.changes import analysis, phase_differences

SECONDS_EACH = 2.5
SECONDS_IN_ALL = 4.0
STEPS = 5
STILL_ACTIVE = 0.1  # of the energy of a source's anchor, which a new one must reach to replace it
FADE_SECONDS = 0.02


class Anchor(NamedTuple):
    audio: Floats  # (channel, sample)
    stems: Floats  # (source, sample), at one channel
    energy: float  # of the source that it stands for


class Anchors:
    def __init__(self, sources: int, channels: int, rate: int) -> None:
        self.step = round(min(SECONDS_EACH, SECONDS_IN_ALL / sources) * rate / STEPS)
        ramp = np.minimum(np.arange(STEPS * self.step) / (FADE_SECONDS * rate), 1)
        self.fade = (ramp * ramp[::-1]).astype(np.float32)
        self.none = Anchor(
            np.empty((channels, 0), np.float32), np.empty((sources, 0), np.float32), 0
        )
        self.held = [self.none] * sources

    def audio(self) -> Floats:
        return np.concatenate([anchor.audio for anchor in self.held], axis=1)

    def forget(self) -> None:
        self.held = [self.none] * len(self.held)

    def order(self, stems: Floats) -> Indices:
        """The output that holds each source, from the outputs for `audio()`."""
        earlier = np.concatenate([anchor.stems for anchor in self.held], axis=1)
        return order_like(earlier, stems)

    def renew(self, audio: Floats, stems: Floats) -> None:
        """Take the stretch in which each source was loudest, unless it has been silent."""
        steps = audio.shape[1] // self.step
        if steps < STEPS:
            return
        parts = stems[:, : steps * self.step].reshape(len(stems), steps, -1)
        energies = np.einsum("nst,nst->ns", parts, parts, dtype=np.float64)
        # What leaks from a loud source is no sign of a quiet one.
        energies *= energies / (energies.sum(axis=0) + 1e-300)
        for source, row in enumerate(energies):
            sums = np.convolve(row, np.ones(STEPS), "valid")
            if sums.max() > STILL_ACTIVE * self.held[source].energy:
                span = slice(sums.argmax() * self.step, (sums.argmax() + STEPS) * self.step)
                faded = audio[:, span] * self.fade, stems[:, span] * self.fade
                self.held[source] = Anchor(*faded, sums.max())


def voices(stems: Floats, rate: int) -> Doubles:
    """What tells sources apart after a move: how each one's mean spectrum differs from the rest."""
    stft, bins = analysis(rate)
    levels = abs(stft.forward(stems)[:, 1 : bins + 1]).mean(axis=2, dtype=np.float64)
    logs = np.log(levels + 1e-6 * levels.max() + 1e-300)
    logs -= logs.mean(axis=1, keepdims=True)
    # Pitch shows in the low bins, and rooms colour the high ones more than talkers do.
    return _contrast(logs / np.sqrt(np.arange(bins) + 8))


def places(images: Floats, rate: int) -> Doubles:
    """The same for the phases between channels of (source, channel, sample), which may be kept."""
    cross = np.array([phase_differences(image, rate).sum(axis=2).ravel() for image in images])
    phasors = cross / (abs(cross) + 1e-30)
    return _contrast(np.concatenate([phasors.real, phasors.imag], axis=1).astype(np.float64))


def _contrast(features: Doubles) -> Doubles:
    features = features - features.mean(axis=0)
    unit: Doubles = features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-300)
    return unit


def signatures(images: Floats, rate: int) -> Doubles:
    """(source, feature). The products of two sets of them score who is who."""
    parts = [voices(images[:, 0], rate)] + ([places(images, rate)] if images.shape[1] > 1 else [])
    return np.concatenate(parts, axis=1)
