"""Late echo goes, and whatever is not echo stays."""

import numpy as np
import pytest
from scipy.signal import fftconvolve, resample_poly
from signals import RATE, snr, talker

from bsscli.base.threads import limited_threads
from bsscli.inputs.recording import ArrayRecording, read_whole
from bsscli.pipelines import dereverberation
from bsscli.settings.common import Excerpt
from bsscli.spatial import late_echo
from bsscli.spatial.late_echo import dereverberate


def hall(channels, seconds, seed=0):
    """What the microphones hear, and its first 50 ms."""
    random, taps = np.random.default_rng(seed), np.arange(RATE // 2)
    dry = talker(round(seconds * RATE), random)[None]
    responses = random.normal(size=(channels, len(taps))) * np.exp(-taps / 1400)
    heard = (fftconvolve(dry, responses[:, :end], axes=1) for end in (None, RATE // 20))
    return [0.002 * audio[:, : dry.shape[1]].astype(np.float32) for audio in heard]


def test_products_and_prediction_equal_plain_double_precision():
    random, lags, frames = np.random.default_rng(0), 4, 50
    band = (random.normal(size=(3, 2, frames, 2)) @ [1, 1j]).astype(np.complex64)
    weights = random.uniform(0.1, 1, (3, frames)).astype(np.float32)
    filters = random.normal(size=(3, 2, 2 * lags, 2)) @ [1, 1j]
    delays = range(late_echo.DELAY, late_echo.DELAY + lags)
    past = np.hstack([np.pad(band, ((0, 0), (0, 0), (n, 0)))[..., :frames] for n in delays])
    both = np.hstack([past, band]).astype(np.complex128)

    present = late_echo.planes(band)
    view = late_echo.past_frames(present)[:, :lags]
    expected = np.einsum("ft,fit,fjt->fij", weights, both, both.conj())
    found = late_echo.weighted_products(view, present, weights)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    expected = late_echo.planes(filters @ past)
    np.testing.assert_allclose(late_echo.predicted(filters, view), expected, atol=1e-4)


def test_lags_that_matter_get_least_squares_and_the_others_next_to_nothing():
    random = np.random.default_rng(0)
    past, error = (random.normal(size=(8, rows, 2000, 2)) @ [1, 1j] for rows in (6, 1))
    both = np.hstack([past, (0.5 + 0.5j) * past[:, 1:2] + error])
    filters, evidence = late_echo.shrunk_filters(both @ both.conj().swapaxes(1, 2), 6, 1, 2000)
    np.testing.assert_allclose(filters[:, 0, 1], 0.5 + 0.5j, atol=0.06)
    assert np.delete(evidence, 1).mean() == pytest.approx(1, abs=0.35)
    assert abs(np.delete(filters, 1, axis=2)).mean() < 0.012  # least squares leaves 0.02
    assert late_echo.supported_lags(evidence) < 8


@pytest.mark.parametrize(("channels", "least"), [(1, 1), (2, 5), (8, 6)])
def test_every_channel_loses_echo(channels, least):
    mix, early = hall(channels, 6)
    for heard, wanted, found in zip(mix, early, dereverberate(mix, RATE), strict=True):
        assert snr(wanted, found) > snr(wanted, heard) + least


def test_the_rate_does_not_matter():
    mix, early = (resample_poly(audio, 3, 1, axis=1) for audio in hall(2, 4))
    assert snr(early, dereverberate(mix, 3 * RATE)) > snr(early, mix) + 4


@pytest.mark.parametrize("length", [1, 100, 4000, 3 * RATE])
def test_dry_sound_stays_however_short(length):
    random = np.random.default_rng(1)
    dry = np.array([talker(length, random) for _ in range(4)], np.float32)
    assert snr(dry, dereverberate(dry, RATE)) > 30


def test_dead_and_copied_channels_offsets_levels_and_threads_change_nothing():
    mix, _ = hall(2, 4)
    with limited_threads(1):
        plain = dereverberate(mix, RATE)
    with limited_threads(3):
        assert np.array_equal(plain, dereverberate(mix, RATE))
    assert snr(plain, 1e9 * dereverberate(1e-9 * mix, RATE)) > 50
    assert snr(plain, dereverberate(mix + 0.2, RATE) - 0.2) > 40
    awkward = dereverberate(np.vstack([mix, mix, 0 * mix]), RATE)
    assert snr(plain, awkward[:2]) > 50
    assert not awkward[4:].any()
    assert not dereverberate(0 * mix, RATE).any()


def test_a_long_recording_goes_through_in_pieces_and_only_once(monkeypatch):
    mix, early = hall(2, 13)
    monkeypatch.setattr(dereverberation, "LONGEST_PIECE", 5)
    recording = dereverberation.Dereverberated(ArrayRecording(mix, RATE, Excerpt()))
    first = read_whole(recording)
    assert snr(early, first) > snr(early, mix) + 5
    monkeypatch.delattr(dereverberation, "dereverberate")
    assert np.array_equal(first, read_whole(recording))
