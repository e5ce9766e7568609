"""Guide a segment's separation by the places and persons that the survey found."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.stft import Stft, stft_near
from bsscli.dsp.wideband import at_full_rate, narrowed, speech_rate
from bsscli.recipes.task import Separated, Task
from bsscli.spatial.activity import find_guide


def _at_speech_rate(task: Task) -> Task:
    rate = speech_rate(task.rate)
    if rate == task.rate:
        return task
    window = stft_near(task.stft.window * rate / task.rate).window
    stft = Stft(window, max(window * task.stft.hop // task.stft.window, 1))
    return replace(task, audio=narrowed(task.audio, task.rate), rate=rate, stft=stft)


def guided[Model](fit: Callable[[Task], Separated[Model]], task: Task) -> Separated[Model | None]:
    """Fit only those who sound in the segment. There is a model only if that is everyone."""
    assert task.cast
    narrow, settings = _at_speech_rate(task), task.settings
    guide = find_guide(narrow.audio, narrow.rate, task.cast)
    silence = np.zeros((task.sources, task.audio.shape[1]), np.float32)
    if guide is None:
        return Separated(lambda _: silence, lambda: None)
    # Linear stems and saved filters must cover the whole band.
    inner = narrow if settings.post_filter and not settings.save_model else task

    @cache
    def guide_stems() -> Floats:
        return widened_stems(guide.stems(), 0) if inner is task else guide.stems()

    def widened_stems(stems: Floats, channel: int) -> Floats:
        return at_full_rate(stems, narrow.audio[channel], task.audio[channel], task.rate)

    present = replace(settings, sources=len(guide.persons))
    separated = fit(replace(inner, settings=present, guide=guide, guide_stems=guide_stems))

    def stems(channel: int) -> Floats:
        found, everyone = separated.stems(channel), silence.copy()
        everyone[guide.persons] = found if inner is task else widened_stems(found, channel)
        return everyone

    return Separated(stems, separated.model if present.sources == task.sources else lambda: None)
