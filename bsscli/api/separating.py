"""Separation from Python, through the same pipeline and settings as the command line."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bsscli.api.calling import array_recording, array_request, running
from bsscli.base.arrays import Floats
from bsscli.base.journal import Journal
from bsscli.dsp.turns import Turn
from bsscli.pipelines.separation import Separation
from bsscli.settings.method_options import check_request
from bsscli.settings.separate_settings import SeparateSettings


@dataclass(frozen=True)
class Result:
    stems: Floats  # (source, channel, sample), or (source, sample) for one-dimensional audio
    residual: Floats | None
    settings: dict[str, Any]  # as preset.yaml has them
    costs: dict[str, list[float]]  # by stage
    notices: list[str]
    quality: float | None  # the blind estimate, in dB
    turns: list[Turn] | None = None  # with turns=True


def separate(audio: ArrayLike, rate: int, *, preset: str | None = None, **options: Any) -> Result:
    """Split (channel, sample) or (sample,) audio. Options are the long flags, with underscores."""
    request = array_request(SeparateSettings, options, preset, "join", "save_model")
    check_request(request)
    settings, journal = SeparateSettings(**request.given), Journal()
    with running(settings.jobs):
        separation = Separation(array_recording(audio, rate, excerpt=settings), request, journal)
        stems = np.concatenate(list(separation.blocks()), axis=2)
    stems = stems[:, 0] if np.ndim(audio) == 1 else stems
    residual = stems[-1] if separation.residual else None
    record = separation.preset(), journal.costs, journal.notices, separation.appraisal.estimate
    return Result(stems[separation.order()], residual, *record, separation.turns)
