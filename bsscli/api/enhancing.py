"""One talker out of noise and echo, from Python."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bsscli.api.calling import array_recording, array_request, running
from bsscli.base.arrays import Floats
from bsscli.base.errors import SettingsError
from bsscli.base.journal import Journal
from bsscli.inputs.recording import read_example, read_whole
from bsscli.pipelines.enhancement import Enhancement
from bsscli.settings.enhance_settings import EnhanceSettings, enhance_settings


@dataclass(frozen=True)
class Enhanced:
    audio: Floats  # (sample,)
    removed: Floats  # the two sum to the reference channel
    ref_mic: int
    tones_hz: list[int]  # hum and other steady tones that were taken out
    notices: list[str]


def enhance(
    audio: ArrayLike,
    rate: int,
    *,
    noise: ArrayLike | None = None,
    preset: str | None = None,
    **options: Any,
) -> Enhanced:
    """Take noise and echo off the one talker in (channel, sample) or (sample,) audio.

    `noise` is a recording of the noise alone, at the same rate. Options are the long flags, such
    as `strength=0.7` or `dereverb=False`.
    """
    settings = enhance_settings(array_request(EnhanceSettings, options, preset, "join", "removed"))
    recording, journal = array_recording(audio, rate, excerpt=settings), Journal()
    if noise is None:
        sample = read_example(settings.noise, recording.rate) if settings.noise else None
    elif settings.denoise:
        sample = read_whole(array_recording(noise, rate, "noise"))
    else:
        raise SettingsError("noise has no effect with denoise=False.")
    with running(settings.jobs):
        enhancement = Enhancement(recording, settings, journal, sample)
        talker, removed = np.concatenate(list(enhancement.blocks()), axis=2)[:, 0]
    found = enhancement.summary()
    return Enhanced(talker, removed, found["ref_mic"], found["tones_hz"], journal.notices)
