"""The recipe of the linear methods: the stages around the demixing loop, for any source model."""

from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.dsp.stft import stft_near
from bsscli.kernels.assignment import best_columns
from bsscli.recipes import refinement
from bsscli.recipes.demixing_stages import first_filters
from bsscli.recipes.stages import Stage, run_stages
from bsscli.recipes.task import Recipe, Separated, Stems, Task
from bsscli.recipes.wiener_stage import guided_stems, unguided_stems
from bsscli.recipes.windows import stretched_tasks, through_windows
from bsscli.spatial.demixer import Demixer, FilterBank, RoomFilters
from bsscli.spatial.post_filter import post_filter

OTHER_WINDOWS = 1.25, 0.8, 1.125, 0.9  # of later starts, against the main one


@dataclass
class Demixing:
    demixers: list[Demixer]  # through one or two windows, whose stems are averaged
    first: tuple[Indices, Floats] | None = None  # stems, with the channel at which each is heard
    stems: Stems | None = None


def more_starts(task: Task, draft: Demixing) -> None:
    """The mean over starts through different windows, which rarely swap the same band."""
    channels, total = draft.demixers[0].clearest()
    starts = task.settings.starts
    for factor in islice(cycle(OTHER_WINDOWS), starts - 1):
        demixer = first_filters(replace(task, stft=stft_near(factor * task.stft.window)))
        heard = {
            channel: demixer.stems(np.full(task.sources, channel))
            for channel in set(channels.tolist())
        }
        likeness = [
            heard[channel] @ stem / (stem @ stem + 1e-20)
            for channel, stem in zip(channels, total, strict=True)
        ]
        order = best_columns(np.array(likeness, np.float64))
        total += [heard[channel][output] for channel, output in zip(channels, order, strict=True)]
    draft.first = channels, total / np.float32(starts)


def longer_windows(task: Task, draft: Demixing) -> None:
    channels, stems = draft.first or draft.demixers[0].clearest()
    draft.demixers = []
    draft.demixers = refinement.through_long_windows(task, channels, stems)


def linear_stems(task: Task, demixers: list[Demixer], masked: bool) -> Stems:
    # The last signal, be it a source or the background, is what the others leave.
    filtered = min(task.sources, len(task.audio) - 1)

    def stems(channel: int) -> Floats:
        estimates = [demixer.stems(np.full(filtered, channel)) for demixer in demixers]
        whole = task.audio[channel]
        if masked:
            most = post_filter(estimates, whole, stft_near(task.stft.window / 4))
        else:
            most = (estimates[0] + estimates[-1]) * np.float32(0.5)
        return most if filtered == task.sources else np.vstack([most, whole - most.sum(axis=0)])

    return stems


def mask(task: Task, draft: Demixing) -> None:
    draft.stems = linear_stems(task, draft.demixers, masked=True)


def wiener(task: Task, draft: Demixing) -> None:
    """Where everyone talks on at once in a quiet room, the linear filters cannot be bettered."""
    linear, guide = draft.stems, task.guide
    assert linear
    if not guide:
        draft.stems = unguided_stems(task, linear(0))
        return
    first = (task.guide_stems() + guide.by_place(linear(0))) * np.float32(0.5)
    draft.stems = filtered = guided_stems(task, first)
    if not task.noisy and (crowded := guide.crowded()).any():
        share = guide.in_samples(crowded[None], task.audio.shape[1])
        draft.stems = lambda channel: share * linear(channel) + (1 - share) * filtered(channel)


REFINING: list[Stage[Demixing]] = [
    Stage(
        "more starts",
        more_starts,
        lambda task: task.settings.refine and task.settings.starts > 1 and not task.guide,
    ),
    Stage("refine", longer_windows, lambda task: task.settings.refine),
]
FINISHING: list[Stage[Demixing]] = [
    Stage("the post-filter", mask, lambda task: task.settings.post_filter),
    Stage("the Wiener filter", wiener, lambda task: task.settings.post_filter and task.denoise),
]


def _finished(task: Task, draft: Demixing) -> Separated[FilterBank]:
    run_stages(task, FINISHING, draft)
    return Separated(
        draft.stems or linear_stems(task, draft.demixers, masked=False),
        lambda: [RoomFilters.of(demixer, task.sources) for demixer in draft.demixers],
    )


def _through_one_window(task: Task) -> Separated[FilterBank]:
    return _finished(task, run_stages(task, REFINING, Demixing([first_filters(task)])))


def fit(task: Task) -> Separated[FilterBank]:
    return through_windows(_through_one_window, task)


def adapt(task: Task, bank: FilterBank) -> Separated[FilterBank]:
    """Through the windows that did best before, if this segment would have those too."""
    windows = [filters.stft for filters in bank]
    for stretched in stretched_tasks(task) if task.settings.refine else ():
        if refinement.long_windows(stretched) == windows:
            demixers = [filters.on(task.audio, task.sources) for filters in bank]
            return _finished(stretched, Demixing(refinement.once_more(stretched, demixers)))
    return fit(task)


def apply(task: Task, bank: FilterBank) -> Separated[FilterBank]:
    return _finished(task, Demixing([filters.on(task.audio) for filters in bank]))


RECIPE = Recipe(fit, adapt, apply)
