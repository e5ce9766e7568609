"""Run a method on one segment, shielded from its level, its offsets and its silences."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bsscli.base.arrays import Floats, Indices
from bsscli.dsp.levels import power_level
from bsscli.recipes.task import Model, Separated, Task

BLOCK_SECONDS, MARGIN_BLOCKS = 0.05, 2
SILENT_POWER = 1e-7  # of the mean. Models would spend themselves on fitting such emptiness.
FEWEST_WINDOWS = 4


def sounding(audio: Floats, rate: int, window: int) -> NDArray[np.bool_] | slice:
    """Which samples of unit-power audio lie near some sound."""
    block, length = max(round(BLOCK_SECONDS * rate), 1), audio.shape[1]
    power = np.add.reduceat(np.einsum("ct,ct->t", audio, audio), np.arange(0, length, block))
    loud = power > SILENT_POWER * block * len(audio)
    near = np.convolve(loud, np.ones(2 * MARGIN_BLOCKS + 1))[MARGIN_BLOCKS:-MARGIN_BLOCKS] > 0
    if near.all() or near.sum() * block < FEWEST_WINDOWS * window:
        return slice(None)
    return np.repeat(near, block)[:length]


def shielded(
    step: Callable[[Task], Separated[Model]],
    task: Task,
    weights_at: Callable[[Indices], Floats] | None,
) -> Separated[Model]:
    """`task` has the audio as it was heard. `weights_at` takes the samples at which frames lie."""
    audio, level = task.audio, power_level(task.audio)
    kept = sounding(audio / level, task.rate, task.stft.window)
    task = replace(task, audio=audio[:, kept] / level)
    if weights_at:
        centres = np.arange(task.stft.frames(task.audio.shape[1])) * task.stft.hop
        task = replace(
            task, weights=weights_at(np.arange(audio.shape[1])[kept].take(centres, mode="clip"))
        )
    separated = step(task)

    @lru_cache(maxsize=2)
    def stems(channel: int) -> Floats:
        whole = np.zeros((task.sources, audio.shape[1]), np.float32)
        whole[:, kept] = separated.stems(channel) * level
        return whole

    return Separated(stems, separated.model)
