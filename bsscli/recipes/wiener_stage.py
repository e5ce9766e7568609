"""The last stage wherever there are turns or noise: a multichannel Wiener filter.

Its window is long, to hold a room's whole response. Stems found through shorter ones tell it
when each source sounds, and the noise is one more source, whose level is steady.
"""

from dataclasses import replace

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.threads import each_in_parallel
from bsscli.dsp.stft import stft_near
from bsscli.recipes.task import Stems, Task
from bsscli.spatial.full_rank import FullRank, smoothed_power
from bsscli.spatial.noise_floor import noise_covariance
from bsscli.spatial.places import MOST_MICROPHONES
from bsscli.spatial.whitening import analyse
lazy from bsscli.spectral.voice_gain import denoise

WINDOW_SECONDS, LONE_WINDOW_SECONDS = 1.024, 0.256  # one source has only noise to be parted from
FEWEST_WINDOWS = 20
STRONG_HZ = 3000
NOISE_MARGIN = 1.4  # the quietest patches understate it


def _wiener_stems(task: Task, first: Floats, groups: list[list[int]]) -> Stems:
    """`first` is each place as heard at the first channel. A stem is the sum of a group of them."""
    seconds = WINDOW_SECONDS if len(groups) > 1 else LONE_WINDOW_SECONDS
    stft = stft_near(min(task.stretch * seconds * task.rate, task.audio.shape[1] / FEWEST_WINDOWS))
    data = analyse(task.audio, stft, MOST_MICROPHONES)
    variances = smoothed_power(np.vstack([first, task.audio[0] - first.sum(axis=0)]), stft)
    model = FullRank.of_variances(data, variances)
    noise = noise_covariance(data.rows, task.rate / stft.window, task.rate / stft.hop)
    model.covariances[:, -1], variances[-1] = NOISE_MARGIN * noise, 1
    strong = round(STRONG_HZ * stft.window / task.rate)
    model = replace(model, steps=task.settings.rounds, strong_bins=strong, uses_up_data=True)
    places = len(first)
    return lambda heard: model.stems(np.full(places, heard), groups)


def unguided_stems(task: Task, first: Floats) -> Stems:
    """With no turns, the channels are spent on the talkers, and a gain must take the noise."""
    stems = _wiener_stems(task, first, [[source] for source in range(task.sources)])
    if not task.noisy:
        return stems
    return lambda channel: np.array(
        each_in_parallel(lambda stem: denoise(stem, task.rate), stems(channel))
    )


def guided_stems(task: Task, first: Floats) -> Stems:
    """Outside their turns, people are silent."""
    guide = task.guide
    assert guide
    stems = _wiener_stems(task, first, guide.groups)
    gates = guide.in_samples(guide.speaking(), task.audio.shape[1])
    return lambda channel: stems(channel) * gates
