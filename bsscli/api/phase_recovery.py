"""`refine` and `invert` from Python, through the same pipelines and settings as the commands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bsscli.api.calling import array_recording, array_request, running
from bsscli.api.separating import Result
from bsscli.base.arrays import Floats
from bsscli.base.journal import Journal
from bsscli.inputs.magnitudes import Magnitudes
from bsscli.pipelines.inversion import Inversion
from bsscli.pipelines.rephasing import Estimate, Rephasing
from bsscli.settings.phase_settings import (
    InvertSettings,
    RefineSettings,
    idle_phase_options,
    idle_refine_options,
)


def _estimate(values: ArrayLike, name: str, rate: int, length: int) -> Estimate:
    array = np.asarray(values)
    # No spectrogram has as many frames as half the samples.
    if array.ndim < 2 or array.shape[-1] > length / 2:
        return array_recording(array, rate, name)
    return Magnitudes(name, lambda: array)


def refine(
    mix: ArrayLike,
    estimates: Sequence[ArrayLike] | np.ndarray[Any, Any],
    rate: int,
    *,
    array_rate: int | None = None,
    preset: str | None = None,
    **options: Any,
) -> Result:
    """Turn estimates of the sources of a (channel, sample) or (sample,) mix into stems.

    Each estimate is audio as long as the mix, or magnitudes as ([channel,] bin, frame). Options are
    the long flags, with underscores; `array_rate` stands for --rate.
    """
    request = array_request(RefineSettings, options | {"rate": array_rate}, preset)
    settings, journal = RefineSettings(**request.given), Journal()
    recording, length = array_recording(mix, rate, "mix"), np.shape(mix)[-1]
    sources = [
        _estimate(each, f"estimate {n}", rate, length) for n, each in enumerate(estimates, 1)
    ]
    arrays = any(isinstance(source, Magnitudes) for source in sources)
    request.refuse_flags(idle_refine_options(settings.phase, arrays))
    with running(settings.jobs):
        stream = Rephasing(recording, sources, settings, journal)
        stems = np.concatenate(list(stream.blocks()), axis=2)
    stems = stems[:, 0] if np.ndim(mix) == 1 else stems
    residual = stems[-1] if stream.residual else None
    return Result(
        stems[: len(sources)], residual, stream.preset(), journal.costs, journal.notices, None
    )


def invert(
    magnitudes: ArrayLike, rate: int, *, preset: str | None = None, **options: Any
) -> Floats:
    """Audio from magnitudes alone: (sample,) from (bin, frame), or with a channel axis in front.

    Options are the long flags, with underscores.
    """
    request = array_request(InvertSettings, options | {"rate": rate}, preset)
    request.require("rate")
    settings, array = InvertSettings(**request.given), np.asarray(magnitudes)
    request.refuse_flags(idle_phase_options(settings.phase))
    with running(settings.jobs):
        inversion = Inversion(Magnitudes("magnitudes", lambda: array), settings, Journal())
        audio: Floats = np.hstack(list(inversion.blocks()))
    return audio[0] if array.ndim == 2 else audio
