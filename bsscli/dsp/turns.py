"""Who sounds when, from the levels of the stems."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.dsp.smoothing import running_mean, runs, widened

# Of a stem's usual level while it sounds. A turn must reach the first, and lasts above the second.
SURE, FAINTEST = 10 ** (-17 / 10), 10 ** (-24 / 10)
LEAST_SHARE = 0.03  # of all stems at that moment; anything less may have leaked from them
LONGEST_PAUSE, MARGIN = 1.0, 0.15  # seconds


class Turn(NamedTuple):
    source: int  # from 0
    start: float  # seconds
    stop: float


def find_turns(levels: Floats, times: Doubles, duration: float) -> list[Turn]:
    """`levels` (stem, frame) are powers, at about evenly spaced `times`. Turns come in order."""
    step = duration / len(times)
    levels = running_mean(levels / (levels.max() or 1), 1)
    usual = (levels**2).sum(axis=1, keepdims=True) / (levels.sum(axis=1, keepdims=True) + 1e-30)
    usual = np.maximum(usual, FAINTEST * usual.max())
    own = levels > LEAST_SHARE * levels.sum(axis=0)
    reach, sure = round(LONGEST_PAUSE / step / 2), own & (levels > SURE * usual)
    sounding = np.pad(own & (levels > FAINTEST * usual), ((0, 0), (reach, reach)))
    bridged = ~widened(~widened(sounding, reach, reach), reach, reach)[:, reach:][:, : len(times)]
    turns = [
        Turn(source, max(times[start] - MARGIN, 0.0), min(times[stop - 1] + MARGIN, duration))
        for source, flags in enumerate(bridged)
        for start, stop in runs(flags)
        if sure[source, start:stop].any()
    ]
    return sorted(turns, key=lambda turn: turn.start)
