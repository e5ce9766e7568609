"""Robust PCA (Candès et al., 2011), by the inexact augmented Lagrangian method."""

from collections.abc import Iterator

import numpy as np

from bsscli.base.arrays import Doubles

GROWTH = 1.5
MOST_GROWTH = 1e7
TOLERANCE = 1e-5


def _shrunk(matrix: Doubles, amount: float) -> tuple[Doubles, Doubles]:
    """With every singular value lowered, and those values. Through the smaller Gram matrix."""
    if len(matrix) > matrix.shape[1]:
        transposed, values = _shrunk(matrix.T, amount)
        return transposed.T, values
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    kept = squares > amount**2
    values, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    return vectors * (1 - amount / values) @ (vectors.T @ matrix), values - amount


def split(data: Doubles, low_rank: Doubles) -> Iterator[float]:
    """Fill `low_rank`, so that the rest of the data is sparse. The cost may rise on the way."""
    weight, largest = 1 / np.sqrt(max(data.shape)), _shrunk(data, 0)[1].max()
    dual, penalty = data / max(largest, abs(data).max() / weight), 1.25 / largest
    low_rank.fill(0)
    while True:
        shifted = data + dual / penalty
        sparse = shifted - low_rank
        sparse -= np.clip(sparse, -weight / penalty, weight / penalty)
        low_rank[:], values = _shrunk(shifted - sparse, 1 / penalty)
        left = data - low_rank - sparse
        dual += penalty * left
        penalty = min(GROWTH * penalty, MOST_GROWTH * 1.25 / largest)
        yield float(values.sum() + weight * abs(data - low_rank).sum())
        if np.linalg.norm(left) < TOLERANCE * np.linalg.norm(data):
            return
