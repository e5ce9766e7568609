"""Estimate the filters again through longer windows, guided by the stems so far.

A long window holds more of a room's response, but has too few frames to find the sources on its
own. Stems masked through a different window tell it when each source is active.
"""

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.base.threads import in_parallel
from bsscli.dsp.stft import Stft, stft_near
from bsscli.kernels.masks import blend_weights, guide_variances, mask_by_share
from bsscli.recipes.source_models import source_model
from bsscli.recipes.task import Task
from bsscli.spatial.alignment import align_filters
from bsscli.spatial.averaging import mean_stems
from bsscli.spatial.demixer import Demixer
from bsscli.spatial.demixing import (
    SourceModel,
    identity_filters,
    update_filters,
)
from bsscli.spatial.whitening import analyse

SPILL, FLOOR = np.float32(0.25), np.float32(3e-4)
EARLY_LEAK, LAST_LEAK = 0.03, 0.005
MODEL_SHARE = np.float32(0.25)  # of the log weights; the guide's own power makes the rest
SPARE_OUTPUTS = 4
FIRST_FITS = 6
LATER_FITS = 2
SWEEPS = 4


def long_windows(task: Task) -> list[Stft]:
    """Two and four times the main window, unless that leaves too few frames for the sources."""
    longest = np.clip(
        task.audio.shape[1] / (3 + task.sources), task.stft.window, 4 * task.stft.window
    )
    return [stft_near(longest / 2), stft_near(longest)]


def masked(stems: Floats, stft: Stft) -> Floats:
    spectrogram = stft.forward(stems)
    in_parallel(mask_by_share, stft.bins, spectrogram.size, spectrogram)
    return stft.inverse(spectrogram, stems.shape[1])


def variances_of(guide: Floats, stft: Stft, leak: float) -> Floats:
    spectrogram = stft.forward(guide)
    variances = np.empty(spectrogram.shape, np.float32)
    arguments = spectrogram, SPILL, np.float32(leak), FLOOR, variances
    in_parallel(guide_variances, stft.bins, variances.size, *arguments)
    return variances


def guided_update(
    demixer: Demixer, model: SourceModel, variances: Floats, fits: int
) -> list[float]:
    """Fit the model to the guide, then the filters to both. Returns each sweep's cost."""
    bins = demixer.data.bins
    for _ in range(fits):
        weights, _ = model.fit(variances.copy())
    in_parallel(
        blend_weights, bins, variances.size, variances, weights, model.band_of_bin, MODEL_SHARE
    )
    if spare := demixer.data.channels - len(variances):  # those outputs take a steady background
        variances = np.pad(variances, ((0, spare), (0, 0), (0, 0)), constant_values=1)
    return list(update_filters(*demixer, variances, np.arange(bins), SWEEPS, variances))


def run_round(
    task: Task,
    number: int,
    stems: Floats,
    demixers: list[Demixer],
    models: list[SourceModel],
    fits: int,
) -> None:
    # Masks through the main window move whole partials; a short one sharpens onsets.
    last = number == task.settings.rounds
    guide = masked(stems, stft_near(task.stft.window / (4 if last else 1)))
    for demixer, model in zip(demixers, models, strict=True):
        stft = demixer.data.stft
        leak = LAST_LEAK if last else EARLY_LEAK
        costs = guided_update(demixer, model, variances_of(guide, stft, leak), fits)
        task.journal.follow(f"refine-{number}-window-{stft.window}", costs, SWEEPS)
        if task.settings.align and demixer.data.channels == task.sources:
            align_filters(*demixer, task.rate, locally=True)


def through_long_windows(task: Task, channels: Indices, stems: Floats) -> list[Demixer]:
    """From first stems, source n as heard at channels[n]."""
    # Turns show plainly what spare microphones hear; in a short clip their filters would overfit.
    # The Wiener filter uses them all in any case.
    spare = SPARE_OUTPUTS if task.guide and not task.settings.post_filter else 0
    datas = [analyse(task.audio, stft, task.sources + spare) for stft in long_windows(task)]
    demixers = [Demixer(data, identity_filters(data)) for data in datas]
    models = [source_model(task, data) for data in datas]
    run_round(task, 1, stems, demixers, models, FIRST_FITS)
    for number in range(2, task.settings.rounds + 1):
        run_round(task, number, mean_stems(demixers, channels), demixers, models, LATER_FITS)
    return demixers


def once_more(task: Task, demixers: list[Demixer]) -> list[Demixer]:
    """The last round alone, for filters that suited the segment before."""
    stems = mean_stems(demixers, demixers[0].loudest_channels())
    models = [source_model(task, demixer.data) for demixer in demixers]
    run_round(task, task.settings.rounds, stems, demixers, models, FIRST_FITS)
    return demixers
