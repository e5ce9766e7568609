"""A Hermitian matrix for each frame, packed so that loops over frames vectorise.

Of an M by M matrix, row i M + j holds the real part of entry (i, j) if i >= j, and the imaginary
part of entry (j, i) otherwise. The trace of a product of two is then a weighted dot product.
"""

import numpy as np

from bsscli.base.arrays import Floats, Matrices
from bsscli.kernels.elementary import ONE, ZERO
from bsscli.kernels.jit import inline
from bsscli.kernels.rows import add_scaled, dot

RUN = 64  # frames worked on at once, so that their matrices stay in the processor's cache


@inline
def pack(matrix: Matrices, off_diagonal: float, out: Floats) -> None:
    """From the lower triangle. With `off_diagonal` = 2, dot products with it are traces."""
    size = len(matrix)
    for i in range(size):
        out[i * size + i] = matrix[i, i].real
        for j in range(i):
            out[i * size + j] = off_diagonal * matrix[i, j].real
            out[j * size + i] = off_diagonal * matrix[i, j].imag


@inline
def unpack(packed: Floats, out: Matrices) -> None:
    size = len(out)
    for i in range(size):
        out[i, i] = packed[i * size + i]
        for j in range(i):
            out[i, j] = complex(packed[i * size + j], packed[j * size + i])
            out[j, i] = out[i, j].conjugate()


@inline
def take_run(row: Floats, first: int, out: Floats, fill: np.float32) -> None:
    """The frames from `first`, and `fill` beyond the last."""
    part = row[first : first + len(out)]
    for t in range(len(part)):
        out[t] = part[t]
    for t in range(len(part), len(out)):
        out[t] = fill


@inline
def put_run(values: Floats, first: int, row: Floats) -> None:
    part = row[first : first + len(values)]
    for t in range(len(part)):
        part[t] = values[t]


@inline
def take_vectors(channels: Floats, first: int, out: Floats) -> None:
    for i in range(len(channels)):
        for part in range(2):
            take_run(channels[i, part], first, out[i, part], ZERO)


@inline
def outer_products(x: Floats, out: Floats) -> None:
    """x x^H of (channel, part, frame) vectors."""
    size, _, frames = x.shape
    for i in range(size):
        for t in range(frames):
            out[i * size + i, t] = x[i, 0, t] * x[i, 0, t] + x[i, 1, t] * x[i, 1, t]
        for j in range(i):
            for t in range(frames):
                out[i * size + j, t] = x[i, 0, t] * x[j, 0, t] + x[i, 1, t] * x[j, 1, t]
            for t in range(frames):
                out[j * size + i, t] = x[i, 1, t] * x[j, 0, t] - x[i, 0, t] * x[j, 1, t]


@inline
def combine(gains: Floats, rows: Floats, out: Floats) -> None:
    """out <- gains @ rows, four rows to a pass."""
    out.fill(ZERO)
    whole = len(gains) // 4 * 4
    for k in range(0, whole, 4):
        a, b, c, d = gains[k], gains[k + 1], gains[k + 2], gains[k + 3]
        for t in range(len(out)):
            out[t] += a * rows[k, t] + b * rows[k + 1, t] + c * rows[k + 2, t] + d * rows[k + 3, t]
    for k in range(whole, len(gains)):
        add_scaled(gains[k], rows[k], out)


@inline
def add_moments(weights: Floats, rows: Floats, out: Floats) -> None:
    """out += rows @ weights, four rows to a pass."""
    whole = len(rows) // 4 * 4
    for k in range(0, whole, 4):
        a = b = c = d = ZERO
        for t in range(len(weights)):
            a += weights[t] * rows[k, t]
            b += weights[t] * rows[k + 1, t]
            c += weights[t] * rows[k + 2, t]
            d += weights[t] * rows[k + 3, t]
        out[k] += a
        out[k + 1] += b
        out[k + 2] += c
        out[k + 3] += d
    for k in range(whole, len(rows)):
        out[k] += dot(weights, rows[k])


@inline
def _take_product(
    real: Floats, imag: Floats, a: Floats, b: Floats, c: Floats, d: Floats, sign: np.float32
) -> None:
    """real + i imag -= (a + i b) (c + sign i d)"""
    for t in range(len(real)):
        real[t] -= a[t] * c[t] - sign * b[t] * d[t]
    for t in range(len(real)):
        imag[t] -= b[t] * c[t] + sign * a[t] * d[t]


@inline
def _scale(real: Floats, imag: Floats, gains: Floats) -> None:
    for t in range(len(gains)):
        real[t] *= gains[t]
    for t in range(len(gains)):
        imag[t] *= gains[t]


@inline
def factorise_run(m: Floats, size: int, loading: Floats) -> None:
    """Replace m + loading I by its Cholesky factor L, with reciprocals on the diagonal."""
    for i in range(size):
        pivot = m[i * size + i]
        for j in range(i):
            real, imag = m[i * size + j], m[j * size + i]
            for k in range(j):
                left = m[i * size + k], m[k * size + i]
                _take_product(real, imag, *left, m[j * size + k], m[k * size + j], -ONE)
            _scale(real, imag, m[j * size + j])
            for t in range(len(pivot)):
                pivot[t] -= real[t] * real[t] + imag[t] * imag[t]
        for t in range(len(pivot)):
            pivot[t] = ONE / np.sqrt(max(pivot[t], ZERO) + loading[t])


@inline
def solve_run(m: Floats, x: Floats) -> None:
    """x <- (L L^H)^-1 x"""
    size = len(x)
    for i in range(size):
        for k in range(i):
            _take_product(x[i, 0], x[i, 1], x[k, 0], x[k, 1], m[i * size + k], m[k * size + i], ONE)
        _scale(x[i, 0], x[i, 1], m[i * size + i])
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            entry = m[k * size + i], m[i * size + k]
            _take_product(x[i, 0], x[i, 1], x[k, 0], x[k, 1], *entry, -ONE)
        _scale(x[i, 0], x[i, 1], m[i * size + i])


@inline
def invert_run(m: Floats, column: Floats, out: Floats) -> None:
    """out <- (L L^H)^-1. `column` is (channel, part, frame) scratch space."""
    size = len(column)
    for j in range(size):
        # The lower part of column j depends only on the factor's trailing block.
        column[j:].fill(ZERO)
        column[j, 0].fill(ONE)
        for i in range(j, size):
            for k in range(j, i):
                entry = m[i * size + k], m[k * size + i]
                _take_product(column[i, 0], column[i, 1], column[k, 0], column[k, 1], *entry, ONE)
            _scale(column[i, 0], column[i, 1], m[i * size + i])
        for i in range(size - 1, j - 1, -1):
            for k in range(i + 1, size):
                entry = m[k * size + i], m[i * size + k]
                _take_product(column[i, 0], column[i, 1], column[k, 0], column[k, 1], *entry, -ONE)
            _scale(column[i, 0], column[i, 1], m[i * size + i])
            put_run(column[i, 1], 0, out[j * size + i])
            put_run(column[i, 0], 0, out[i * size + j])
