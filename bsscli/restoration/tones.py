"""A tone as a machine makes it: one amplitude, and a phase that is a polynomial in time.

So few numbers can be measured under other sound, and subtracting the tone leaves that sound whole.
Signals come with SPARE_SECONDS of room around every tone.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Legendre
from numpy.polynomial.legendre import legfit, legval, legvander
from numpy.typing import NDArray

from bsscli.base.arrays import Doubles, Matrices

BLOCK_SECONDS, WIDEST_BLOCKS = 0.001, 16  # the baseband's step, and its smoothing
BESIDE_SECONDS, SPARE_SECONDS = 0.1, 0.25
# The degree of the phase, and whether the frequency is first taken to be exponential.
STEADY_SHAPES = (1, False), (2, False), (4, False)
SWEEP_SHAPES = (2, False), (4, True), (6, False)
MOST_EXTENSIONS, FAIR = 8, 30  # a purity below FAIR is not worth following
WORTH_A_DEGREE, EXACT = 2, 1e4  # gains in purity
REWEIGHTINGS = 3


class Track(NamedTuple):
    """A rough idea of a tone."""

    start: int
    stop: int
    cycles: Doubles  # a sample, at even steps from start to stop. One value: it is steady.
    marked: bool = False  # the user says that it lies within these, and it may well fill them


class Tone(NamedTuple):
    start: int
    stop: int
    phase: Legendre  # of the sample
    degree: int  # of the part of that which was measured
    amplitude: complex
    purity: float  # its power over that of what else is in its band, usually
    contrast: float  # its power over that of its band, on the louder side of it
    looks: float  # independent stretches that it was measured on


def _block_size(rate: int) -> int:
    return max(round(BLOCK_SECONDS * rate), 1)


def _width(blocks: int) -> int:
    return min(max(blocks // 4, 4), WIDEST_BLOCKS)


def _smoothed(values: NDArray[Any], width: int) -> NDArray[Any]:
    taper = np.hanning(width // 2 * 2 + 3)[1:-1]
    return np.convolve(values, taper / taper.sum())[width // 2 :][: len(values)]


def _regress(columns: NDArray[Any], values: Doubles, weights: Doubles) -> Doubles:
    gram = (columns.T * weights) @ columns
    gram += (1e-12 * gram.trace() + 1e-300) * np.eye(len(gram))
    return np.asarray(np.linalg.solve(gram, columns.T @ (weights * values)), np.float64)


def _coarse_phase(blocks: Matrices, basis: Doubles, width: int, steady: bool) -> Doubles:
    """The coefficients of what phase is left in the blocks, without ever unwrapping it."""
    found = np.zeros(basis.shape[1])
    if steady:
        turn = np.fft.fftfreq(8 * len(blocks))
        peak = np.argmax(abs(np.fft.fft(blocks, len(turn))) * (abs(turn) < 0.5 / WIDEST_BLOCKS))
        found[1] = 2 * np.pi * turn[peak] / (basis[1, 1] - basis[0, 1])
        return found
    lag = 1
    while lag < len(blocks) / 2:  # each lag leaves too little for the next to wrap
        values = _smoothed(blocks * np.exp(-1j * (basis @ found)), min(2 * lag + 2, width))
        turns = values[lag:] * values[:-lag].conj()
        weights = 1 / (0.01 + np.log(abs(turns) / (np.median(abs(turns)) + 1e-30) + 1e-9) ** 2)
        found += _regress(basis[lag:] - basis[:-lag], np.angle(turns), weights)
        lag *= 3
    return found


def _fine_phase(
    blocks: Matrices, basis: Doubles, width: int, found: Doubles
) -> tuple[Doubles, complex]:
    """Gauss-Newton steps that trust the moments when little else sounds in the band."""
    weights, amplitude = np.ones(len(blocks)), 0j
    for _ in range(REWEIGHTINGS):
        values = blocks * np.exp(-1j * (basis @ found))
        amplitude = complex(weights @ values) / weights.sum() + 1e-30
        rest = _smoothed(values - amplitude, width)
        power = _smoothed(abs(rest) ** 2, 2 * width)
        weights = 1 / (power + 0.3 * np.median(power) + 1e-30)
        # Other bands would leak in at the ends.
        weights *= _smoothed(np.ones(len(blocks)), 2 * width) * 2 - 1
        found = found + _regress(basis, (values / amplitude).imag, weights)
    return found, complex(weights @ (blocks * np.exp(-1j * (basis @ found)))) / weights.sum()


def _extent(gains: Doubles) -> tuple[int, int]:
    """The stretch with the highest sum."""
    totals = np.append(0, np.cumsum(gains))
    end = int(np.argmax(totals - np.minimum.accumulate(totals)))
    return int(np.argmin(totals[: end + 1])), end


def _rough_phase(track: Track, degree: int, exponential: bool) -> Legendre:
    """Through the track, less any places where other sound led it astray."""
    span, places = (track.start, track.stop), np.linspace(-1, 1, len(track.cycles))
    values = np.log(np.maximum(track.cycles, 1e-6)) if exponential else track.cycles
    basis = legvander(places, 1 if exponential else min(degree, len(places)) - 1)
    weights = np.ones(len(places))
    for _ in range(REWEIGHTINGS if len(places) > 1 else 1):
        found = _regress(basis, values, weights)
        misses = (values - basis @ found) ** 2
        weights = 1 / (misses + np.median(misses) + 1e-20)
    if exponential:
        places = np.linspace(-1.5, 1.5, 32)
        found = np.asarray(legfit(places, np.exp(legval(places, found)), 8), np.float64)
    phase: Legendre = 2 * np.pi * Legendre(found, span).integ()
    return phase


def _baseband(
    signal: Doubles, phase: Legendre, start: int, count: int, size: int, degree: int
) -> tuple[Matrices, Doubles]:
    """Blocks of the signal with the phase taken out, and the polynomials that could correct it."""
    samples = start + np.arange(count * size)
    unwound = np.asarray(2 * signal[samples] * np.exp(-1j * phase(samples)), np.complex128)
    blocks = unwound.reshape(-1, size).mean(axis=1)
    offset, scale = phase.mapparms()
    return blocks, legvander(offset + scale * (samples[::size] + (size - 1) / 2), degree)


def _fit(signal: Doubles, rate: int, track: Track, degree: int, exponential: bool) -> Tone | None:
    size, phase = _block_size(rate), _rough_phase(track, degree, exponential)
    beside, count = round(BESIDE_SECONDS * rate) // size, (track.stop - track.start) // size
    origin = track.start - beside * size
    if origin < 0 or track.stop + beside * size > len(signal):
        return None
    blocks, basis = _baseband(signal, phase, origin, count + 2 * beside, size, degree)
    width, first, end = _width(count), beside, beside + count
    # A block is the tone's if half of it shows there. In a label less will do, and outside none.
    least = np.pad(np.full(count, 0.3), beside, constant_values=2) if track.marked else 0.5
    if count < 3 * width:
        return None
    found = _coarse_phase(blocks[first:end], basis[first:end], width, len(track.cycles) == 1)
    for _ in range(2):
        inner = slice(first + width // 2, end - width // 2)
        found, amplitude = _fine_phase(blocks[inner], basis[inner], width, found)
        along = _smoothed(blocks * np.exp(-1j * (basis @ found)), width) / (amplitude + 1e-30)
        first, end = _extent(np.clip(along.real, -0.5, 1.5) - least)
        if end - first < 3 * width:
            return None
    rest = np.median(abs(along[first + width // 2 : end - width // 2] - 1) ** 2)
    sides = along[:first][::-1], along[end:]
    outside = max(
        np.median(abs(side[width:][: 3 * WIDEST_BLOCKS]) ** 2) if len(side) > 2 * width else np.inf
        for side in sides
    )
    measures = 1 / float(rest + 1e-12), 1 / float(outside + 1e-12), (end - first) / width
    phase += Legendre(found, phase.domain)
    return Tone(origin + first * size, origin + end * size, phase, degree, amplitude, *measures)


def _best_fit(signal: Doubles, rate: int, track: Track) -> Tone | None:
    """Of no higher a degree than pays."""
    best = None
    for degree, exponential in STEADY_SHAPES if len(track.cycles) == 1 else SWEEP_SHAPES:
        if best and (best.purity > EXACT or best.looks < degree):
            break
        tone = _fit(signal, rate, track, degree, exponential)
        if tone and (not best or _worth(tone) > WORTH_A_DEGREE * _worth(best)):
            best = tone
        # A slight drift is all that a steady ridge can hide.
        if len(track.cycles) == 1 and not (best and min(best.purity, best.contrast) > FAIR / 5):
            break
    return best


def _worth(tone: Tone) -> float:
    """Any short stretch of a tone fits well, so length counts for more than purity."""
    return tone.purity * float(tone.stop - tone.start) ** 4


def fit_tone(signal: Doubles, rate: int, track: Track) -> Tone | None:
    """The tone near the track, followed on under whatever hid it from there."""
    tone, reach = _best_fit(signal, rate, track), BESIDE_SECONDS * rate / 3
    for _ in range(MOST_EXTENSIONS):
        if not tone or tone.purity < FAIR:
            break
        if max(track.start - tone.start, tone.stop - track.stop) < reach:
            break
        places = np.linspace(tone.start, tone.stop, 1 if len(track.cycles) == 1 else 32)
        track = Track(tone.start, tone.stop, tone.phase.deriv()(places) / (2 * np.pi))
        tone = _best_fit(signal, rate, track)
    return tone


def remeasured(tone: Tone, start: int, rest: Doubles, rate: int) -> Tone:
    """The tone, corrected by the `rest` that subtracting it leaves from `start` on."""
    size, phase = _block_size(rate), Legendre(tone.phase.coef, tone.phase.domain - start)
    blocks, basis = _baseband(rest, phase, 0, len(rest) // size, size, tone.degree)
    blocks += tone.amplitude
    found, amplitude = _fine_phase(blocks, basis, _width(len(blocks)), np.zeros(tone.degree + 1))
    return tone._replace(phase=tone.phase + Legendre(found, tone.phase.domain), amplitude=amplitude)
