"""The spatial models beyond ILRMA, against plain float64 transcriptions."""

from itertools import islice

import numpy as np
import pytest
from signals import assert_falls, room

from bsscli.dsp.levels import normalised
from bsscli.dsp.stft import Stft
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.demixing import identity_filters, iterate
from bsscli.spatial.full_rank import FullRank
from bsscli.spatial.joint_diagonal import JointDiagonal
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.stationary import band_edges
from bsscli.spatial.whitening import analyse

STFT = Stft(128, 32)


def observed(channels):
    """Whitened audio, and the same as (bin, channel, frame). The frames do not fill whole runs."""
    audio = room(3, channels, 0.6).sum(axis=0)
    audio += 0.003 * np.random.default_rng(0).standard_normal(audio.shape, np.float32)
    data = analyse(normalised(audio), STFT)
    return data, data.rows[:, :, 0].astype(float) + 1j * data.rows[:, :, 1]


def adjoint(matrices):
    return matrices.conj().swapaxes(-1, -2)


def project(w, x, weights):
    """One sweep of iterative projection, under weights (output, bin, frame)."""
    for n, weight in enumerate(weights):
        covariance = x * weight[:, None] @ adjoint(x) / x.shape[2]
        new = np.linalg.inv(w @ covariance)[:, :, n]
        size = np.einsum("fi,fij,fj->f", new.conj(), covariance, new).real
        w[:, n] = new.conj() / np.sqrt(size)[:, None]


def assert_close(found, expected, tolerance=2e-3):
    assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize(("dof", "domain"), [(1, 1), (10, 1), (4, 2)])
def test_student_ilrma(dof, domain):
    data, x = observed(2)
    edges, random = band_edges(data.bins, None), np.random.default_rng(0)
    model = LowRank(edges, 2, data.frames, random, dof=dof, domain=domain)
    filters = identity_filters(data)
    u = model.bases.astype(float)
    v = model.activations.astype(float)
    w = filters.demixing.copy()

    def weights():
        return (dof + 2) / (dof * (u @ v) ** domain + 2 * power)

    def fit():
        rise, fall = weights() * power / (u @ v), 1 / (u @ v)
        u[:] *= (rise @ adjoint(v) / (fall @ adjoint(v))) ** (1 / (domain + 1))
        rise, fall = weights() * power / (u @ v), 1 / (u @ v)
        v[:] *= (adjoint(u) @ rise / (adjoint(u) @ fall)) ** (1 / (domain + 1))

    power = abs(w @ x).swapaxes(0, 1) ** 2
    fit()
    for _ in range(4):
        project(w, x, weights())
        power = abs(w @ x).swapaxes(0, 1) ** 2
        fit()
    assert_falls(list(islice(iterate(data, filters, model), 4)))
    assert_close(filters.demixing, w, 0.02)
    assert_close(np.log(model.bases @ model.activations), np.log(u @ v), 0.02)


@pytest.mark.parametrize("channels", [2, 3])
def test_fastmnmf(channels):
    data, x = observed(channels)
    model, filters = JointDiagonal(data, 3, 2, np.random.default_rng(0)), identity_filters(data)
    g, u, v = (each.astype(float) for each in (model.gains, model.bases, model.activations))
    q = filters.demixing.copy()

    def variances():
        return np.einsum("fnm,nft->mft", g, u @ v)

    def fit():
        power = abs(q @ x).swapaxes(0, 1) ** 2

        def step(subscripts, *others):
            rise, fall = power / variances() ** 2, 1 / variances()
            return np.sqrt(
                np.einsum(subscripts, rise, *others) / np.einsum(subscripts, fall, *others)
            )

        g[:] *= step("mft,nft->fnm", u @ v)
        u[:] *= step("mft,fnm,nkt->nfk", g, v)
        v[:] *= step("mft,fnm,nfk->nkt", g, u)
        return (power / variances() + np.log(variances())).sum() / data.frames

    fit()
    expected, first = [], np.linalg.slogdet(q)[1].sum()
    for _ in range(4):
        project(q, x, 1 / variances())
        expected.append(fit() - 2 * (np.linalg.slogdet(q)[1].sum() - first))
    np.testing.assert_allclose(list(islice(iterate(data, filters, model), 4)), expected, rtol=5e-3)
    assert_close(filters.demixing, q, 0.02)


@pytest.mark.parametrize("channels", [2, 3])
@pytest.mark.parametrize("shared", [False, True])
def test_angular_mixture(channels, shared):
    """With priors that are learnt for each bin, or that are given for each frame."""
    data, x = observed(channels)
    random = np.random.default_rng(0)
    roots = random.normal(size=(data.bins, 3, channels, 8)) + 0j
    shapes = roots @ adjoint(roots)
    shape = (1, data.frames) if shared else (data.bins, 1)
    priors = np.moveaxis(random.dirichlet(np.ones(3), shape), 2, 0)
    mixture = AngularMixture(data.rows, priors.astype(np.float32, order="C"), shapes)
    costs = list(islice(mixture.iterate(), 4))
    expected = []
    for _ in range(4):
        shapes /= np.linalg.det(shapes).real[..., None, None] ** (1 / channels)
        spreads = np.einsum("fit,fnij,fjt->nft", x.conj(), np.linalg.inv(shapes), x).real / channels
        joint = priors / spreads**channels
        expected.append(-np.log(joint.sum(axis=0)).mean(axis=1).sum())
        posteriors = joint / joint.sum(axis=0)
        shapes = np.einsum("nft,fit,fjt->fnij", posteriors / spreads, x, x.conj())
        priors = priors if shared else posteriors.mean(axis=2, keepdims=True)
    assert_falls(costs)
    np.testing.assert_allclose(costs, expected, rtol=1e-3)
    assert_close(
        mixture.covariances(), shapes / np.linalg.det(shapes)[..., None, None] ** (1 / channels)
    )


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize("steps", [0, 3])
def test_wiener_filter(channels, steps):
    data, x = observed(channels)
    variances = np.random.default_rng(0).exponential(size=(3, data.bins, data.frames)) + 0.01
    first = FullRank.of_variances(data, variances.astype(np.float32))
    r, v, likelihoods = first.covariances.copy(), variances, []

    def solved():
        total = np.einsum("nft,fnij->ftij", v, r)
        inverse = np.linalg.inv(total)
        z = np.einsum("ftij,fjt->fit", inverse, x)
        likelihoods.append(np.linalg.slogdet(total)[1].sum() + np.vdot(x, z).real)
        return inverse, z

    for _ in range(steps):
        inverse, z = solved()
        a = np.einsum("nft,ftij->fnij", v, inverse)
        b = np.einsum("nft,fit,fjt->fnij", v, z, z.conj())
        gain = np.linalg.solve(3 * a + b, a + 3 * b)
        r = gain @ r @ adjoint(gain)
    if steps:
        inverse, z = solved()
        ratios = np.einsum("fit,fnij,fjt->nft", z.conj(), r, z) / np.einsum(
            "ftij,fnji->nft", inverse, r
        )
        v[:-1] *= np.maximum(ratios.real[:-1], 1e-3)
        assert_falls(likelihoods)
    images = np.einsum("fi,nft,fnij,fjt->nft", data.colouring[:, 0], v, r, solved()[1])
    stems = FullRank(data, first.covariances, first.variances, steps).stems(np.zeros(3, int))
    assert_close(stems, data.resynthesise(images.astype(np.complex64)), 5e-3)
