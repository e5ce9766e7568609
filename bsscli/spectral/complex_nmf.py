"""Complex NMF: Kameoka's (2009), Le Roux's consistent one (2009) and Magron's CNMF-phi (2016)."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.dsp.spectra import bin_counts, phasors
from bsscli.dsp.stft import Stft
from bsscli.kernels.complex_factors import LEAST_FACTOR, Terms, gather_spectra, update_phases
from bsscli.phase.repetition import Repetition
from bsscli.phase.sinusoids import attacks, onsets, rotations
from bsscli.spectral.parts import Parts

CHUNKS, ITERATIONS_PER_SEARCH = 8, 15
JITTER = 0.1  # radians


class ComplexNmf:
    def __init__(
        self,
        mixture: Spectrogram,
        start: Parts,
        terms: Terms,
        stft: Stft,
        length: int,
        rate: int,
    ) -> None:
        """`terms.sparsity` is relative to the mixture's energy, as Kameoka has it."""
        bins = mixture.shape[1]  # without the consistency term, the lowest will do
        self.stft, self.length, self.counts = stft, length, bin_counts(stft)[:bins]
        factors, self.groups, self.held = start.whole, start.groups, start.held
        # The sparsity term is not free of scale, so it is stated for unit power and unit spectra.
        self.level = np.float32(np.sqrt(np.mean(abs(mixture) ** 2)) + 1e-20)
        self.mixture, norms = mixture / self.level, np.linalg.norm(factors.spectra, axis=1)
        self.power = abs(self.mixture) ** 2
        self.activations = np.maximum(factors.activations * norms / self.level, LEAST_FACTOR)
        self.spectra = np.maximum(factors.spectra / norms[:, None], LEAST_FACTOR)
        rank = len(norms)
        self.terms = terms._replace(sparsity=np.float32(terms.sparsity * mixture.size / rank**0.5))
        self.phasors = np.repeat(phasors(self.mixture)[None], rank, axis=0)
        self.turns = rotations(self.spectra, stft)
        self.onsets = attacks(
            np.array([onsets(level[:, None], rate / stft.hop) for level in self.activations.T])
        )
        self.slots = np.where(self.onsets, self.onsets.cumsum().reshape(rank, -1) - 1, -1)
        self.slopes = np.ones((self.onsets.sum() * bool(terms.repetition), bins), np.complex64)
        loudest = (self.activations.T * self.onsets).argmax(axis=1)
        self.references = phasors(self.mixture[loudest])
        self.consistent = np.empty(
            (rank, len(mixture) if terms.consistency else 1, bins), np.complex64
        )

    def perturb(self, random: np.random.Generator) -> None:
        """Components that all have the mixture's phase are a stationary point of the plain cost."""
        for own in self.phasors:
            angles = np.float32(2 * JITTER) * (random.random(own.shape, np.float32) - 0.5)
            own *= np.cos(angles) + 1j * np.sin(angles)

    def component(self, k: int) -> Spectrogram:
        values: Spectrogram = self.activations[:, k, None] * self.spectra[k] * self.phasors[k]
        return values

    def _inconsistency(self) -> float:
        """Also renews the consistent spectrograms by which the kernels bound this term."""
        total = 0.0
        for k in range(len(self.spectra)):
            values = self.component(k)
            self.consistent[k] = self.stft.by_frame(self.stft.from_frames(values, self.length))
            total += float(
                (abs(values - self.consistent[k]) ** 2 @ self.counts).sum(dtype=np.float64)
            )
        return total

    def _fit_repetitions(self, start: int, stop: int) -> None:
        for k in range(start, stop):
            first, frames = self.slots[k, 0], self.onsets[k]
            model = Repetition(self.references[k], self.slopes[first : first + frames.sum()])
            weighted = self.counts * self.power[frames] * self.phasors[k, frames]
            model.fit_delays(weighted)
            model.fit_reference(weighted)

    def iterate(self) -> Iterator[float]:
        """Each cost is that of the state in which the spectra's sums are gathered."""
        frames, size, iteration = len(self.mixture), self.phasors.size, 0
        state = (
            *(
                self.mixture,
                self.power,
                self.counts,
                self.terms,
                self.turns,
                self.slots,
                self.slopes,
            ),
            *(self.references, self.consistent, self.activations, self.spectra, self.phasors),
        )
        while True:
            cost = 2 * self.terms.sparsity * self.activations.sum(dtype=np.float64)
            if self.terms.consistency:
                cost += self.terms.consistency * np.float64(self._inconsistency())
            sums, costs = np.zeros((CHUNKS, 2, *self.spectra.shape), np.float32), np.zeros(CHUNKS)
            in_parallel(gather_spectra, CHUNKS, size, *state, sums, costs)
            rises, falls = sums.sum(axis=0)[:, self.held :]
            free = self.spectra[self.held :]
            np.maximum(free * rises / falls, LEAST_FACTOR, out=free)
            if self.terms.repetition and iteration % ITERATIONS_PER_SEARCH == 0:
                in_parallel(self._fit_repetitions, len(self.spectra), size)
            for parity in 0, 1:
                in_parallel(update_phases, (frames + 1) // 2, size, parity, *state)
            iteration += 1
            yield float(cost + costs.sum())

    def sources(self) -> Spectrogram:
        """Each with its share of the mixing error."""
        groups = self.groups
        values: Spectrogram = np.array([sum(self.component(k) for k in group) for group in groups])
        sizes = np.array([self.activations[:, group] @ self.spectra[group] for group in groups])
        values += sizes / sizes.sum(axis=0) * (self.mixture - values.sum(axis=0))
        return values * self.level
