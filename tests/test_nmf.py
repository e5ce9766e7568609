"""The solvers against plain float64 versions of their updates."""

from itertools import islice

import numpy as np
import pytest
from signals import assert_falls

from bsscli.spectral import laws, robust_pca
from bsscli.spectral.high_resolution import HighResolution
from bsscli.spectral.nmf import Factors, descend, random_factors, run


def equalising(a):
    return a ** np.where(a > 1.001, 0.5 + (a * np.log(a) - a + 1) / (a - 1) ** 2, 0.5)


# law, cost, the gradient's two parts, and the step from their ratio
PLAIN = {
    "kl": (laws.KL, lambda v, a: (v * np.log(v / a) - v + a, v / a, 1 + 0 * a), lambda r: r),
    "is": (laws.IS, lambda v, a: (v / a - np.log(v / a) - 1, v / a**2, 1 / a), lambda r: r),
    "euclidean": (
        laws.DIVERGENCES["euclidean"],
        lambda v, a: ((v - a) ** 2 / 2, v, a),
        lambda r: r,
    ),
    "cauchy": (
        laws.CAUCHY,
        lambda v, a: (1.5 * np.log(v**2 + a**2) - np.log(a), 1 / a, 0.75 * a / (a**2 + v**2)),
        lambda r: r / (1 + np.sqrt(1 + 2 * r)),
    ),
    "levy": (
        laws.LEVY["mm"],
        lambda v, a: (a**2 / v - np.log(a**2 / v) - 1, 1 / a, a / v),
        np.sqrt,
    ),
    "levy-me": (
        laws.LEVY["me"],
        lambda v, a: (a**2 / v - np.log(a**2 / v) - 1, 1 / a, a / v),
        equalising,
    ),
}


def start(seed=0):
    random = np.random.default_rng(seed)
    data = (
        random.exponential(size=(210, 3)) @ random.exponential(size=(3, 70))
    ) * random.lognormal(size=(210, 70))
    weights = random.choice(np.float32([0, 0.5, 1]), data.shape)
    return data.astype(np.float32), random_factors(data.shape, 4, 1, random), weights


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", PLAIN)
def test_updates_are_the_plain_ones_and_descend(name, weighted):
    (law, terms, step), (data, factors, weights) = PLAIN[name], start()
    h, w, mask, expected = *(part.astype(float) for part in factors), weights if weighted else 1, []
    for _ in range(4):
        cost, up, down = (mask * part for part in terms(data, h @ w))
        h *= step(up @ w.T / (down @ w.T))
        _, up, down = (mask * part for part in terms(data, h @ w))
        w *= step(h.T @ up / (h.T @ down))
        expected.append(cost.sum())
    costs = descend(law, data, factors, weights if weighted else None)
    np.testing.assert_allclose(list(islice(costs, 4)), expected, rtol=2e-4)
    np.testing.assert_allclose(factors.model(), h @ w, rtol=5e-3)
    assert_falls(list(islice(costs, 100)))


def test_ignored_values_have_no_influence():
    (data, first, weights), second = start(), start()[1]
    weights[5] = 0
    run(descend(laws.KL, data, first, weights), 10)
    run(descend(laws.KL, data + 1e6 * (weights == 0).astype(np.float32), second, weights), 10)
    np.testing.assert_array_equal(first.model(), second.model())


@pytest.mark.parametrize(
    ("law", "expected"), [(laws.IS, 1.00000009e7), (laws.LEVY["mm"], 1.0540926)]
)
def test_one_outlier_moves_is_but_not_levy(law, expected):
    factors = Factors(np.full((1, 1), 3, np.float32), np.ones((1, 10), np.float32))
    next(descend(law, np.float32([[1] * 9 + [1e8]]), factors, fixed=1))
    assert factors.activations[0, 0] == pytest.approx(expected, rel=1e-5)


def test_robust_pca_recovers_a_low_rank_matrix():
    random = np.random.default_rng(0)
    true, found = random.normal(size=(120, 3)) @ random.normal(size=(3, 100)), np.empty((120, 100))
    run(robust_pca.split(true + 20 * (random.random(true.shape) < 0.05), found), 100)
    assert np.linalg.norm(found - true) < 1e-3 * np.linalg.norm(true)


@pytest.mark.parametrize("order", [1, 2])
def test_smoother_is_gaussian_conditioning(order):
    random, frames = np.random.default_rng(0), 9
    mixture = (random.normal(size=(frames, 1)) + 1j * random.normal(size=(frames, 1))).astype(
        np.complex64
    )
    variances, seen = (
        [random_factors(mixture.shape, 1, 1, random) for _ in range(2)],
        np.arange(frames) != 4,
    )
    model = HighResolution(mixture, variances, order, seen)
    model.taps[:] = 0.6 * np.exp(2j * np.pi * random.random(model.taps.shape))
    model.noise, covariances = 0.1, []
    for taps, factors in zip(model.taps[0], variances, strict=True):
        whitening = np.eye(frames) - sum(
            tap * np.eye(frames, k=-lag) for lag, tap in enumerate(taps, 1)
        )
        colouring = np.linalg.inv(whitening)
        covariances.append(colouring * factors.model()[:, 0] @ colouring.conj().T)
    whole = (sum(covariances) + 0.1 * np.eye(frames))[seen][:, seen]
    solved = np.linalg.solve(whole, mixture[seen])
    costs = model.iterate()
    assert next(costs) == pytest.approx(
        np.linalg.slogdet(whole)[1] + np.vdot(mixture[seen], solved).real
    )
    np.testing.assert_allclose(
        model.sources(), [each[:, seen] @ solved for each in covariances], atol=1e-5
    )
    assert_falls(list(islice(costs, 10)))
