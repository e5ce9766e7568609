"""What the Python functions share: their checks of arrays and options, and their threads."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from bsscli.base.errors import BssError, SettingsError
from bsscli.base.threads import CORES, limited_threads
from bsscli.inputs.recording import ArrayRecording
from bsscli.settings.common import MOST_FILE_CHANNELS, Excerpt, Reporting, StemFiles
from bsscli.settings.request import Request

_ABOUT_FILES = {field.name for field in (*fields(Reporting), *fields(StemFiles))}
_ABOUT_FILES -= {"jobs", "ref_mic"}


def array_request(
    settings: type, options: dict[str, Any], preset: str | None, *refused: str
) -> Request:
    """Options about files are refused, as are those named."""
    request = Request.parse(settings, options, preset)
    if misplaced := sorted({*_ABOUT_FILES, *refused} & request.flags.keys()):
        raise SettingsError(f"{misplaced[0]} is an option of the command line only.")
    return request


def array_recording(
    audio: ArrayLike, rate: int, name: str = "audio", excerpt: Excerpt | None = None
) -> ArrayRecording:
    if np.iscomplexobj(audio):
        raise BssError(f"{name} must be real samples, not complex numbers.")
    samples = np.atleast_2d(np.asarray(audio, np.float32))
    if samples.ndim > 2 or len(samples) > MOST_FILE_CHANNELS or not samples.size:
        raise BssError(f"{name} must be (channel, sample), not {samples.shape}. Transpose it?")
    if not rate >= 1:
        raise BssError(f"the rate must be a positive number of Hz, not {rate}.")
    recording = ArrayRecording(samples, int(rate), excerpt or Excerpt())
    recording.name = name
    return recording


def track_recordings(
    tracks: Sequence[ArrayLike], rate: int | Sequence[int], fewest: int = 1
) -> list[ArrayRecording]:
    """`rate` is one for all or one for each."""
    rates = np.ravel(rate).tolist() * (1 if np.ndim(rate) else len(tracks))
    if len(tracks) < fewest or len(rates) != len(tracks):
        wanted = "two or more tracks" if fewest > 1 else "tracks"
        raise BssError(
            f"expected {wanted} and a rate for each, not {len(tracks)} and {len(rates)}."
        )
    names = (f"track {n + 1}" for n in range(len(tracks)))
    return [array_recording(*each) for each in zip(tracks, rates, names, strict=True)]


@contextmanager
def running(jobs: int | None) -> Iterator[None]:
    """Our own threads share out the work; those of BLAS would make sums depend on their number."""
    import_module("scipy.linalg")  # kernels use its BLAS, which can be limited only once loaded
    with limited_threads(jobs or CORES), threadpool_limits(1):
        yield
