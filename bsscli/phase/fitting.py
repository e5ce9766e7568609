"""How well (source, frame, bin) magnitudes match their mixture's, which are (frame, bin)."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.phase.estimates import gaps, median_ratio

TINY = np.float32(1e-30)


def misfit(mixture: Floats, sources: Floats, judged: int | None = None) -> float:
    """From 0 to 1: how far the first `judged` frames are from possible, under the best common gain.

    In each bin the magnitudes are the sides of a polygon, which some phases must close.
    """
    total = np.sqrt(np.square(sources).sum(axis=0))
    strong = total >= np.quantile(total[:, ::7], 0.8)
    gain = np.float32(median_ratio(mixture[strong], total[strong], total[strong]))
    mixture = mixture[:judged]
    sources = gain * sources[:, :judged]
    weights = np.sqrt(total[:judged])
    relative = gaps(mixture, sources) / (mixture + sources.sum(axis=0) + TINY)
    return float((weights * relative).sum() / (weights.sum() + TINY))


def _logs(magnitudes: Floats, floor: float) -> Floats:
    logs: Floats = np.log(magnitudes + floor * magnitudes.max(axis=1, keepdims=True) + TINY)
    return logs


def detail(magnitudes: Floats) -> Floats:
    """Peaks and dips along frequency, without the smooth outline that any like sound shares."""
    logs, reach = _logs(magnitudes, 1e-3), min(4, magnitudes.shape[1] // 4)
    return 2 * logs[:, reach:-reach] - logs[:, : -2 * reach] - logs[:, 2 * reach :]


def likeness(mixture: Floats, sources: Floats) -> float:
    """The correlation of their detail: 0 for unrelated sound, and at most 1."""
    ours, theirs = detail(mixture), detail(np.linalg.norm(sources, axis=0))
    return float((ours * theirs).sum() / (np.linalg.norm(ours) * np.linalg.norm(theirs) + TINY))


def exponent(mixture: Floats, sources: Floats) -> float:
    """How many times as widely the sources' levels range as the mixture's, over bands of bins."""
    edges = np.arange(0, mixture.shape[1], 16)
    ours, theirs = (np.add.reduceat(each, edges, axis=1) for each in (mixture, sources.sum(axis=0)))
    heard = (ours > 1e-3 * ours.max()) & (theirs > 0)
    if heard.sum() < 2:
        return 1
    return float(np.log(theirs[heard]).std() / (np.log(ours[heard]).std() + TINY))
