"""Float32 logarithm and exponential in plain arithmetic.

A call into the C library would stop a loop from vectorising. These are good to about 2e-7.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from bsscli.base.arrays import Floats
from bsscli.kernels.jit import inline

single = np.float32
ZERO, HALF, ONE = single(0), single(0.5), single(1)
LN2 = single(np.log(2))

_MANTISSA_BITS = 23
_RUN = 224  # so many mantissas cannot multiply to more than float32 holds
_SQRT_HALF_BITS = int(single(np.sqrt(0.5)).view(np.int32))
_LARGEST_EXPONENT = single(100)


def _fit(function: Any, low: float, high: float, degree: int) -> tuple[np.float32, ...]:
    """Coefficients of a near-minimax polynomial, highest power first."""
    nodes = low + (high - low) * (1 + np.cos(np.linspace(0, np.pi, 64))) / 2
    return tuple(single(value) for value in np.polyfit(nodes, function(nodes), degree))


_LOG2 = _fit(lambda x: np.log2(1 + x) / x, np.sqrt(0.5) - 1, np.sqrt(2) - 1, 7)
_EXP2 = _fit(np.exp2, -0.5, 0.5, 5)


def _bitcast(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return intrinsic(lambda _context, _value: (target(source), generate))


_to_bits = _bitcast(types.float32, types.int32)
_from_bits = _bitcast(types.int32, types.float32)


@inline
def _polynomial(coefficients: tuple[np.float32, ...], x: np.float32) -> np.float32:
    value = coefficients[0]
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


@inline
def _split(x: np.float32) -> tuple[np.int32, np.float32]:
    """x = 2^exponent mantissa, with the mantissa within a factor of sqrt(2) of 1"""
    bits = _to_bits(x)
    exponent = np.int32(np.int32(bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS)
    return exponent, _from_bits(np.int32(bits - (exponent << _MANTISSA_BITS)))


@inline
def log2(x: np.float32) -> np.float32:
    """For positive normal numbers."""
    exponent, mantissa = _split(x)
    return single(exponent) + (mantissa - ONE) * _polynomial(_LOG2, mantissa - ONE)


@inline
def exp2(x: np.float32) -> np.float32:
    """Saturates at 2^-100 and 2^100."""
    x = min(max(x, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    whole = np.rint(x)
    bits = _to_bits(_polynomial(_EXP2, x - whole)) + (np.int32(whole) << _MANTISSA_BITS)
    result: np.float32 = _from_bits(np.int32(bits))
    return result


@inline
def sum_log2(row: Floats) -> float:
    """Exponents add exactly and mantissas multiply, so that one logarithm serves a whole run."""
    total = 0.0
    for first in range(0, len(row), _RUN):
        run, exponents, mantissas = row[first : first + _RUN], np.int32(0), ONE
        for t in range(len(run)):
            exponent, mantissa = _split(run[t])
            exponents, mantissas = np.int32(exponents + exponent), mantissas * mantissa
        total += np.float64(exponents) + np.float64(log2(mantissas))
    return total
