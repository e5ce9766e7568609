"""Sources known from examples. Each entry of a dictionary spans three frames.

Entries that span time know an attack from a decay. Few iterations are run on purpose: entries that
fit their example closely do worse on other notes.
"""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.spectral.laws import KL
from bsscli.spectral.nmf import Factors, descend, factorise, random_factors, run

ENTRIES, LEARNING_ITERATIONS, FITTING_ITERATIONS = 30, 15, 15
CONTEXT, HIGHEST_HZ = 3, 9000
TRANSPOSITIONS, TRANSPOSED_LEVEL = (-2, -1, 1, 2), np.float32(0.05)  # semitones
FREE_ENTRIES, FREE_ITERATIONS = 20, 30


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


def learn_dictionary(magnitudes: Floats, bin_hz: float, random: np.random.Generator) -> Floats:
    """(entry, frame, bin), each entry at its mean level in the example."""
    data = _stacked(magnitudes, round(HIGHEST_HZ / bin_hz) + 1)
    activations, spectra = factorise(data, ENTRIES, LEARNING_ITERATIONS, random)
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


def sketch_from_dictionaries(
    magnitudes: Floats, dictionaries: Floats, sources: int, random: np.random.Generator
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
    spectra = np.concatenate([*known, free * np.float32(0.1) * data.mean(axis=0) / FREE_ENTRIES])
    factors = Factors(np.ones((len(data), len(spectra)), np.float32), spectra)
    fixed = len(spectra) - len(free)
    run(descend(KL, data, factors, fixed=fixed), FREE_ITERATIONS if others else FITTING_ITERATIONS)
    groups = np.split(np.arange(len(spectra)), np.cumsum([len(each) for each in known]))
    parts = [
        _unstacked(factors.activations[:, own] @ spectra[own], magnitudes.shape[1])
        for own in groups
        if len(own)
    ]
    return np.array(parts[: len(known)]), parts[-1] if others else None
