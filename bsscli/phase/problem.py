"""What a phase recovery method is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.base.journal import Journal
from bsscli.base.threads import in_parallel
from bsscli.dsp.spectra import bin_counts, rows, shares, with_magnitudes
from bsscli.dsp.stft import Stft
from bsscli.kernels.phasors import row_products, share_remainder
from bsscli.settings.phase_settings import PhaseSettings


@dataclass(frozen=True)
class Problem:
    audio: Floats  # the mixture as (channel, sample), near unit power
    magnitudes: Floats
    rate: int
    stft: Stft
    settings: PhaseSettings
    iterations: int | None  # None leaves each method its own number
    journal: Journal
    estimates: Spectrogram | None = None  # where the magnitudes came with phases

    @cached_property
    def mixture(self) -> Spectrogram:
        return self.stft.by_frame(self.audio)

    @cached_property
    def gains(self) -> Floats:
        return shares(self.magnitudes**2)

    def resynthesise(self, values: Spectrogram) -> Floats:
        return self.stft.from_frames(values, self.audio.shape[-1])

    def consistent(self, values: Spectrogram) -> Spectrogram:
        """The nearest spectrogram that belongs to a signal."""
        return self.stft.by_frame(self.resynthesise(values))

    def mixing(self, values: Spectrogram, gains: Floats | None = None) -> Spectrogram:
        """Share out, in place, what the sources leave of the mixture."""
        whole, shape = rows(self.mixture), (len(values), -1, self.stft.bins)
        arguments = (
            whole,
            (self.gains if gains is None else gains).reshape(shape),
            values.reshape(shape),
        )
        in_parallel(share_remainder, len(whole), values.size, *arguments)
        return values

    def _sum(self, first: Spectrogram, second: Spectrogram, apart: bool) -> float:
        totals = np.empty(len(rows(first)))
        arguments = rows(first), rows(second), bin_counts(self.stft), apart, totals
        in_parallel(row_products, len(totals), first.size, *arguments)
        return float(totals.sum())

    def product(self, first: Spectrogram, second: Spectrogram) -> float:
        return self._sum(first, second, apart=False)

    def distance(self, first: Spectrogram, second: Spectrogram) -> float:
        """Squared."""
        return self._sum(first, second, apart=True)

    def log_misfit(self, stage: str, values: Spectrogram) -> None:
        """The cost of a method that takes one step: how far it strays from the magnitudes."""
        self.journal.follow(
            stage, [self.distance(values, with_magnitudes(self.magnitudes, values))], 1
        )
