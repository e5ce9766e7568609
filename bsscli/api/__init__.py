"""The commands as functions on arrays. docs/python.md describes them."""

from bsscli.api.separating import separate

__all__ = ["separate"]
