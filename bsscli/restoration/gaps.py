"""Stretches of samples, as arrays (gap, first sample or end), and their autoregressive repair."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Indices
from bsscli.base.threads import in_parallel
from bsscli.kernels.autoregression import fill_gaps

LONGEST_GAP = 2048
ORDER_SECONDS = 0.006
LOWEST_ORDER = 64
HIGHEST_ORDER = 400
WINDOW_PER_ORDER = 16


class Evidence(NamedTuple):
    """For each gap."""

    before: Doubles  # the energy of the prediction error around it
    after: Doubles  # the same, once it is filled
    left: Doubles  # the usual power of that error on each side
    right: Doubles
    energy: Doubles  # of what was taken out


def joined(gaps: Indices) -> Indices:
    """In order, with those that touch made one."""
    firsts, ends = np.sort(gaps, axis=0).T
    apart = firsts[1:] > ends[:-1]
    return np.stack(
        [np.append(firsts[:1], firsts[1:][apart]), np.append(ends[:-1][apart], ends[-1:])], axis=1
    )


def covered(gaps: Indices) -> Indices:
    """The samples in the gaps."""
    lengths = gaps[:, 1] - gaps[:, 0]
    samples: Indices = np.repeat(gaps[:, 1] - lengths.cumsum(), lengths) + np.arange(lengths.sum())
    return samples


def filled(
    observed: Doubles,
    cleaned: Doubles,
    gaps: Indices,
    size: int,
    order: int,
    fits: int,
    floors: Doubles | None = None,
) -> tuple[Doubles, Evidence]:
    """The gaps' samples, repaired by models of `size` samples. See `fill_gaps`."""
    places = np.append(0, np.cumsum(gaps[:, 1] - gaps[:, 0]))
    out, evidence = np.empty(places[-1]), np.empty((len(gaps), len(Evidence._fields)))
    floors = np.zeros(len(out)) if floors is None else floors
    cells = gaps.sum(axis=1) // 2 // (size // 4)
    groups = np.append(np.flatnonzero(np.diff(cells, prepend=-1)), len(gaps))
    arguments = observed, cleaned, np.ascontiguousarray(gaps), groups, places, np.hanning(size)
    in_parallel(
        fill_gaps,
        len(groups) - 1,
        len(gaps) * size * 8,
        *arguments,
        order,
        fits,
        floors,
        out,
        evidence,
    )
    return out, Evidence(*evidence.T)


def interpolate(
    observed: Doubles, cleaned: Doubles, gaps: Indices, rate: int, fits: int, floors: Doubles
) -> None:
    """Improve the repair in `cleaned`, by models long enough for each gap."""
    lengths, usual = gaps[:, 1] - gaps[:, 0], max(round(ORDER_SECONDS * rate), LOWEST_ORDER)
    classes = np.ceil(np.log2(np.maximum(lengths / usual, 1))).astype(int)
    for doublings in np.unique(classes):
        order = min(usual << doublings, HIGHEST_ORDER)
        size = WINDOW_PER_ORDER * order + min(usual << doublings, LONGEST_GAP)
        chosen = classes == doublings
        cleaned[covered(gaps[chosen])], _ = filled(
            observed, cleaned, gaps[chosen], size, order, fits, floors[np.repeat(chosen, lengths)]
        )
