"""Sources known from examples. Each entry of a dictionary spans three frames.

Entries that span time know an attack from a decay. Few iterations are run on purpose: entries that
fit their example closely do worse on other notes.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bsscli.base.arrays import Floats
from bsscli.base.journal import run_unlogged
from bsscli.spectral.laws import KL
from bsscli.spectral.nmf import Factors, descend, factorise, random_factors
from bsscli.spectral.sketches.pooling import local_means

ENTRIES = 30
LEARNING_ITERATIONS = 9
FITTING_ITERATIONS = 15
CONTEXT, HIGHEST_HZ = 3, 9000
TRANSPOSITIONS, TRANSPOSED_LEVEL = (-2, -1, 1, 2), np.float32(0.05)  # semitones
FREE_ENTRIES, FREE_ITERATIONS = 20, 30
STEADY_LEVELS = 1.3  # between a steady noise's loud and soft frames
RAYLEIGH_SPREAD, SPREAD_SLACK = 0.52, 0.15  # of its magnitudes, against their mean
STEADY_SECONDS = 3
PAUSE_SECONDS = 0.1
FLOOR_OCTAVES = 7
FLOOR_BIAS = 1.3  # the least of many noisy levels lies under the true one
BEYOND_NOISE = 2  # times its mean magnitude, which neighbouring bins of noise rarely reach together


def _stacked(magnitudes: Floats, bins: int) -> Floats:
    padded = np.pad(magnitudes[:, :bins], ((CONTEXT // 2, CONTEXT // 2), (0, 0)), "edge")
    return np.hstack([padded[shift : shift + len(magnitudes)] for shift in range(CONTEXT)])


def _widened(rows: Floats, bins: int) -> Floats:
    """Bins above the dictionaries' range follow the highest ones within it."""
    top = rows.shape[1]
    above = rows[:, top * 9 // 10 :].mean(axis=1, keepdims=True)
    return np.hstack([rows, np.broadcast_to(above, (len(rows), bins - top))])


def _unstacked(model: Floats, bins: int) -> Floats:
    total = np.zeros((len(model) + CONTEXT - 1, model.shape[1] // CONTEXT), np.float32)
    for shift, part in enumerate(np.hsplit(model, CONTEXT)):
        total[shift : shift + len(model)] += part
    total /= CONTEXT
    return _widened(total[CONTEXT // 2 :][: len(model)], bins)


def _is_steady_noise(magnitudes: Floats) -> bool:
    """A held note is steady too, but may come and go in the mix. Its bins vary less."""
    soft, loud = np.quantile(magnitudes.sum(axis=1), (0.2, 0.8))
    spread = magnitudes.std(axis=0).sum() / (magnitudes.mean(axis=0).sum() + 1e-20)
    return bool(loud < STEADY_LEVELS * soft and abs(spread - RAYLEIGH_SPREAD) < SPREAD_SLACK)


def learn_dictionary(magnitudes: Floats, bin_hz: float, random: np.random.Generator) -> Floats:
    """(entry, frame, bin), each at its mean level in the example. A steady noise's are equal."""
    top = round(HIGHEST_HZ / bin_hz) + 1
    if _is_steady_noise(magnitudes):
        return as_dictionary(np.tile(magnitudes[:, :top].mean(axis=0) / ENTRIES, (ENTRIES, 1)))
    data = _stacked(magnitudes, top)
    activations, spectra = factorise(data, ENTRIES, LEARNING_ITERATIONS, random, hastily=True)
    entries: Floats = activations.mean(axis=0)[:, None] * spectra
    return entries.reshape(ENTRIES, CONTEXT, -1)


def as_dictionary(spectra: Floats) -> Floats:
    """Entries that do not change over their frames."""
    return np.repeat(spectra[:, None], CONTEXT, axis=1)


def single_frames(dictionary: Floats, bins: int) -> Floats:
    """(entry, bin): the middle frames, over all the bins."""
    return _widened(dictionary[:, CONTEXT // 2], bins)


def _with_transpositions(dictionary: Floats) -> Floats:
    bins, versions = dictionary.shape[2], [dictionary]
    for semitones in TRANSPOSITIONS:
        origin = np.minimum(np.arange(bins) / 2 ** (semitones / 12), bins - 1.001)
        low, part = origin.astype(np.intp), (origin % 1).astype(np.float32)
        versions.append(
            TRANSPOSED_LEVEL * (dictionary[..., low] * (1 - part) + dictionary[..., low + 1] * part)
        )
    return np.concatenate(versions).reshape(-1, CONTEXT * bins)


def _noise_floor(spectrum: Floats, magnitudes: Floats, frame_rate: float) -> Floats:
    """A steady noise is as loud as the emptiest octave allows in the quiet frames nearby."""
    edges = np.unique(len(spectrum) >> np.arange(FLOOR_OCTAVES, 0, -1))
    sums = np.add.reduceat(magnitudes[:, : len(spectrum)], edges, axis=1)
    levels = np.divide(sums, np.add.reduceat(spectrum, edges))
    for reduce, seconds in (
        (np.mean, PAUSE_SECONDS),
        (np.min, STEADY_SECONDS),
        (np.max, STEADY_SECONDS),
    ):
        reach = round(seconds * frame_rate / 2)
        padded = np.pad(levels, ((reach, reach), (0, 0)), "reflect")
        levels = reduce(sliding_window_view(padded, 2 * reach + 1, axis=0), axis=2)
    lowest = levels.min(axis=1, keepdims=True) * np.float32(FLOOR_BIAS)
    return _widened(lowest * spectrum, magnitudes.shape[1])


def sketch_from_dictionaries(
    magnitudes: Floats,
    frame_rate: float,
    dictionaries: Floats,
    sources: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats | None]:
    """The known sources, and the sum of any others, which is learnt from the mixture."""
    data = KL.data(_stacked(magnitudes, dictionaries.shape[3]))
    others = sources > len(dictionaries)
    # A transposed noise would only learn to imitate the unknown source.
    known = [
        each.reshape(len(each), -1) if others else _with_transpositions(each)
        for each in dictionaries
    ]
    free = random_factors(data.shape, FREE_ENTRIES, 1, random).spectra[: FREE_ENTRIES * others]
    free *= data.mean(axis=0) * np.float32(0.1 / FREE_ENTRIES)
    spectra = np.concatenate([*known, free])
    factors = Factors(np.ones((len(data), len(spectra)), np.float32), spectra)
    fixed = len(spectra) - len(free)
    run_unlogged(
        descend(KL, data, factors, fixed=fixed), FREE_ITERATIONS if others else FITTING_ITERATIONS
    )
    groups = np.split(np.arange(len(spectra)), np.cumsum([len(each) for each in known]))
    parts = [
        _unstacked(factors.activations[:, own] @ spectra[own], magnitudes.shape[1])
        for own in groups
        if len(own)
    ]
    if not others:
        return np.array(parts), None
    # A fit takes for a noise some of what lies over it, and misses some of the rest.
    sketch, steady = np.array(parts[:-1]), (dictionaries == dictionaries[:, :1]).all(axis=(1, 2, 3))
    for index in np.flatnonzero(steady):
        spectrum = dictionaries[index, 0, 0] + np.float32(1e-20)
        sketch[index] = _noise_floor(spectrum, magnitudes, frame_rate)
    if steady.all():
        above = local_means(magnitudes**2) - (BEYOND_NOISE * sketch.sum(axis=0)) ** 2
        return sketch, np.sqrt(np.maximum(parts[-1] ** 2, above))
    return sketch, parts[-1]
