"""The recipe of the methods with a covariance for each source, which need no channel per source."""

from dataclasses import dataclass, field

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.stft import stft_near
from bsscli.recipes.clustering import START_ITERATIONS, cluster, mixture_from
from bsscli.recipes.stages import METHOD, Stage, run_stages
from bsscli.recipes.task import STAGE_TOLERANCE, Recipe, Separated, Stems, Task
from bsscli.recipes.wiener_stage import guided_stems, unguided_stems
from bsscli.recipes.windows import through_windows
from bsscli.spatial.averaging import mean_stems
from bsscli.spatial.demixing import identity_filters, iterate
from bsscli.spatial.full_rank import FullRank
from bsscli.spatial.joint_diagonal import JointDiagonal, as_full_rank, diagonalise
from bsscli.spatial.whitening import analyse

GUIDED_ITERATIONS = 3


@dataclass
class Clusters:
    """With a guide there is a cluster for each place, and a last one for the noise."""

    estimates: list[FullRank] = field(default_factory=list)  # through one or two windows
    stems: Stems | None = None

    def heard(self, count: int, channel: int) -> Floats:
        return mean_stems(self.estimates, np.full(count, channel))


def cacgmm(task: Task, draft: Clusters) -> None:
    """Spatial clustering with a complex angular central Gaussian mixture (Ito et al., 2016)."""
    settings = task.settings
    draft.estimates = [cluster(task, "cacgmm", settings.iterations, settings.tolerance)]


def start(task: Task, draft: Clusters) -> None:
    draft.estimates = [cluster(task, "start", START_ITERATIONS, STAGE_TOLERANCE)]


def fastmnmf(task: Task, draft: Clusters) -> None:
    """Multichannel NMF with jointly diagonalised covariances (Sekiguchi et al., 2019)."""
    first = draft.estimates[0] if draft.estimates else None
    data = first.data if first else analyse(task.audio, task.stft)
    filters, count = identity_filters(data), len(first.variances) if first else task.sources
    model = JointDiagonal(data, count, task.components, task.random)
    if first:
        diagonalise(first, filters, model)
    task.solve(iterate(data, filters, model))
    draft.estimates = [as_full_rank(data, filters, model)]


SOLVERS = {"cacgmm": cacgmm, "fastmnmf": fastmnmf}


def recluster(task: Task, draft: Clusters) -> None:
    """Through two windows, with priors from the stems so far."""
    channels = draft.estimates[0].loudest_channels()
    datas = [draft.estimates[0].data, analyse(task.audio, stft_near(2 * task.stft.window))]
    for number in range(1, task.settings.rounds + 1):
        stems, draft.estimates = mean_stems(draft.estimates, channels), []
        for data in datas:
            mixture = mixture_from(stems, data)
            stage = f"refine-{number}-window-{data.stft.window}"
            task.journal.follow(stage, mixture.iterate(), GUIDED_ITERATIONS)
            draft.estimates.append(FullRank.of_clusters(data, mixture))


def wiener(task: Task, draft: Clusters) -> None:
    if task.guide:
        first, draft.estimates = draft.heard(len(task.guide.active), 0), []
        draft.stems = guided_stems(task, first)
    else:
        draft.stems = unguided_stems(task, draft.heard(task.sources, 0))


STAGES: list[Stage[Clusters]] = [
    Stage(
        "a start by cacgmm",
        start,
        lambda task: task.uses("robust_start") and (task.settings.robust_start or task.guide),
    ),
    Stage(METHOD, lambda task, draft: SOLVERS[task.settings.method](task, draft)),
    Stage(
        "clustering through longer windows",
        recluster,
        lambda task: task.settings.refine and not task.guide,
    ),
    Stage("the Wiener filter", wiener, lambda task: task.settings.refine and task.denoise),
]


def _through_one_window(task: Task) -> Separated[None]:
    draft = run_stages(task, STAGES, Clusters())

    def as_they_are(channel: int) -> Floats:
        if task.guide:
            return task.guide.by_person(draft.heard(len(task.guide.active), channel))
        return draft.heard(task.sources, channel)

    return Separated(draft.stems or as_they_are, lambda: None)


def fit(task: Task) -> Separated[None]:
    return through_windows(_through_one_window, task)


RECIPE = Recipe(fit, adapt=lambda task, _: fit(task), apply=lambda task, _: fit(task))
