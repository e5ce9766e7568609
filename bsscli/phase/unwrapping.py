"""Methods that start each frame from the phases unwrapped from the one before."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Flags, Floats, Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.kernels.partials import filter_frames
from bsscli.phase.problem import Problem
from bsscli.phase.repetition import onset_phasors
from bsscli.phase.sinusoids import chunks_of, new_partials, onsets, rotations, unwrap_frames

ITERATIONS = 50


class Channel(NamedTuple):
    values: Spectrogram  # (source, frame, bin), holding the phases to take at onsets
    magnitudes: Floats
    turns: Spectrogram
    onsets: Flags
    mixture: Spectrogram


def _channels(problem: Problem, start: Spectrogram | None) -> Iterator[Channel]:
    for index, mixture in enumerate(problem.mixture):
        magnitudes = np.ascontiguousarray(problem.magnitudes[:, index])
        found = np.array([onsets(source, problem.rate / problem.stft.hop) for source in magnitudes])
        values = np.empty(magnitudes.shape, np.complex64)
        values[:] = mixture if start is None else start[:, index]
        turns = rotations(magnitudes, problem.stft)
        yield Channel(values, magnitudes, turns, new_partials(magnitudes, found), mixture)


def unwrap(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    results = []
    for channel in _channels(problem, start):
        unwrap_frames(*channel, iterations=0)
        results.append(channel.values)
    values = np.stack(results, axis=1)
    problem.journal.follow("unwrap", [problem.distance(values, problem.consistent(values))], 1)
    return values


def pu_iter(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    """Keep the magnitudes, and turn the unwrapped phases until the sources sum to the mixture."""
    results, costs = [], np.zeros(problem.iterations or ITERATIONS)
    for channel in _channels(problem, start):
        if problem.settings.onset_phase == "repeated":
            frames = np.flatnonzero(channel.onsets.any(axis=(0, 2)))
            channel.onsets[:] |= channel.onsets.any(axis=2, keepdims=True)
            channel.values[:, frames] = onset_phasors(
                channel.mixture[frames], channel.magnitudes[:, frames]
            )
        costs += unwrap_frames(*channel, iterations=len(costs))
        results.append(channel.values)
    problem.journal.follow("pu-iter", costs, len(costs))
    return np.stack(results, axis=1)


def von_mises_moments(kappa: float) -> tuple[float, float]:
    """E cos(x) and E cos(2x), that is I1 / I0 and I2 / I0, without the wait for SciPy's import."""
    angles = np.linspace(-np.pi, np.pi, 256, endpoint=False)
    density = np.exp(kappa * (np.cos(angles) - 1))
    first, second = (float(np.average(np.cos(n * angles), weights=density)) for n in (1, 2))
    return first, second


def anisotropic_wiener(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    """The posterior mean, when phases lie around the unwrapped ones or around those of `start`."""
    first, second = von_mises_moments(problem.settings.kappa)
    law = np.float32(first), np.float32((second - first**2) / (1 - first**2))
    results = []
    for values, magnitudes, turns, found, mixture in _channels(problem, start):
        arguments = mixture, magnitudes, turns, found | (start is not None), *law, values
        in_parallel(filter_frames, chunks_of(problem.stft.bins), values.size, *arguments)
        results.append(values)
    values = np.stack(results, axis=1)
    problem.log_misfit("anisotropic-wiener", values)
    return values
