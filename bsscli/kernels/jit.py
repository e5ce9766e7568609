"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba

from bsscli.kernels.code_cache import CodeCache

# Reordering sums lets them vectorise. NaN and infinity keep their meaning, so faults show.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, cache on disk and release the GIL. Use one set of argument types."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = CodeCache(function)  # as cache=True does with Numba's own
    return cast(Function, compiled)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It must not allocate arrays."""
    # Without reference counting, taking a row of an array is free.
    options = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))
