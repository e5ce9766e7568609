"""How the places of a recording relate, judged by the directions of their onsets."""

import numpy as np

from bsscli.base.arrays import Doubles, Matrices
from bsscli.spatial.covariances import inverse, loaded, traces, transformed
from bsscli.spatial.event_groups import RELATED, SAME_PLACE
from bsscli.spatial.places import Place

MOST_PLACES = 48
# A blend's distance from the line between two places plus that from no direction at all, squared
# and against theirs. Real places gave 1.1 or more.
BLEND = 0.8


def _products(places: list[Place], spread: Matrices) -> tuple[Doubles, Doubles]:
    """Of each two places' mean directions, and the weight of each in them: (bin, place, place)."""
    size = spread.shape[1]
    whitening = inverse(np.asarray(np.linalg.cholesky(loaded(spread, 1e-9)), np.complex128))
    shapes = transformed(np.stack([place.onsets for place in places], axis=1), whitening)
    shapes = shapes / (traces(shapes) + 1e-30)[..., None, None] - np.eye(size) / size
    flat = (shapes.real + shapes.imag).reshape(*shapes.shape[:2], -1)
    products, amounts = flat @ flat.swapaxes(1, 2), np.array([place.amounts for place in places]).T
    # A mean of few directions is longer than that of many, by chance alone.
    chance, own = 1 / np.maximum(amounts, 2), np.einsum("fnn->fn", products)
    own[:] = (own - chance * (1 - 1 / size)) / (1 - chance)
    return products, np.maximum(1 / (chance[:, :, None] + chance[:, None]) - 1, 0)


def likeness(places: list[Place], spread: Matrices) -> Doubles:
    """1 for the same place, and about 0 or less for unrelated ones; -1 on the diagonal."""
    products, trust = _products(places, spread)
    sizes = np.maximum(np.einsum("fab,faa->ab", trust, products), 1e-9)
    alike: Doubles = (trust * products).sum(axis=0) / np.sqrt(sizes * sizes.T)
    np.fill_diagonal(alike, -1)
    return alike


def merged(places: list[Place], spread: Matrices) -> list[Place]:
    """Those that are the same become one."""
    places = list(places)
    while places[1:]:
        alike = likeness(places, spread)
        if alike.max() < SAME_PLACE and len(places) <= MOST_PLACES:
            break
        first, second = sorted(np.unravel_index(alike.argmax(), alike.shape))
        places[first] = places[first].joined(places.pop(second))
    return places


def without_blends(places: list[Place], spread: Matrices) -> list[Place]:
    """Two people who talk on at once can pass for one who sits between them."""
    if len(places) < 3:
        return places
    products, trust = _products(places, spread)
    a, b = np.nonzero(np.triu(likeness(places, spread) < RELATED, 1))
    real = []
    for k, place in enumerate(places):
        weights = np.minimum(trust[:, k, k], 1) + 1e-9
        g = np.average(products, axis=0, weights=weights)
        length, along = g[a, a] + g[b, b] - 2 * g[a, b], g[k, a] - g[k, b] - g[a, b] + g[b, b]
        share = np.clip(along / (length + 1e-9), 0, 1)
        apart = g[k, k] + g[b, b] - 2 * g[k, b] - 2 * share * along + share**2 * length
        if not ((apart + g[k, k] < BLEND * (g[a, a] + g[b, b]) / 2) & (a != k) & (b != k)).any():
            real.append(place)
    return real
