"""(F, beta, d)-ILRMA of Ikeshita and Kawaguchi (2018)."""

import numpy as np

from bsscli.recipes.linear import demix, solve
from bsscli.recipes.task import Separated, Task
from bsscli.spatial.demixing import Filters, iterate
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.stationary import band_edges
from bsscli.spatial.whitening import Whitened


def solve_from_gaussian(task: Task, data: Whitened, filters: Filters, model: LowRank) -> None:
    law, model.law = model.law, model.law._replace(beta=np.float32(1))
    task.journal.follow("warm-start", iterate(data, filters, model), task.settings.warm_start)
    model.law = law
    solve(task, data, filters, model)


def separate(task: Task) -> Separated:
    settings = task.settings

    def make_model(data: Whitened) -> LowRank:
        shape = band_edges(data.bins, settings.bands), task.sources, data.frames
        beta, domain = settings.beta, settings.domain
        return LowRank(*shape, task.random, rank=task.components, beta=beta, domain=domain)

    return demix(task, make_model, solve_from_gaussian)
