"""BSS Eval (Vincent, Gribonval and Févotte, 2006) and scale-invariant SDR.

Every figure is a ratio of projection energies, and those follow from correlations alone, so no
projected signal is ever formed.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy.optimize import linear_sum_assignment

from bsscli.base.arrays import Doubles, Floats, Indices
from bsscli.dsp.segments import Reader

TAPS = 512
FFT_SIZE = 8192
BLOCKS_AT_ONCE = 32
# Energies are differences of near-equal sums, which cannot resolve ratios beyond 150 dB.
RESOLUTION = 1e-15


class Scores(NamedTuple):
    """In dB, each as (reference, estimate)."""

    sdr: Doubles
    sir: Doubles
    sar: Doubles
    si_sdr: Doubles


class Sums(NamedTuple):
    """All that the scores need of some signals, of which the first are the references."""

    correlations: Doubles  # sum_t reference(t) signal(t + lag), as (reference, signal, lag)
    energies: Doubles

    @staticmethod
    def of(blocks: Iterable[Floats], references: int) -> Sums:
        """From (signal, sample) blocks."""
        step, reader = FFT_SIZE - TAPS, Reader(blocks)
        span, cross, energies = step * BLOCKS_AT_ONCE, np.zeros(1, np.complex128), np.zeros(1)
        while (part := reader.peek(span + TAPS).astype(np.float64)).size:
            energies = energies + np.einsum("st,st->s", part[:, :span], part[:, :span])
            count = min(BLOCKS_AT_ONCE, -(-part.shape[1] // step))
            part = np.pad(part, ((0, 0), (0, count * step + TAPS - part.shape[1])))
            frames = sliding_window_view(part, FFT_SIZE, axis=1)[:, ::step]
            early, late = np.fft.rfft(frames[:references, :, :step], FFT_SIZE), np.fft.rfft(frames)
            cross = cross + early.conj().transpose(2, 0, 1) @ late.transpose(2, 1, 0)
            reader.drop(span)
        return Sums(np.fft.irfft(cross, axis=0)[:TAPS].transpose(1, 2, 0), energies)

    def scores(self) -> Scores:
        """Of every other signal against every reference. No reference may be silent."""
        count, correlations = len(self.correlations), self.correlations
        gram, products = gram_matrix(correlations[:, :count]), correlations[:, count:]
        energy, explained = self.energies[count:], projected_energy(gram, products)
        own = np.array([projected_energy(gram[n, :, n], products[n : n + 1]) for n in range(count)])
        scaled = products[..., 0] ** 2 / self.energies[:count, None]
        return Scores(
            sdr=ratio_db(own, energy),
            sir=ratio_db(own, explained),
            sar=np.broadcast_to(ratio_db(explained, energy), own.shape),
            si_sdr=ratio_db(scaled, energy),
        )


def gram_matrix(correlations: Doubles) -> Doubles:
    """Inner products of delayed references, as (reference, delay, reference, delay)."""
    both_ways = np.concatenate([correlations.swapaxes(0, 1)[..., :0:-1], correlations], axis=2)
    return sliding_window_view(both_ways, TAPS, axis=2)[..., ::-1].swapaxes(1, 2)


def projected_energy(gram: Doubles, products: Doubles) -> Doubles:
    """The energy of each estimate within the span of some delayed references."""
    products = products.swapaxes(1, 2).reshape(-1, products.shape[1])
    matrix = np.array(gram).reshape(len(products), -1)
    # Band-limited or repeated references make the matrix singular without this.
    matrix.flat[:: len(matrix) + 1] *= 1 + 10 * RESOLUTION
    energy: Doubles = (np.linalg.solve(matrix, products) * products).sum(axis=0)
    return energy


def ratio_db(part: Doubles, whole: Doubles) -> Doubles:
    """A part's energy against that of the rest of the whole."""
    least = RESOLUTION * whole + np.finfo(np.float64).tiny
    ratio: Doubles = 10 * np.log10(np.maximum(part, least) / np.maximum(whole - part, least))
    return ratio


def score(references: Floats, estimates: Floats) -> Scores:
    """Both are (signal, sample)."""
    return Sums.of([np.concatenate([references, estimates])], len(references)).scores()


def best_pairing(merits: Doubles) -> tuple[Indices, Indices]:
    """The references, in order, and the estimates that give the highest sum."""
    rows, columns = np.arange(len(merits)), merits.argmax(axis=1)
    if len(set(columns)) < len(columns):
        # Importing this takes longer than scoring a clip, and only contested pairings need it.
        rows, columns = linear_sum_assignment(merits, maximize=True)
    return rows, columns


def paired(scores: Scores, candidates: Indices, with_mix: bool) -> dict[str, Doubles]:
    """Each pair's `reference`, `estimate` and scores. The mix is the last of the estimates."""
    # Given a choice, SIR would take a clean scrap of a source over the whole of it.
    merits = scores.sir if len(candidates) == len(scores.sir) else scores.sdr
    rows, columns = best_pairing(merits[:, candidates])
    columns = candidates[columns]
    table = {"reference": rows.astype(np.float64), "estimate": columns.astype(np.float64)}
    table |= {name: values[rows, columns] for name, values in scores._asdict().items()}
    for name in ("sdr", "sir", "si_sdr") if with_mix else ():
        table[f"{name}_improvement"] = table[name] - getattr(scores, name)[rows, -1]
    return table


def evaluate(references: Floats, estimates: Floats, mix: Floats | None) -> dict[str, Doubles]:
    """The best pairs of (signal, sample) arrays and their scores; with a mix, the gains over it."""
    scores = score(references, estimates if mix is None else np.vstack([estimates, mix]))
    return paired(scores, np.arange(len(estimates)), mix is not None)
