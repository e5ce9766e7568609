"""The loop against a float64 transcription of Ikeshita and Kawaguchi's equations."""

from itertools import islice, pairwise

import numpy as np
import pytest
from signals import assert_falls, room

from bsscli.dsp.levels import normalised
from bsscli.dsp.stft import Stft
from bsscli.spatial.demixing import identity_filters, iterate, project_back
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.stationary import band_edges
from bsscli.spatial.whitening import analyse

STFT = Stft(128, 32)


def transcription(x, edges, u, v, beta, d, iterations):
    """x is (bin, channel, frame), u (source, band, basis) and v (source, basis, frame)."""
    bins, channels, frames = x.shape
    w = np.tile(np.eye(channels, dtype=complex), (bins, 1, 1))
    sizes = np.diff(edges)[:, None]
    costs = []

    def band_power():
        power = abs(w @ x).swapaxes(0, 1) ** 2
        return np.stack([power[:, low:high].sum(axis=1) for low, high in pairwise(edges)], axis=1)

    def fit(r):
        def ratios():
            mu = u @ v
            return beta * r**beta / mu ** (beta * d + 1), sizes / mu

        rise, fall = ratios()
        u[:] *= (rise @ v.swapaxes(1, 2) / (fall @ v.swapaxes(1, 2))) ** (1 / (beta * d + 1))  # 18
        rise, fall = ratios()
        v[:] *= (u.swapaxes(1, 2) @ rise / (u.swapaxes(1, 2) @ fall)) ** (1 / (beta * d + 1))  # 19

    fit(band_power())
    for _ in range(iterations):
        weights = beta * band_power() ** (beta - 1) / (u @ v) ** (beta * d)  # 22
        for n, weight in enumerate(np.repeat(weights, np.diff(edges), axis=1)):
            covariance = x * weight[:, None] @ x.conj().swapaxes(1, 2) / frames  # 21
            new = np.linalg.inv(w @ covariance)[:, :, n]  # 23
            size = np.einsum("fi,fij,fj->f", new.conj(), covariance, new).real
            w[:, n] = new.conj() / np.sqrt(size)[:, None]  # 24
        fit(r := band_power())
        scale = (u @ v) ** d
        sources = ((r / scale) ** beta + sizes * np.log(scale)).sum() / frames
        costs.append(sources - 2 * np.linalg.slogdet(w)[1].sum())  # 12
    return costs, (np.linalg.inv(w)[:, 0, :, None] * (w @ x)).swapaxes(0, 1)  # 14


def start(channels, bands, **law):
    audio = normalised(room(channels, channels, 0.6).sum(axis=0))
    data = analyse(audio, STFT)
    model = LowRank(
        band_edges(data.bins, bands), channels, data.frames, np.random.default_rng(0), **law
    )
    return audio, data, identity_filters(data), model


@pytest.mark.parametrize("channels", [2, 3])
@pytest.mark.parametrize(
    ("beta", "domain", "bands"),
    [(1, 1, None), (0.5, 1, 8), (0.3, 2, 2), (0.8, 0.5, 1), (0.5, 2, None)],
)
def test_kernels_follow_the_paper(channels, beta, domain, bands):
    audio, data, filters, model = start(channels, bands, beta=beta, domain=domain)
    widths = model.widths.astype(float)[:, None]
    u = model.bases * (widths * (beta / widths) ** (1 / beta)) ** (1 / domain)
    x = STFT.forward(audio).swapaxes(0, 1).astype(complex)
    costs, images = transcription(
        x, model.edges, u, model.activations.astype(float), beta, domain, 6
    )
    np.testing.assert_allclose(
        list(islice(iterate(data, filters, model), 6)), costs, rtol=2e-3, atol=0.3
    )
    expected = STFT.inverse(images.astype(np.complex64), audio.shape[1])
    found = project_back(data, filters, np.zeros(channels, int))
    assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("bands", [1, 3, 16, None])
@pytest.mark.parametrize(
    "law",
    [{"beta": beta, "domain": domain} for beta in (0.01, 0.2, 0.5, 1) for domain in (0.1, 1, 2, 20)]
    + [{"dof": 1}, {"dof": 30, "domain": 2}],
    ids=str,
)
def test_cost_never_rises(law, bands):
    assert_falls(list(islice(iterate(*start(2, bands, **law)[1:]), 60)))


def test_thirty_two_channels():
    assert_falls(list(islice(iterate(*start(32, 4)[1:]), 4)))


def test_bands_follow_equation_25():
    assert list(band_edges(2049, 8)) == [2049 * i // 8 for i in range(9)]
    assert list(band_edges(5, 99)) == list(band_edges(5, None)) == [0, 1, 2, 3, 4, 5]
