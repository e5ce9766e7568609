"""First filters through one window: a start, the named linear method, and alignment."""

from typing import NamedTuple

import numpy as np

from bsscli.recipes.refinement import EARLY_LEAK, FIRST_FITS, guided_update, variances_of
from bsscli.recipes.source_models import source_model
from bsscli.recipes.stages import METHOD, Stage, run_stages
from bsscli.recipes.task import Task
from bsscli.spatial.alignment import align_filters, match_filters
from bsscli.spatial.demixer import Demixer
from bsscli.spatial.demixing import Filters, SourceModel, identity_filters, iterate, output_power
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.stationary import Stationary, band_edges
from bsscli.spatial.whitening import Whitened, analyse

START_BANDS = {4000: 15, 1000: 10}  # width in Hz: iterations
SETTLING_FITS = 5
POLISH_ITERATIONS = 10


class Fitting(NamedTuple):
    """The filters and the model are updated in place."""

    data: Whitened
    filters: Filters
    model: SourceModel


def robust_start(task: Task, draft: Fitting) -> None:
    """Wide Gaussian bands tie their bins together, so that few of them end up swapped."""
    data, filters, model = draft
    for width, iterations in START_BANDS.items():
        edges = band_edges(data.bins, max(round(task.rate / 2 / width), 2))
        costs = iterate(data, filters, LowRank(edges, task.sources, data.frames, task.random))
        task.journal.follow(f"start-{width}Hz", costs, iterations, task.least_drop())
    power = output_power(data, filters)
    for _ in range(SETTLING_FITS):  # a model still at random would undo the start
        model.fit(power.copy())


def guided_start(task: Task, draft: Fitting) -> None:
    assert task.guide
    variances = variances_of(task.guide.by_person(task.guide_stems()), task.stft, EARLY_LEAK)
    costs = guided_update(Demixer(draft.data, draft.filters), draft.model, variances, FIRST_FITS)
    task.journal.follow("start-guided", costs, len(costs))


def solve(task: Task, draft: Fitting) -> None:
    model = draft.model
    if task.settings.warm_start and isinstance(model, LowRank):
        law, model.law = model.law, model.law._replace(beta=np.float32(1))
        task.journal.follow("warm-start", iterate(*draft), task.settings.warm_start)
        model.law = law
    task.solve(iterate(*draft))
    if task.settings.method == "fdica" and not task.settings.align:
        align_filters(draft.data, draft.filters, task.rate)  # no FDICA is published without


def polish(task: Task, draft: Fitting) -> None:
    """Let each bin find its own best filters, with the sources matched before and after."""
    data, filters, _ = draft
    align_filters(data, filters, task.rate)
    costs = iterate(
        data, filters, Stationary(band_edges(data.bins, None), task.sources, data.frames)
    )
    task.journal.follow("align", costs, POLISH_ITERATIONS, task.least_drop())
    align_filters(data, filters, task.rate)


def follow_guide(task: Task, draft: Fitting) -> None:
    """In each bin, put the outputs in the order of the guide's persons."""
    assert task.guide
    match_filters(draft.data, draft.filters, task.guide.by_person(task.guide_stems()))


STAGES: list[Stage[Fitting]] = [
    Stage(
        "a robust start", robust_start, lambda task: task.settings.robust_start and not task.guide
    ),
    Stage(
        "a start from the turns",
        guided_start,
        lambda task: task.settings.robust_start and task.guide,
    ),
    Stage(METHOD, solve),
    Stage("align", polish, lambda task: task.settings.align),
    Stage("matching to the turns", follow_guide, lambda task: task.guide),
]


def first_filters(task: Task) -> Demixer:
    data = analyse(task.audio, task.stft, task.sources)
    draft = run_stages(
        task, STAGES, Fitting(data, identity_filters(data), source_model(task, data))
    )
    return Demixer(draft.data, draft.filters)
