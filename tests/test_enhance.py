"""One talker out of noise, hum and echo: the stages, the function and the command."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from scipy.linalg import eigh
from scipy.signal import resample_poly
from signals import RATE, read, room, save, snr, voices
from test_dereverberation import hall

from bsscli.api.enhancing import enhance
from bsscli.base.errors import BssError
from bsscli.dsp import noise_tracking, powers
from bsscli.dsp.stft import Stft
from bsscli.pipelines import enhancement
from bsscli.spatial import beamformer
from bsscli.spectral.hum import bell_means, without_hum


def hiss(*shape, level=1.0, seed=7):
    return (level * np.random.default_rng(seed).normal(size=shape)).astype(np.float32)


def speech(seconds):
    voice = np.resize(voices()[:, 0].ravel(), round(seconds * RATE))
    return 0.05 * voice / voice.std()


@pytest.fixture
def noisy():
    """Also saved as noisy.wav."""
    audio = room(1, 2, 2.0)[0] + hiss(2, 2 * RATE, level=0.005)
    save("noisy.wav", audio)
    return audio


def test_smoothing_and_opening_equal_scipy():
    values = hiss(9, 40) ** 2
    expected = ndimage.convolve(
        values.astype(np.float64), np.outer([1, 2, 1], [1, 4, 6, 4, 1]) / 64, mode="reflect"
    )
    np.testing.assert_allclose(powers.smoothed(values, 1, 2), expected, rtol=1e-5)
    expected = ndimage.grey_opening(values, (1, 7))
    assert np.array_equal(noise_tracking.opened(values, 7)[:, 6:-6], expected[:, 6:-6])
    expected = ndimage.median_filter(values, (5, 1))
    assert np.array_equal(noise_tracking.median_across(values, 2)[2:-2], expected[2:-2])


def test_covariances_and_directions_equal_plain_double_precision():
    spectra = (hiss(2, 3, 50) + 1j * hiss(2, 3, 50, seed=1)).astype(np.complex64)
    weights, exact = hiss(2, 50) ** 2, spectra.astype(np.complex128)
    noise = np.einsum("ft,fit,fjt->fij", weights, exact, exact.conj())
    np.testing.assert_allclose(beamformer.covariances(spectra, weights), noise, atol=1e-4)
    total = exact @ exact.conj().swapaxes(1, 2)
    ratios, filters, patterns = beamformer.diagonalised(total, noise)
    np.testing.assert_allclose(ratios[1], eigh(total[1], noise[1])[0], rtol=1e-4)
    np.testing.assert_allclose(patterns[1] @ filters[1], np.eye(3), atol=1e-9)


def test_bell_means_equal_plain_double_precision():
    values, weights = hiss(2, 60) + 1j * hiss(2, 60, seed=1), hiss(60) ** 2
    apart = abs(np.arange(60)[:, None] - np.arange(60))
    shares = np.exp(-0.5 * (apart / 9) ** 2) * (apart > 3) * weights[:, None]
    expected = values @ shares / shares.sum(axis=0)
    np.testing.assert_allclose(bell_means(values, weights, 9, 3), expected, atol=1e-5)


def test_the_noise_is_found_under_a_voice_and_followed_through_a_step():
    stft, level = Stft(896, 224), np.repeat([0.004, 0.02], 6 * RATE)
    mix = speech(12) + (level * hiss(len(level))).astype(np.float32)
    found = noise_tracking.noise_power(powers.power(stft.forward(mix)), stft, RATE)
    for seconds in 1, 5.7, 6.3, 11:
        expected = level[int(seconds * RATE)] ** 2 * (stft.taper**2).sum()
        assert 0.5 < np.median(found[:, int(seconds * RATE / stft.hop)]) / expected < 2


@pytest.mark.parametrize("mains", [50, 60])
def test_wandering_hum_goes_and_the_voice_on_it_stays(mains):
    voice, time = speech(8), np.arange(8 * RATE) / RATE
    phase = 2 * np.pi * mains * time + 0.1 * np.sin(0.7 * time)
    hum = sum(0.03 * np.sin(k * phase + k) / k for k in range(1, 8))
    cleaned, tones = without_hum((voice + hum).astype(np.float32)[None], RATE)
    assert snr(voice, cleaned[0]) > snr(voice, voice + hum) + 15
    assert {mains, 2 * mains, 3 * mains} <= set(tones)
    assert without_hum(hiss(1, 4 * RATE), RATE)[1] == []


@pytest.mark.parametrize(("channels", "least"), [(1, 3), (2, 5), (8, 9), (32, 11)])
def test_more_microphones_take_more_noise_away(channels, least):
    image = room(1, channels, 2.0)[0]
    mix = image + hiss(*image.shape, level=0.02)
    assert snr(image[0], enhance(mix, RATE).audio) > snr(image[0], mix[0]) + least


def test_a_high_rate_does_as_well():
    voice = speech(4)
    mix = voice + hiss(len(voice), level=0.02)
    high = enhance(resample_poly(mix, 3, 1), 3 * RATE).audio
    assert snr(voice, resample_poly(high, 1, 3)) > snr(voice, enhance(mix, RATE).audio) - 0.5


def test_each_stage_can_be_left_out():
    mix, early = hall(2, 4)
    before = snr(early[0], mix[0])
    assert snr(early[0], enhance(mix, RATE, denoise=False).audio) > before + 4
    assert snr(early[0], enhance(mix, RATE, dereverb=False).audio) < before + 2
    assert np.array_equal(enhance(mix, RATE, dereverb=False, denoise=False).audio, mix[0])


def test_clean_speech_comes_back():
    assert snr(speech(6), enhance(speech(6), RATE).audio) > 25


def test_what_is_left_of_the_noise_does_not_warble():
    mix = np.r_[speech(3), np.zeros(3 * RATE, np.float32)] + hiss(6 * RATE, level=0.01)
    left = powers.power(Stft(512, 128).forward(enhance(mix, RATE).audio[-2 * RATE :]))[4:-4]
    assert left.mean() < 0.02 * 0.01**2 * 192
    assert (left**2).mean() / left.mean() ** 2 < 2 * 2  # Gaussian noise has 2


def test_strength(noisy):
    levels = [enhance(noisy, RATE, strength=each).removed.std() for each in (0, 0.5, 1, 2)]
    assert levels[0] == 0
    assert levels[1] == pytest.approx(levels[2] / 2, rel=1e-4)
    assert levels[3] > levels[2]


def test_a_sample_of_the_noise_spares_a_sound_that_never_pauses():
    held = (0.05 * resample_poly(hiss(RATE), 3, 1)).astype(np.float32)
    mix, sample = held + hiss(len(held), level=0.005), hiss(RATE, level=0.005, seed=1)
    assert snr(held, enhance(mix, RATE).audio) < 10
    assert snr(held, enhance(mix, RATE, noise=sample).audio) > snr(held, mix) + 2
    with pytest.raises(BssError, match=r"lasts 0\.01 s"):
        enhance(mix, RATE, noise=sample[:160])


def test_a_sample_that_is_too_loud_does_no_harm(noisy):
    image = room(1, 2, 2.0)[0, 0]
    for sample in hiss(2, RATE), hiss(RATE):
        assert snr(image, enhance(noisy, RATE, noise=sample).audio) > snr(image, noisy[0])


@pytest.mark.parametrize("length", [1, 2, 50, 1000, 9000])
@pytest.mark.parametrize("channels", [1, 3])
def test_any_length_comes_back_whole(length, channels):
    mix = hiss(channels, length)
    result = enhance(mix, 8000)
    np.testing.assert_allclose(result.audio + result.removed, mix[0], atol=1e-5)


def test_levels_silence_and_idle_channels(noisy):
    plain = enhance(noisy, RATE).audio
    assert snr(plain, 1e8 * enhance(1e-8 * noisy, RATE).audio) > 50
    awkward = enhance(np.vstack([0 * noisy[0], noisy, -noisy[0]]), RATE)
    assert (awkward.ref_mic, len(awkward.notices)) == (2, 2)
    assert snr(plain, awkward.audio) > 50
    assert not enhance(0 * noisy, RATE).audio.any()
    padded = enhance(np.pad(noisy, ((0, 0), (RATE, 0))), RATE).audio
    assert snr(room(1, 2, 2.0)[0, 0], padded[RATE:]) > snr(room(1, 2, 2.0)[0, 0], noisy[0]) + 2
    with pytest.raises(BssError, match="--ref-mic 1 is silent"):
        enhance(noisy * [[0], [1]], RATE, ref_mic=1)


def test_pieces_join_without_a_seam(monkeypatch):
    voice = speech(12)
    mix = voice + hiss(len(voice), level=0.02)
    whole = enhance(mix, RATE).audio
    monkeypatch.setattr(enhancement, "LONGEST_PIECE", 5)
    pieces = enhance(mix, RATE).audio
    assert not np.array_equal(whole, pieces)
    assert snr(voice, pieces) > snr(voice, whole) - 0.5


def test_the_command_writes_what_the_function_returns(bss, noisy):
    options = "-o", "out.wav", "--removed", "rest.wav", "--ref-mic", 2, "--report", "--json"
    (result,) = json.loads(bss("enhance", "noisy.wav", *options, "-j", 2).out)["results"]
    assert (result["outputs"], result["ref_mic"]) == (["out.wav", "rest.wav", "report.html"], 2)
    assert np.array_equal(read("out.wav")[0], enhance(noisy, RATE, ref_mic=2, jobs=1).audio)
    np.testing.assert_allclose(read("out.wav") + read("rest.wav"), noisy[1:], atol=1e-7)
    assert all(word in Path("report.html").read_text("utf-8") for word in ("Enhanced", "rest.wav"))


def test_a_batch_goes_to_a_folder_and_outlives_a_bad_input(bss, noisy):
    save("other.flac", noisy[0], subtype="PCM_16")
    save("hiss.wav", hiss(8000, level=0.005), 8000)
    inputs = "noisy.wav", "missing.wav", "other.flac"
    run = bss("enhance", *inputs, "-o", "out", "--removed", "rest", "--noise", "hiss.wav", status=1)
    assert run.out.split() == ["out/noisy.wav", "rest/noisy.wav", "out/other.wav", "rest/other.wav"]
    assert (
        "skipped"
        in bss("enhance", "noisy.wav", "-o", "out", "--noise", "hiss.wav", "--no-clobber").err
    )


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "--output must be given"),
        (["-o", "out.mp3"], 2, "must end in"),
        (["noisy.wav", "-o", "out.wav"], 2, "Name a folder"),
        (["-o", "out.wav", "--no-denoise", "--noise", "noisy.wav"], 2, "no effect"),
        (["-o", "out.wav", "--ref-mic", 3], 1, "not among the channels"),
        (["-o", "noisy.wav"], 1, "is an input"),
    ],
)
def test_refusals(bss, noisy, arguments, status, cause):
    assert cause in bss("enhance", "noisy.wav", *arguments, status=status).err
    assert [path.name for path in Path().iterdir()] == ["noisy.wav"]
