from functools import partial

import numpy as np
import pytest
from signals import RATE, assert_falls, assert_sums, duet, snr, two_notes, voices

from bsscli.base.journal import Journal
from bsscli.dsp.stft import Stft
from bsscli.phase.chain import METHODS, recover, run_chain
from bsscli.phase.consistency import local_weights
from bsscli.phase.problem import Problem
from bsscli.phase.repetition import onset_phasors
from bsscli.phase.sinusoids import onsets, rotations
from bsscli.phase.unwrapping import von_mises_moments
from bsscli.settings.phase_settings import WITH_MIXTURE, WITHOUT_MIXTURE, PhaseSettings

STFT = Stft(1024, 256)
SOURCES = 20 * voices()[..., :24000]


def problem(chain, sources=SOURCES, roughen=lambda true: true, iterations=None, **options):
    magnitudes = roughen(abs(STFT.by_frame(sources))).astype(np.float32)
    settings = PhaseSettings(phase=tuple(chain.split(",")), **options)
    return Problem(sources.sum(axis=0), magnitudes, RATE, STFT, settings, iterations, Journal())


@pytest.mark.parametrize("method", WITH_MIXTURE)
def test_stems_sum_and_costs_fall(method):
    task = problem(method, momentum=0, iterations=12)
    assert_sums(recover(task), task.audio)
    costs = task.journal.costs[method]
    if method in ("le-roux", "auto"):  # these have no such guarantee for each step
        assert costs[-1] < costs[0] / 2
    else:
        assert_falls(costs)


# SNR in dB. The mixture halved scores 3.
LEAST = {"wiener": 11, "anisotropic-wiener": 11, "consistent-wiener": 12, "pu-iter": 10}
LEAST |= {"misi": 16, "griffin-lim": 8, "le-roux": 6, "auto": 19}


def assert_separates(method):
    """On the method's own result, since `recover` would turn zeros into Wiener's filter."""
    task = problem(method, iterations=12 if method in WITHOUT_MIXTURE else None)
    assert snr(SOURCES, task.resynthesise(run_chain(task))) > LEAST[method]


def assert_unwraps():
    """With no mixture, only the magnitudes of the resynthesised sound can be right."""
    task = problem("unwrap", 10 * two_notes()[:, None])
    assert snr(task.magnitudes, abs(task.consistent(run_chain(task)))) > 7


CHECKS = {name: partial(assert_separates, name) for name in WITH_MIXTURE} | {
    "unwrap": assert_unwraps
}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_does_its_work(method):
    CHECKS[method]()


@pytest.mark.parametrize("share", [0, 1 / 2], ids=["zeros", "the mix halved"])
@pytest.mark.parametrize("method", METHODS)
def test_that_test_catches_a_method_that_does_not(method, share, monkeypatch):
    monkeypatch.setitem(METHODS, method, lambda task, _: np.stack([share * task.mixture] * 2))
    with pytest.raises(AssertionError):
        CHECKS[method]()


@pytest.mark.parametrize(
    ("chain", "least"),
    [("anisotropic-wiener", 0.1), ("consistent-wiener", 1), ("pu-iter,misi", 5), ("auto", 8)],
)
def test_true_magnitudes_beat_wiener(chain, least):
    assert snr(SOURCES, recover(problem(chain))) > snr(SOURCES, recover(problem("wiener"))) + least


@pytest.mark.parametrize(
    "roughen",
    [
        lambda true: true * np.random.default_rng(0).lognormal(0, 0.7, true.shape),
        lambda true: (true + np.roll(true, 2, 2) + np.roll(true, -2, 2)) / 3,
        lambda true: true + 0.2 * true[::-1],
    ],
    ids=["noisy", "smeared", "leaking"],
)
def test_auto_does_no_harm_on_rough_magnitudes(roughen):
    auto, wiener = (
        snr(SOURCES, recover(problem(name, roughen=roughen))) for name in ("auto", "wiener")
    )
    assert auto > wiener - 0.1


@pytest.mark.parametrize(
    ("method", "option"), [("anisotropic-wiener", "kappa"), ("consistent-wiener", "gamma")]
)
def test_no_weight_is_wiener(method, option):
    assert snr(recover(problem("wiener")), recover(problem(method, **{option: 0}))) > 70


def test_anisotropic_filter_is_the_posterior_mean():
    task, start = problem("anisotropic-wiener", kappa=2), STFT.by_frame(np.roll(SOURCES, 3, 2))
    mean, second = von_mises_moments(2)
    v, u = task.magnitudes.astype(float) ** 2, np.exp(1j * np.angle(start))
    m, g, r = mean * np.sqrt(v) * u, (1 - mean**2) * v, (second - mean**2) * v * u**2
    e = task.mixture - m.sum(axis=0)
    y = (g.sum(0) * e - r.sum(0) * e.conj()) / (g.sum(0) ** 2 - abs(r.sum(0)) ** 2)
    np.testing.assert_allclose(run_chain(task, start), m + g * y + r * y.conj(), atol=2e-3)
    assert mean == pytest.approx(0.697775, abs=1e-6)


def test_pu_iter_keeps_magnitudes_and_beats_wiener_on_steady_partials():
    sources = 10 * two_notes()[:, None]
    task = problem("pu-iter", sources)
    np.testing.assert_allclose(abs(run_chain(task)), task.magnitudes, rtol=1e-4, atol=1e-6)
    assert snr(sources, recover(task)) > snr(sources, recover(problem("wiener", sources))) + 2


def test_unwrapping_predicts_a_tone():
    values = STFT.by_frame(np.sin(2 * np.pi * 0.0712 * np.arange(8000)).astype(np.float32))
    peak = slice(72, 75)
    predicted = values[10, peak] * rotations(abs(values), STFT)[11, peak]
    assert abs(np.angle(predicted / values[11, peak])).max() < 0.03


def test_onsets_are_where_notes_start():
    found = np.flatnonzero(onsets(abs(STFT.by_frame(duet()[0])), RATE / STFT.hop)) * STFT.hop / RATE
    assert abs(found[:, None] - np.arange(6) / 2).min(axis=0).max() < 0.04


def test_repeats_give_their_onset_phases():
    random = np.random.default_rng(0)
    shapes = random.normal(size=(2, 1, 257)) + 1j * random.normal(size=(2, 1, 257))
    gains, delays = np.array([[1, 0, 1], [0, 1, 1]]), np.array([[0, 0, 7], [0, 0, -12]])
    true = (
        gains[..., None] * shapes * np.exp(-2j * np.pi * delays[..., None] * np.arange(257) / 512)
    )
    magnitudes = abs(true).astype(np.float32)
    found = magnitudes * onset_phasors(true.sum(axis=0).astype(np.complex64), magnitudes)
    assert np.linalg.norm(found - true) < 0.1 * np.linalg.norm(true)


def test_local_weights_are_the_projection():
    impulse = np.zeros((20, STFT.bins), np.complex64)
    impulse[10, 100] = 1
    projected = STFT.by_frame(STFT.from_frames(impulse, 19 * STFT.hop))
    projected[10, 100] = 0
    taps, twists = local_weights(STFT)
    expected = taps[::-1, ::-1] * twists[::-1, 98:103]
    np.testing.assert_allclose(projected[7:14, 98:103], expected, atol=1e-5)
