"""What to make of a set of estimates: their scale, their phases, and whether any is missing."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats

PLAUSIBLE_GAINS = 0.6, 1.6
UNCOVERED_RATIO, UNCOVERED_SHARE = 0.2, 0.02
RESCALING_ROUNDS, MOST_BINS = 8, 30_000


class Findings(NamedTuple):
    gains: Doubles  # by which to scale the estimates
    own_phase: bool  # they are waveforms that line up with the mixture
    incomplete: bool


def survey_waveforms(products: Doubles) -> Findings | None:
    """From the inner products of the mixture and the estimates. None if they do not line up."""
    whole, shared, among = products[0, 0], products[0, 1:], products[1:, 1:]

    def left(gains: Doubles) -> float:
        return float(max(whole - 2 * gains @ shared + gains @ among @ gains, 1e-12 * whole))

    ones, loud = np.ones(len(shared)), among.diagonal() > 1e-2 * among.diagonal().max()
    fitted = ones + np.linalg.lstsq(among, shared - among @ ones, rcond=1e-12)[0]
    plausible = (PLAUSIBLE_GAINS[0] < fitted) & (fitted < PLAUSIBLE_GAINS[1])
    if left(fitted) > 0.1 * whole and not plausible[loud].all():
        return None
    gains = fitted if left(fitted) < 0.25 * left(ones) and left(ones) > 0.01 * whole else ones
    # Errors of the estimates show in their sum. A remainder that does not is a sound of its own.
    unrelated = abs(gains @ shared - gains @ among @ gains) < 0.3 * left(gains)
    return Findings(gains, True, bool(unrelated and left(gains) > 1e-6 * whole))


def gaps(mixture: Floats, magnitudes: Floats) -> Floats:
    """By how much no phases can make the magnitudes sum to the mixture."""
    total = magnitudes.sum(axis=0)
    short: Floats = np.maximum(mixture - total, 2 * magnitudes.max(axis=0) - total - mixture)
    return np.maximum(short, 0)


def median_ratio(mixture: Floats, magnitudes: Floats, weights: Floats) -> float:
    if not weights.any():
        return 1
    ratios = mixture / (magnitudes + 1e-30)
    return float(np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf")) or 1


def _own_gains(mixture: Floats, magnitudes: Floats) -> Doubles:
    """Where one source prevails, it must have the mixture's magnitude."""
    gains = np.ones(len(magnitudes))
    for _ in range(RESCALING_ROUNDS):
        power = (gains[:, None] * magnitudes) ** 2
        weights = power * (power / (power.sum(axis=0) + 1e-300)) ** 8
        gains = np.array(
            [median_ratio(mixture, *pair) for pair in zip(magnitudes, weights, strict=True)]
        )
    return gains


def survey_magnitudes(mixture: Floats, magnitudes: Floats, each: bool) -> Findings:
    """From a sample of bins, (bin) and (source, bin). Unless `each`, sources share one gain."""
    energies = np.square(magnitudes, dtype=np.float64)
    common = median_ratio(mixture, np.sqrt(energies.sum(axis=0)), energies.sum(axis=0))
    gains = np.full(
        len(magnitudes), common if abs(np.log(common)) > (0.04 if each else 0.35) else 1
    )
    if each:
        notable = (energies / (energies.sum(axis=1, keepdims=True) + 1e-300)).max(axis=0)
        loud = np.argsort(notable)[-MOST_BINS:]
        own = _own_gains(mixture[loud], magnitudes[:, loud])
        misses = [
            np.square(
                gaps(mixture, choice[:, None].astype(np.float32) * magnitudes), dtype=float
            ).sum()
            for choice in (own, gains)
        ]
        gains = own if misses[0] < 0.5 * misses[1] and abs(np.log(own)).max() > 0.02 else gains
    power = np.square(mixture, dtype=np.float64)
    uncovered = power[gains @ magnitudes < UNCOVERED_RATIO * mixture].sum()
    return Findings(gains, False, bool(uncovered > UNCOVERED_SHARE * power.sum()))
