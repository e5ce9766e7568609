"""Methods that seek phases with which the magnitudes belong to real signals."""

from collections.abc import Callable, Iterator

import numpy as np

from bsscli.base.arrays import Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.dsp.spectra import with_magnitudes
from bsscli.dsp.stft import Stft
from bsscli.kernels.local_consistency import sweep_locally
from bsscli.phase.problem import Problem

GRIFFIN_LIM_ITERATIONS = 100
LE_ROUX_SWEEPS = 40
MISI_ITERATIONS = 40
LE_ROUX_REACH = 2


def _first_guess(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    return with_magnitudes(problem.magnitudes, problem.mixture if start is None else start)


def alternate(
    problem: Problem,
    start: Spectrogram | None,
    project: Callable[[Spectrogram], Spectrogram],
    stage: str,
    iterations: int,
    momentum: float = 0,
) -> Spectrogram:
    """Project, and impose the magnitudes again, in turn. Returns the last projection."""
    current = _first_guess(problem, start)

    def iterate(values: Spectrogram) -> Iterator[float]:
        nonlocal current
        previous = None
        while True:
            current = project(values)
            yield problem.distance(values, current)
            values = with_magnitudes(problem.magnitudes, current, previous, momentum)
            previous = current

    problem.journal.follow(stage, iterate(current), problem.iterations or iterations)
    return current


def griffin_lim(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    """Griffin and Lim (1984), with the momentum of Perraudin et al. (2013)."""
    steps = GRIFFIN_LIM_ITERATIONS, problem.settings.momentum
    last = alternate(problem, start, problem.consistent, "griffin-lim", *steps)
    return with_magnitudes(problem.magnitudes, last)


def local_weights(stft: Stft) -> tuple[Spectrogram, Spectrogram]:
    """The projection near one bin, without that bin's own term: see `sweep_locally`."""
    size, span = stft.window, (stft.window - 1) // stft.hop
    delays = stft.hop * np.arange(span, -span - 1, -1)[:, None]
    offsets = np.arange(LE_ROUX_REACH, -LE_ROUX_REACH - 1, -1)
    shifted = np.pad(stft.taper, size)[size + delays + np.arange(size)]
    synthesis = shifted / (shifted**2).sum(axis=0)
    taps = np.fft.fft(stft.taper * synthesis)[:, offsets] / size
    taps *= np.exp(-2j * np.pi * offsets * delays / size)
    taps[span, LE_ROUX_REACH] = 0
    twists = np.exp(2j * np.pi * np.arange(stft.bins) * delays / size)
    return taps.astype(np.complex64, order="C"), twists.astype(np.complex64)


def le_roux(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    """Le Roux, Ono and Sagayama (2008): each bin takes the phase that its neighbours imply."""
    values, stft = _first_guess(problem, start), problem.stft
    shape = -1, *values.shape[-2:]
    arguments = problem.magnitudes.reshape(shape), *local_weights(stft), stft.window % 2

    def iterate() -> Iterator[float]:
        while True:
            signals = values.reshape(shape)
            in_parallel(sweep_locally, len(signals), values.size, *arguments, signals)
            yield problem.distance(values, problem.consistent(values))

    problem.journal.follow("le-roux", iterate(), problem.iterations or LE_ROUX_SWEEPS)
    return values


def misi(problem: Problem, start: Spectrogram | None) -> Spectrogram:
    """Gunawan and Sen (2010): Griffin-Lim for all sources at once, under their sum."""

    def project(values: Spectrogram) -> Spectrogram:
        stems = problem.resynthesise(values)
        stems += (problem.audio - stems.sum(axis=0)) / np.float32(len(stems))
        return problem.stft.by_frame(stems)

    return alternate(problem, start, project, "misi", MISI_ITERATIONS)
