"""Audio from magnitudes alone."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.base.sizes import SHORTEST_WINDOW
from bsscli.dsp.stft import Stft
from bsscli.inputs.magnitudes import MagnitudeFile
from bsscli.phase.chain import run_chain
from bsscli.phase.problem import Problem
from bsscli.settings.kinds import Span
from bsscli.settings.phase_settings import InvertSettings, PhaseSettings
from bsscli.settings.request import frame_sizes

MOST_VALUES = 1 << 27  # 25 minutes of mono at 44.1 kHz; every iteration needs all of them


def _framing(file: MagnitudeFile, settings: InvertSettings) -> tuple[Stft, int]:
    if file.channels * file.bins * file.frames > MOST_VALUES:
        raise BssError(
            f"shape {file.shape} is too large. Invert it in parts of {MOST_VALUES} values."
        )
    if file.frames < 2 or file.bins <= SHORTEST_WINDOW // 2:
        raise BssError(
            f"expected at least {SHORTEST_WINDOW // 2 + 1} bins and 2 frames, found {file.shape}."
        )
    fitting = 2 * (file.bins - 1)
    stft = Stft(*frame_sizes(settings.window or Span(fitting), settings.hop, settings.rate))
    if stft.bins != file.bins:
        raise BssError(
            f"expected {stft.bins} bins for window {stft.window}, found {file.bins}. "
            f"It would fit --window {fitting}."
        )
    length = settings.length or (file.frames - 1) * stft.hop + stft.window % 2
    file.check_shape(stft, file.channels, length)
    return stft, length


def invert(file: MagnitudeFile, settings: InvertSettings, journal: Journal) -> Floats:
    """(channel, sample)"""
    stft, length = _framing(file, settings)
    magnitudes = file.read(0, stft.frames(length))[None]
    level = magnitudes.max() or np.float32(1)
    magnitudes /= level
    random = np.random.default_rng(settings.seed)
    # With no mixture to take onset phases from, noise stands in for it.
    noise = random.standard_normal((file.channels, length), np.float32)
    phase = PhaseSettings(momentum=settings.momentum, phase=settings.phase)
    problem = Problem(noise, magnitudes, settings.rate, stft, phase, settings.iterations, journal)
    audio: Floats = problem.resynthesise(run_chain(problem))[0] * level
    return audio
