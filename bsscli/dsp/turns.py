"""Who sounds when."""

from typing import NamedTuple


class Turn(NamedTuple):
    source: int  # from 0
    start: float  # seconds
    stop: float
