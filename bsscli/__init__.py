"""Blind source separation. docs/python.md describes the public functions."""

from typing import TYPE_CHECKING, Any

from bsscli.base.errors import BssError

if TYPE_CHECKING:
    from bsscli.api import (
        debleed,
        declick,
        enhance,
        evaluate,
        inpaint,
        invert,
        refine,
        separate,
        sync,
    )

__all__ = [
    "BssError",
    "debleed",
    "declick",
    "enhance",
    "evaluate",
    "inpaint",
    "invert",
    "refine",
    "separate",
    "sync",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `bss --help` need not wait for NumPy and Numba.
    if name not in __all__:
        raise AttributeError(name)
    from bsscli import api

    return getattr(api, name)
