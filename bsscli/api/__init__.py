"""The commands as functions on arrays. docs/python.md describes them."""

from bsscli.api.debleeding import debleed
from bsscli.api.enhancing import enhance
from bsscli.api.evaluating import evaluate
from bsscli.api.phase_recovery import invert, refine
from bsscli.api.restoring import declick, inpaint
from bsscli.api.separating import separate
from bsscli.api.syncing import sync

__all__ = [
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
