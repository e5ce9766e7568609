"""Small Hermitian systems in double precision, one bin at a time."""

import numpy as np

from bsscli.base.arrays import Matrices
from bsscli.kernels.jit import inline


@inline
def squared_modulus(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inline
def cholesky(matrix: Matrices, loading: float) -> None:
    """Replace the lower triangle of `matrix` by the factor L of `matrix + loading I = L L^H`.

    No exact pivot is below `loading`, so holding them there only undoes rounding.
    """
    for i in range(len(matrix)):
        pivot = matrix[i, i].real + loading
        for j in range(i):
            value = matrix[i, j]
            for k in range(j):
                value -= matrix[i, k] * matrix[j, k].conjugate()
            matrix[i, j] = value * (1 / matrix[j, j].real)
            pivot -= squared_modulus(matrix[i, j])
        matrix[i, i] = np.sqrt(max(pivot, loading))


@inline
def solve_lower(factor: Matrices, vector: Matrices) -> None:
    """vector <- L^-1 vector"""
    for i in range(len(vector)):
        value = vector[i]
        for k in range(i):
            value -= factor[i, k] * vector[k]
        vector[i] = value * (1 / factor[i, i].real)


@inline
def invert_lower(factor: Matrices, out: Matrices, column: Matrices) -> None:
    """out <- L^-1. `column` is scratch space."""
    for j in range(len(factor)):
        for i in range(len(factor)):
            column[i] = i == j
        solve_lower(factor, column)
        for i in range(len(factor)):
            out[i, j] = column[i]


@inline
def solve_upper(factor: Matrices, vector: Matrices) -> None:
    """vector <- L^-H vector"""
    for i in range(len(vector) - 1, -1, -1):
        value = vector[i]
        for k in range(i + 1, len(vector)):
            value -= factor[k, i].conjugate() * vector[k]
        vector[i] = value * (1 / factor[i, i].real)
