"""The solvers against plain float64 versions of their updates."""

from itertools import islice

import numpy as np
import pytest
from scipy.special import ive
from signals import RATE, assert_falls, two_notes, voices

from bsscli.base.journal import run_unlogged
from bsscli.dsp.stft import Stft
from bsscli.kernels.complex_factors import Terms
from bsscli.spectral import laws, robust_pca
from bsscli.spectral.complex_isnmf import ComplexIsNmf
from bsscli.spectral.complex_nmf import ComplexNmf
from bsscli.spectral.high_resolution import HighResolution
from bsscli.spectral.nmf import Factors, descend, factorise, hasten, pilot, random_factors
from bsscli.spectral.parts import Parts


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


def test_the_naive_rule_is_quickest_on_levy_data_once_the_scale_is_right():
    random = np.random.default_rng(0)
    scales = (random.random((50, 5)) ** 2 @ random.random((5, 50)) ** 2) ** 2
    data, costs = (scales / random.normal(size=scales.shape) ** 2).astype(np.float32), {}
    for name, law in laws.LEVY.items():
        factors = random_factors(data.shape, 5, 1, np.random.default_rng(1))
        run_unlogged(descend(laws.LEVY["mm"], data, factors), 3)
        costs[name] = list(islice(descend(law, data, factors), 15))
        assert_falls(costs[name])
    assert costs["naive"][-1] < costs["me"][-1] < costs["mm"][-1]


@pytest.mark.parametrize("law", [laws.KL, laws.IS], ids=["kl", "is"])
def test_hastening_saves_iterations(law):
    data = law.data(abs(Stft(512, 128).by_frame(voices()[0, 0])))
    plain, hasty = (
        random_factors(data.shape, 8, data.mean(), np.random.default_rng(0)) for _ in "ab"
    )
    slow = list(islice(descend(law, data, plain), 20))
    assert list(islice(hasten(descend(law, data, hasty), hasty), 15))[-1] < slow[-1]


@pytest.mark.parametrize("law", [laws.KL, laws.IS], ids=["kl", "is"])
def test_a_pilot_on_a_third_of_the_frames_saves_work(law):
    data = law.data(abs(Stft(512, 128).by_frame(voices()[0, 0])))
    plain, piloted = (
        random_factors(data.shape, 8, data.mean(), np.random.default_rng(0)) for _ in "ab"
    )
    pilot(law, data, piloted, 21)
    cost = list(islice(descend(law, data, piloted), 6))[-1]
    assert cost < list(islice(descend(law, data, plain), 20))[-1]


def test_ignored_values_have_no_influence():
    (data, first, weights), second = start(), start()[1]
    weights[5] = 0
    run_unlogged(descend(laws.KL, data, first, weights), 10)
    run_unlogged(
        descend(laws.KL, data + 1e6 * (weights == 0).astype(np.float32), second, weights), 10
    )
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
    run_unlogged(robust_pca.split(true + 20 * (random.random(true.shape) < 0.05), found), 100)
    assert np.linalg.norm(found - true) < 1e-3 * np.linalg.norm(true)


@pytest.mark.parametrize("order", [1, 2])
def test_smoother_is_gaussian_conditioning(order):
    random, frames = np.random.default_rng(0), 9
    mixture = (random.normal(size=(frames, 1)) + 1j * random.normal(size=(frames, 1))).astype(
        np.complex64
    )
    variances = [random_factors(mixture.shape, 1, 1, random) for _ in range(2)]
    seen = np.arange(frames) != 4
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


STFT = Stft(256, 64)


def unit(values):
    return np.exp(1j * np.angle(values))


def complex_start(power=1):
    """Two notes over a little noise, and two components for each of two sources."""
    random = np.random.default_rng(0)
    audio = two_notes().sum(axis=0)[20000:25000] * 10 + 0.05 * random.normal(size=5000)
    mixture = STFT.by_frame(audio.astype(np.float32))
    factors = Factors(*(part**power for part in factorise(abs(mixture), 4, 10, random)))
    return mixture, Parts(factors, [2, 2]), random


def assert_close(found, expected):
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)


def neighbours(phasors, turns, weights):
    """What unwrapping from the frames before and after predicts, for (..., frame, bin)."""
    pull, turns = np.zeros_like(phasors), np.broadcast_to(turns, phasors.shape)[..., 1:, :]
    weights = np.broadcast_to(weights, phasors.shape)[..., 1:, :]
    pull[..., 1:, :] += weights * phasors[..., :-1, :] * turns
    pull[..., :-1, :] += weights * phasors[..., 1:, :] * turns.conj()
    return pull


@pytest.mark.parametrize(
    "weights",
    [(1e-3, 0, 0, 0), (1e-3, 1, 0, 0), (1e-3, 0, 0.1, 0.3)],
    ids=["cnmf", "le-roux", "phi"],
)
def test_complex_nmf_is_the_plain_one(weights):
    """The onsets, frequencies and fitted delays are the solver's; the updates and cost are not."""
    mixture, parts, random = complex_start()
    model = ComplexNmf(mixture, parts, Terms(*np.float32(weights)), STFT, 5000, RATE)
    model.perturb(random)
    sparsity, gamma, unwrapping, repetition = map(float, model.terms)
    x, u = model.mixture.astype(complex), model.phasors.astype(complex)
    h, w = model.activations.T[:, :, None].astype(float), model.spectra[:, None].astype(float)
    counts, turns = np.r_[1, [2] * 127, 1], model.turns[:, None]
    at_onsets, between = (abs(x) ** 2 * on[..., None] for on in (model.onsets, ~model.onsets))

    def repeated():
        phasors = np.ones_like(u)
        if repetition:
            phasors[model.onsets] = model.slopes
        return phasors * model.references[:, None]

    def bound(consistent):
        share = h * w / (h * w).sum(axis=0)
        own = h * w * u + share * (x - (h * w * u).sum(axis=0))
        return own / share + gamma * consistent, 1 / share + gamma

    costs = model.iterate()
    for _ in range(3):
        y = h * w * u
        consistent = STFT.by_frame(STFT.from_frames(y.astype(np.complex64), 5000))
        terms = (
            abs(x - y.sum(axis=0)) ** 2,
            gamma * abs(y - consistent) ** 2,
            unwrapping * between[:, 1:] * abs(u[:, 1:] - u[:, :-1] * turns) ** 2,
            repetition * at_onsets * abs(u - repeated()) ** 2,
        )
        cost = sum((term * counts).sum() for term in terms) + 2 * sparsity * h.sum()
        assert next(costs) == pytest.approx(cost, rel=1e-3)
        z, d = bound(consistent)
        w = (h * (z * u.conj()).real).sum(1, keepdims=True) / (d * h**2).sum(1, keepdims=True)
        w = np.maximum(w, 1e-12)
        for frames in np.s_[:, 0::2], np.s_[:, 1::2]:
            z, d = bound(consistent)
            pull = h * w * z + repetition * at_onsets * repeated()
            u[frames] = unit(pull + unwrapping * neighbours(u, turns, between))[frames]
            rise = (counts * w * (z * u.conj()).real).sum(2, keepdims=True)
            fall = (counts * d * w**2).sum(2, keepdims=True) + sparsity / h
            h[frames] = np.maximum(rise / fall, 1e-12)[frames]
    assert_close(np.array([model.component(k) for k in range(4)]), h * w * u)
    assert_falls(list(islice(costs, 20)))


def test_complex_nmf_leaves_the_mixtures_phase_at_once():
    mixture, parts, random = complex_start()
    model = ComplexNmf(mixture, parts, Terms(*np.zeros(4, np.float32)), STFT, 5000, RATE)
    model.perturb(random)
    run_unlogged(model.iterate(), 3)
    turned = abs(np.angle(model.phasors * mixture.conj()))
    assert np.median(turned) > 0.01


@pytest.mark.parametrize("kappa", [0, 0.5, 3])
def test_complex_isnmf_is_the_plain_one(kappa):
    mixture, parts, _ = complex_start(power=2)
    model, tau = ComplexIsNmf(mixture, parts, STFT, kappa, 0.7), 0.7
    x, u = mixture.astype(complex), np.array([unit(mixture.astype(complex))] * 2)
    h, w = (np.array(part, float) for part in zip(*parts.sources, strict=True))
    mean = ive(1, kappa) / ive(0, kappa) * np.sqrt(np.pi) / 2
    spread, rho = 1 - mean**2, ive(2, kappa) / ive(0, kappa) - mean**2

    def posterior():
        """Means, mean powers, mean squares, and the negative log-likelihood."""
        m, g, r = mean * np.sqrt(h @ w) * u, spread * (h @ w), rho * (h @ w) * u**2
        e, gx, rx = x - m.sum(axis=0), g.sum(axis=0), r.sum(axis=0)
        det = gx**2 - abs(rx) ** 2
        y = (gx * e - rx * e.conj()) / det
        means = m + g * y + r * y.conj()
        doubt = g - (gx * (g**2 + abs(r) ** 2) - 2 * g * (r * rx.conj()).real) / det
        relation = r - (2 * g * gx * r - g**2 * rx - r**2 * rx.conj()) / det
        cost = (np.log(det) / 2 + (e.conj() * y).real).sum()
        return means, doubt + abs(means) ** 2, relation + means**2, cost

    def gradient(v, p, q):
        return p / v**2 + np.maximum(-q, 0) / v**1.5 / 2, 1 / v + np.maximum(q, 0) / v**1.5 / 2

    costs = model.iterate()
    for _ in range(3):
        prior = (u[:, 1:].conj() * u[:, :-1] * model.turns[:, 1:]).real.sum()
        assert next(costs) == pytest.approx(posterior()[3] - tau * prior, abs=2)
        for k in range(2):
            y, power, square = (moment[k] for moment in posterior()[:3])
            p = (spread * power - rho * (square * u[k].conj() ** 2).real) / (spread**2 - rho**2)
            q = 2 * mean * (y * u[k].conj()).real / (spread + rho)
            up, down = gradient(h[k] @ w[k], p, q)
            h[k] *= np.sqrt(up @ w[k].T / (down @ w[k].T))
            up, down = gradient(h[k] @ w[k], p, q)
            w[k] *= np.sqrt(h[k].T @ up / (h[k].T @ down))
            b = rho * square / ((spread**2 - rho**2) * (h[k] @ w[k]))
            for frames in np.s_[0::2], np.s_[1::2]:
                pull = 2 * mean * y / ((spread + rho) * np.sqrt(h[k] @ w[k]))
                pull += 2 * (b * u[k].conj() + abs(b) * u[k])
                u[k, frames] = unit(pull + neighbours(u[k], model.turns[k], tau))[frames]
    assert_close(model.sources(), posterior()[0])
    assert_close(model.sources().sum(axis=0), x)


@pytest.mark.parametrize("order", [1, 2])
def test_sources_that_share_a_band_never_grow_unchecked(order):
    random = np.random.default_rng(0)
    swell = np.exp((0.2 + 0.5j) * np.arange(-30, 0)[:, None]).astype(np.complex64)
    variances = [random_factors(swell.shape, 1, 0.01, random) for _ in range(2)]
    model = HighResolution(swell, variances, order)
    run_unlogged(model.iterate(), 30)
    assert max(abs(np.roots([1, *-taps])).max() for taps in model.taps[0]) == pytest.approx(1)
