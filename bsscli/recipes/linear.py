"""Separation by linear filters: the stages around the loop, for any source model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import numpy as np

from bsscli.base.arrays import Floats, Indices
from bsscli.dsp.stft import stft_near
from bsscli.kernels.assignment import best_columns
from bsscli.recipes.refinement import ModelMaker, adapt, long_windows, refine
from bsscli.recipes.source_models import SOURCE_MODELS
from bsscli.recipes.task import Recipe, Separated, Stems, Task
from bsscli.spatial.alignment import align_filters
from bsscli.spatial.demixer import Demixer, FilterBank, RoomFilters
from bsscli.spatial.demixing import Filters, SourceModel, identity_filters, iterate, output_power
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.post_filter import post_filter
from bsscli.spatial.stationary import Stationary, band_edges
from bsscli.spatial.whitening import Whitened, analyse

START_BANDS = {4000: 15, 1000: 10}  # width in Hz: iterations
SETTLING_FITS = 5
POLISH_ITERATIONS = 10
OTHER_WINDOWS = 1.25, 0.8, 1.125, 0.9  # of later starts, against the main one


def robust_start(task: Task, data: Whitened, filters: Filters) -> None:
    """Wide Gaussian bands tie their bins together, so that few of them end up swapped."""
    for width, iterations in START_BANDS.items():
        edges = band_edges(data.bins, max(round(task.rate / 2 / width), 2))
        costs = iterate(data, filters, LowRank(edges, task.sources, data.frames, task.random))
        task.journal.follow(f"start-{width}Hz", costs, iterations, task.least_drop())


def polish(task: Task, data: Whitened, filters: Filters) -> None:
    """Let each bin find its own best filters, with the sources matched before and after."""
    align_filters(data, filters, task.rate)
    model = Stationary(band_edges(data.bins, None), task.sources, data.frames)
    task.journal.follow(
        "align", iterate(data, filters, model), POLISH_ITERATIONS, task.least_drop()
    )
    align_filters(data, filters, task.rate)


def solve(task: Task, data: Whitened, filters: Filters, model: SourceModel) -> None:
    settings = task.settings
    costs, least_drop = iterate(data, filters, model), task.least_drop(settings.tolerance)
    task.journal.follow(settings.method, costs, settings.iterations, least_drop)


def fit_filters(task: Task, make_model: ModelMaker, solver: Callable[..., None]) -> Demixer:
    data = analyse(task.audio, task.stft, task.sources)
    filters, model = identity_filters(data), make_model(data)
    if task.settings.robust_start:
        robust_start(task, data, filters)
        power = output_power(data, filters)
        for _ in range(SETTLING_FITS):  # a model still at random would undo the start
            model.fit(power.copy())
    solver(task, data, filters, model)
    if task.settings.align:
        polish(task, data, filters)
    elif (
        task.settings.method == "fdica"
    ):  # its bins come out in any order, and it always sorts them
        align_filters(data, filters, task.rate)
    return Demixer(data, filters)


def first_stems(
    task: Task, make_model: ModelMaker, solver: Callable[..., None]
) -> tuple[Indices, Floats]:
    """The mean over starts through different windows, which rarely swap the same band.

    Source n is as heard at its loudest channel, and those come first.
    """
    channels, total = fit_filters(task, make_model, solver).clearest()
    starts = task.settings.starts
    for factor in islice(cycle(OTHER_WINDOWS), starts - 1):
        demixer = fit_filters(
            replace(task, stft=stft_near(factor * task.stft.window)), make_model, solver
        )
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
    return channels, total / np.float32(starts)


def render(task: Task, demixers: list[Demixer]) -> Stems:
    # The last signal, be it a source or the background, is what the others leave.
    filtered = min(task.sources, len(task.audio) - 1)

    def stems(channel: int) -> Floats:
        estimates = [demixer.stems(np.full(filtered, channel)) for demixer in demixers]
        whole = task.audio[channel]
        if task.settings.post_filter:
            most = post_filter(estimates, whole, stft_near(task.stft.window / 4))
        else:
            most = (estimates[0] + estimates[-1]) * np.float32(0.5)
        return most if filtered == task.sources else np.vstack([most, whole - most.sum(axis=0)])

    return stems


def solve_from_gaussian(task: Task, data: Whitened, filters: Filters, model: LowRank) -> None:
    law, model.law = model.law, model.law._replace(beta=np.float32(1))
    task.journal.follow("warm-start", iterate(data, filters, model), task.settings.warm_start)
    model.law = law
    solve(task, data, filters, model)


def _separated(task: Task, demixers: list[Demixer]) -> Separated[FilterBank]:
    return Separated(render(task, demixers), lambda: list(map(RoomFilters.of, demixers)))


def fit(task: Task) -> Separated[FilterBank]:
    make_model = partial(SOURCE_MODELS[task.settings.method], task)
    solver = solve_from_gaussian if task.settings.method == "ilrma" else solve
    if not task.settings.refine:
        return _separated(task, [fit_filters(task, make_model, solver)])
    return _separated(task, refine(task, *first_stems(task, make_model, solver), make_model))


def carry_on(task: Task, bank: FilterBank) -> Separated[FilterBank]:
    if not task.settings.refine or [filters.stft for filters in bank] != long_windows(task):
        return fit(task)
    demixers = [filters.on(task.audio, task.sources) for filters in bank]
    make_model = partial(SOURCE_MODELS[task.settings.method], task)
    return _separated(task, adapt(task, demixers, make_model))


def apply(task: Task, bank: FilterBank) -> Separated[FilterBank]:
    return _separated(task, [filters.on(task.audio) for filters in bank])


RECIPE = Recipe(fit, carry_on, apply)
