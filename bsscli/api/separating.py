"""Separation from Python, through the same pipeline and settings as the command line."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError, SettingsError
from bsscli.base.journal import Journal
from bsscli.base.threads import CORES, limited_threads
from bsscli.inputs.recording import ArrayRecording
from bsscli.pipelines import planning
from bsscli.pipelines.separation import Separation
from bsscli.settings.common import MOST_FILE_CHANNELS, Reporting, StemFiles
from bsscli.settings.request import Request
from bsscli.settings.separate_settings import SeparateSettings

_ABOUT_FILES = {field.name for field in (*fields(Reporting), *fields(StemFiles))}
_ABOUT_FILES = _ABOUT_FILES - {"jobs", "ref_mic"} | {"join", "save_model"}


@dataclass(frozen=True)
class Result:
    stems: Floats  # (source, channel, sample), or (source, sample) for one-dimensional audio
    residual: Floats | None
    settings: dict[str, Any]  # as preset.yaml has them
    costs: dict[str, list[float]]  # by stage
    notices: list[str]
    quality: float | None  # the blind estimate, in dB


def separate(audio: ArrayLike, rate: int, *, preset: str | None = None, **options: Any) -> Result:
    """Split (channel, sample) or (sample,) audio. Options are the long flags, with underscores."""
    request = Request.parse(SeparateSettings, options, preset)
    if misplaced := sorted(_ABOUT_FILES & request.flags.keys()):
        raise SettingsError(f"{misplaced[0]} is an option of the command line only.")
    planning.check(request)
    samples = np.atleast_2d(np.asarray(audio, np.float32))
    if samples.ndim > 2 or len(samples) > MOST_FILE_CHANNELS or not samples.size:
        raise BssError(f"audio must be (channel, sample), not {samples.shape}. Transpose it?")
    if not rate >= 1:
        raise BssError(f"the rate must be a positive number of Hz, not {rate}.")
    settings, journal = SeparateSettings(**request.given), Journal()
    with limited_threads(settings.jobs or CORES), threadpool_limits(1):
        separation = Separation(ArrayRecording(samples, int(rate), settings), request, journal)
        stems = np.concatenate(list(separation.blocks()), axis=2)
    stems = stems[:, 0] if np.ndim(audio) == 1 else stems
    residual = stems[-1] if separation.residual else None
    record = separation.preset(), journal.costs, journal.notices, separation.quality.estimate
    return Result(stems[separation.order()], residual, *record)
