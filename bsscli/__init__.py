"""Blind source separation. docs/python.md describes the public functions."""

from bsscli.base.errors import BssError
lazy from bsscli.api.debleeding import debleed
lazy from bsscli.api.enhancing import enhance
lazy from bsscli.api.evaluating import evaluate
lazy from bsscli.api.phase_recovery import invert, refine
lazy from bsscli.api.restoring import declick, inpaint
lazy from bsscli.api.separating import separate
lazy from bsscli.api.syncing import sync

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
