"""Audio from magnitudes alone, piece by piece."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.dsp.segments import even_size
from bsscli.inputs.magnitudes import Magnitudes
from bsscli.phase.chain import run_chain
from bsscli.phase.problem import Problem
from bsscli.pipelines.framing import check_invertible, stated_convention
from bsscli.settings.phase_settings import InvertSettings, PhaseSettings

PIECE_VALUES = 4_000_000
OVERLAP_WINDOWS, LEAST_WINDOWS = 6, 40


@dataclass(frozen=True)
class Continuation(Problem):
    """Its start is held to the end of the piece before, or their phases would clash."""

    known: Floats = field(kw_only=True)

    def resynthesise(self, values: Spectrogram) -> Floats:
        audio, count = super().resynthesise(values), self.known.shape[1]
        # The last window of that piece is no good, as it lacked the frames after it.
        hold = np.linspace(count / self.stft.window - 1, -1, count).clip(0, 1).astype(np.float32)
        audio[..., :count] += hold * (self.known - audio[..., :count])
        return audio


class Inversion:
    def __init__(self, array: Magnitudes, settings: InvertSettings, journal: Journal) -> None:
        if array.frames < 2:
            raise BssError(f"expected at least 2 frames, found shape {array.shape}.")
        self.array, self.settings, self.journal = array, settings, journal
        self.convention = stated_convention(array, settings, settings.rate)
        check_invertible(self.convention)
        self.stft = stft = self.convention.stft
        least = stft.shortest(array.frames)
        self.length = settings.length or least
        if stft.given_frames(self.length) != array.frames:
            raise BssError(
                f"{array.frames} frames at a hop of {stft.hop} make {least} to "
                f"{least + stft.hop - 1} samples, not --length {self.length}."
            )

    def _piece(self, start: int, size: int, known: Floats, random: np.random.Generator) -> Floats:
        stft, settings = self.stft, self.settings
        values = self.array.read(start // stft.hop - stft.added, stft.frames(size))
        magnitudes = self.convention.magnitudes(values)[None]
        level = magnitudes.max() or np.float32(1)
        magnitudes /= level
        # With no mixture to take onset phases from, noise stands in for it.
        noise = random.standard_normal((self.array.channels, size), np.float32)
        noise[:, : known.shape[1]] = known = known / level
        phase = PhaseSettings(momentum=settings.momentum, phase=settings.phase)
        shared = self.convention.rate, stft, phase, settings.iterations, self.journal
        problem = Continuation(noise, magnitudes, *shared, known=known)
        audio: Floats = problem.resynthesise(run_chain(problem))[0] * level
        return audio

    def blocks(self) -> Iterator[Floats]:
        """(channel, sample)"""
        stft, rate, channels = self.stft, self.convention.rate, self.array.channels
        longest = max(
            PIECE_VALUES // (channels * stft.bins) * stft.hop, LEAST_WINDOWS * stft.window
        )
        step = -(-even_size(self.length, longest) // stft.hop) * stft.hop
        overlap, random = OVERLAP_WINDOWS * stft.window, np.random.default_rng(self.settings.seed)
        known = np.zeros((channels, 0), np.float32)
        for start in range(0, self.length, step):
            self.journal.begin_piece(start, step, self.length, rate)
            audio = self._piece(start, min(step + overlap, self.length - start), known, random)
            known = audio[:, step:]
            yield audio[:, :step]
