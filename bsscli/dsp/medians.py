"""Running medians along one axis of a matrix."""

import numpy as np
from scipy.ndimage import median_filter

from bsscli.base.arrays import Floats


def running_median(values: Floats, size: float, axis: int) -> Floats:
    """SciPy is many times faster on one long row than on a matrix."""
    reach = max(round(size / 2), 1)
    rows = np.ascontiguousarray(
        np.pad(values.swapaxes(axis, 1), ((0, 0), (reach, reach)), "reflect")
    )
    medians: Floats = median_filter(rows.ravel(), 2 * reach + 1).reshape(rows.shape)
    return medians[:, reach:-reach].swapaxes(axis, 1)
