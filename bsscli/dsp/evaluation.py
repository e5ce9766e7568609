"""BSS Eval (Vincent, Gribonval and Févotte, 2006) and scale-invariant SDR.

Every figure is a ratio of projection energies, and those follow from correlations alone, so no
projected signal is ever formed.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bsscli.base.arrays import Doubles, Floats, Indices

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


def correlate(references: Floats, signals: Floats) -> Doubles:
    """sum_t reference(t) signal(t + lag), as (reference, signal, lag) for lags below TAPS."""
    step = FFT_SIZE - TAPS
    span = step * BLOCKS_AT_ONCE
    cross = np.zeros((FFT_SIZE // 2 + 1, len(references), len(signals)), np.complex128)

    def spectra(audio: Floats, start: int, size: int) -> Doubles:
        part = audio[:, start : start + span + TAPS].astype(np.float64)
        blocks = min(BLOCKS_AT_ONCE, -(-part.shape[1] // step))
        part = np.pad(part, ((0, 0), (0, blocks * step + TAPS - part.shape[1])))
        return sliding_window_view(part, size, axis=1)[:, : blocks * step : step]

    for start in range(0, references.shape[1], span):
        early = np.fft.rfft(spectra(references, start, step), FFT_SIZE)
        late = np.fft.rfft(spectra(signals, start, FFT_SIZE))
        cross += early.conj().transpose(2, 0, 1) @ late.transpose(2, 1, 0)
    return np.fft.irfft(cross, axis=0)[:TAPS].transpose(1, 2, 0)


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
    least = RESOLUTION * whole
    ratio: Doubles = 10 * np.log10(np.maximum(part, least) / np.maximum(whole - part, least))
    return ratio


def score(references: Floats, estimates: Floats) -> Scores:
    """Score every estimate against every reference. Both are (signal, sample); none is silent."""
    count = len(references)
    correlations = correlate(references, np.concatenate([references, estimates]))
    gram, products = gram_matrix(correlations[:, :count]), correlations[:, count:]
    energy = np.einsum("et,et->e", estimates, estimates, dtype=np.float64)
    explained = projected_energy(gram, products)
    target = np.array([projected_energy(gram[n, :, n], products[n : n + 1]) for n in range(count)])
    scaled = products[..., 0] ** 2 / correlations[..., 0].diagonal()[:, None]
    return Scores(
        sdr=ratio_db(target, energy),
        sir=ratio_db(target, explained),
        sar=np.broadcast_to(ratio_db(explained, energy), target.shape),
        si_sdr=ratio_db(scaled, energy),
    )


def best_pairing(sir: Doubles) -> Indices:
    """The estimate for each reference that gives the highest mean SIR."""
    pairing: Indices = sir.argmax(axis=1)
    if len(set(pairing)) < len(pairing):
        # This import takes longer than scoring a clip, and only contested pairings need it.
        from scipy.optimize import linear_sum_assignment

        pairing = linear_sum_assignment(sir, maximize=True)[1]
    return pairing


def evaluate(references: Floats, estimates: Floats, mix: Floats | None) -> dict[str, Doubles]:
    """Each reference's best-paired `estimate` and scores; with a mix, the gains over it too."""
    count = len(references)
    scores = score(references, estimates if mix is None else np.vstack([estimates, mix]))
    pairing = best_pairing(scores.sir[:, :count])
    table = {"estimate": pairing.astype(np.float64)}
    table |= {name: values[range(count), pairing] for name, values in scores._asdict().items()}
    if mix is not None:
        for name in ("sdr", "sir", "si_sdr"):
            table[f"{name}_improvement"] = table[name] - getattr(scores, name)[:, -1]
    return table
