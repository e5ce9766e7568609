"""Iterate as if the magnitudes were exact, and keep as much of the result as they bear out.

Exact magnitudes have phases with which they sum to the mixture and belong to real signals. So where
iterating removes the Wiener filter's misfit to the magnitudes it is trusted, and elsewhere not.
"""

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.dsp.spectra import phasors, shares
from bsscli.phase.consistency import alternate
from bsscli.phase.problem import Problem

ITERATIONS, MOMENTUM = 20, 0.8
TILE = 3, 11  # frames and bins. Trust is judged over three tiles each way.
MASK_LIKE, MASK_TRUST = 0.35, np.float32(0.7)
PEAK_SHARE = 0.01
LEAK_QUANTILE = 0.02
LEAK_WEIGHT = np.float32(2)


def fit_magnitudes(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    """MISI with momentum, and the remainder shared by magnitude so that quiet sources stay so."""
    gains = shares(problem.magnitudes)

    def project(values: Spectrogram) -> Spectrogram:
        return problem.mixing(problem.consistent(values), gains)

    return problem.consistent(alternate(problem, start, project, "auto", ITERATIONS, MOMENTUM))


def leakage(magnitudes: Floats) -> Floats:
    """The power that sources hold of each other. It fits as well as if it were their own.

    Under one source's peaks, another's magnitude should at times be next to nothing.
    """
    flat = magnitudes.reshape(len(magnitudes), -1)
    sample = flat[:, :: max(flat.shape[1] // 200_000, 1)]
    leaks = np.zeros((len(flat), len(flat)), np.float32)
    for source, own in enumerate(sample):
        peaks = own >= np.quantile(own, 1 - PEAK_SHARE)
        leaks[:, source] = np.quantile(
            sample[:, peaks] / (own[peaks] + 1e-20), LEAK_QUANTILE, axis=1
        )
    np.fill_diagonal(leaks, 0)
    power: Floats = ((np.minimum(leaks, 1) @ flat) ** 2).sum(axis=0).reshape(magnitudes.shape[1:])
    return power


def _nearby(values: Floats) -> Floats:
    """Sums of (channel, frame, bin) around each tile."""
    for axis, size in enumerate(TILE, 1):
        starts = np.arange(0, values.shape[axis], size)
        tiles = np.add.reduceat(values, starts, axis).swapaxes(0, axis)
        sums = tiles.copy()
        sums[1:] += tiles[:-1]
        sums[:-1] += tiles[1:]
        values = sums.swapaxes(0, axis)
    return values


def from_magnitudes(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    safe = problem.consistent(problem.gains * problem.mixture)
    bold = fit_magnitudes(problem, start)
    before, after = (
        ((abs(values) - problem.magnitudes) ** 2).sum(axis=0) for values in (safe, bold)
    )
    after += LEAK_WEIGHT * leakage(problem.magnitudes)
    trust = np.clip(1 - _nearby(after) / (_nearby(before) + np.float32(1e-20)), 0, 1) ** 2
    frames, bins = before.shape[1:]
    bold -= safe
    bold *= trust.repeat(TILE[0], axis=1).repeat(TILE[1], axis=2)[:, :frames, :bins]
    bold += safe
    return bold


def auto(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    """Estimates with fitting phases keep them, and share what they leave of the mixture."""
    if problem.estimates is None or start is not None:
        return from_magnitudes(problem, start)
    values = problem.mixing(problem.estimates.copy(), shares(problem.magnitudes))
    # Errors in a waveform turn its phase as much as they change its size. Masks only do the latter.
    turned = np.square((problem.estimates * phasors(problem.mixture).conj()).imag).sum()
    if turned < MASK_LIKE * np.square(abs(problem.mixture - problem.estimates.sum(axis=0))).sum():
        return values + MASK_TRUST * (from_magnitudes(problem, None) - values)
    problem.log_misfit("auto", values)
    return values
