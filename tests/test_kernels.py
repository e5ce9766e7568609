import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from bsscli.kernels.assignment import best_columns
from bsscli.kernels.elementary import exp2, log2, sum_log2
from bsscli.kernels.jit import kernel
from bsscli.spatial.alignment import best_order, describe


def elementary(values, out):
    for index in range(len(values)):
        out[0, index], out[1, index] = log2(values[index]), exp2(log2(values[index]))
    return sum_log2(values)


def test_logarithm_and_exponential():
    values, out = np.geomspace(1e-25, 1e28, 5000, dtype=np.float32), np.empty((2, 5000), np.float32)
    total = kernel(elementary)(values, out)
    np.testing.assert_allclose(out[0], np.log2(values), atol=1e-5)
    np.testing.assert_allclose(out[1], values, rtol=1e-5)
    assert total == pytest.approx(np.log2(values.astype(float)).sum(), abs=1e-3)


@pytest.mark.parametrize("size", [1, 2, 3, 7, 32])
def test_assignment_is_the_best(size):
    for scores in np.random.default_rng(size).normal(size=(20, size, size)):
        assert list(best_columns(scores)) == list(linear_sum_assignment(scores, maximize=True)[1])


def test_alignment_sorts_sixteen_sources():
    random, sources, bins = np.random.default_rng(0), 16, 400
    power = random.exponential(size=(sources, 1, 300)) ** 2 * random.exponential(
        size=(sources, bins, 300)
    )
    shuffled = random.permuted(np.tile(np.arange(sources), (bins // 20, 1)), axis=1).repeat(
        20, axis=0
    )
    steering = random.normal(size=(bins, sources, sources)) + 0j
    seen = power[shuffled.T, np.arange(bins)].astype(np.float32, order="C")
    order = best_order(describe(seen, np.ones((bins, sources)), steering, 4.0), 4.0)
    found = np.take_along_axis(shuffled, order, axis=1)
    assert (found == found[0]).mean() > 0.99
