"""What the one-channel methods learn of their sources, and keep."""

from typing import NamedTuple

from bsscli.base.arrays import Doubles, Flags, Floats


class Timbres(NamedTuple):
    dictionaries: Floats  # (source, entry, frame, bin)
    melodic: Flags  # whether each source plays one note at a time
    characters: Doubles  # (source, feature): register, and the levels of the first partials


class Knowledge(NamedTuple):
    """Sources are known by their timbres, or else only by the cue that tells them apart."""

    grouping: str
    timbres: Timbres | None = None
