"""The best one-to-one pairing, for the thousands of small problems that alignment poses."""

import numpy as np

from bsscli.base.arrays import Doubles, Indices
from bsscli.kernels.jit import kernel


@kernel
def assign(scores: Doubles, choice: Indices, prices: Doubles, links: Indices) -> float:
    """Give each row a column so that the total is largest, by shortest augmenting paths.

    Returns the gain over the diagonal. `prices` and `links` are (3, size + 1) scratch space.
    """
    size = len(scores)
    row_price, column_price, slack = prices[0], prices[1], prices[2]
    owner, came_from, visited = links[0], links[1], links[2]
    for j in range(size + 1):
        row_price[j], column_price[j], owner[j] = 0, 0, -1
    for new_row in range(size):
        for j in range(size + 1):
            slack[j], visited[j], came_from[j] = np.inf, 0, size
        column = size  # a spare column holds the new row until a free one is reached
        owner[column] = new_row
        while owner[column] >= 0:
            visited[column] = 1
            row, nearest = owner[column], -1
            for j in range(size):
                if not visited[j]:
                    distance = -scores[row, j] - row_price[row] - column_price[j]
                    if distance < slack[j]:
                        slack[j], came_from[j] = distance, column
                    if nearest < 0 or slack[j] < slack[nearest]:
                        nearest = j
            shift = slack[nearest]
            for j in range(size + 1):
                if visited[j]:
                    row_price[owner[j]] += shift
                    column_price[j] -= shift
                else:
                    slack[j] -= shift
            column = nearest
        while column != size:
            owner[column] = owner[came_from[column]]
            column = came_from[column]
    gain = 0.0
    for j in range(size):
        choice[owner[j]] = j
        gain += scores[owner[j], j] - scores[j, j]
    return gain


def best_columns(scores: Doubles) -> Indices:
    size = len(scores)
    choice, links = np.empty(size, np.intp), np.empty((3, size + 1), np.intp)
    assign(np.ascontiguousarray(scores), choice, np.empty((3, size + 1)), links)
    return choice
