"""`eval` from Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bsscli.api.calling import array_recording
from bsscli.base.errors import BssError
from bsscli.inputs.recording import Recording
from bsscli.pipelines.scoring import Evaluation, score_recordings

Signals = Sequence[ArrayLike] | np.ndarray[Any, Any]


def _recordings(signals: Signals, noun: str) -> list[Recording]:
    if len(signals) and not np.ndim(signals[0]):
        raise BssError(f"expected a list of {noun}s, not one. Put it in brackets.")
    return [array_recording(each, 1, f"{noun} {n}") for n, each in enumerate(signals, 1)]


def evaluate(
    references: Signals, estimates: Signals, mix: ArrayLike | None = None, *, ref_mic: int = 1
) -> Evaluation:
    """SDR, SIR, SAR and SI-SDR for the best pairing; with a mix, the gains over it too.

    Each signal is (sample,) or (channel, sample), of which channel `ref_mic`, from 1, is scored.
    There may be more or fewer estimates than references.
    """
    if ref_mic < 1:
        raise BssError(f"ref_mic counts from 1, so it cannot be {ref_mic}.")
    sets = _recordings(references, "reference"), _recordings(estimates, "estimate")
    return score_recordings(*sets, None if mix is None else array_recording(mix, 1, "mix"), ref_mic)
