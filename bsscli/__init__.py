"""Blind source separation. docs/python.md describes the public functions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bsscli.base.errors import BssError

if TYPE_CHECKING:
    from bsscli.api.debleeding import debleed
    from bsscli.api.enhancing import enhance
    from bsscli.api.evaluating import evaluate
    from bsscli.api.phase_recovery import invert, refine
    from bsscli.api.restoring import declick, inpaint
    from bsscli.api.separating import separate
    from bsscli.api.syncing import sync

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
__version__ = "0.2.0"

_MODULES = {
    "debleed": "debleeding",
    "enhance": "enhancing",
    "evaluate": "evaluating",
    "invert": "phase_recovery",
    "refine": "phase_recovery",
    "declick": "restoring",
    "inpaint": "restoring",
    "separate": "separating",
    "sync": "syncing",
}


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `bss --help` need not wait for NumPy, nor one job for another's.
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"bsscli.api.{_MODULES[name]}"), name)
