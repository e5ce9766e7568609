"""bss debleed. A pass-through fails every test of quality, and so does silence."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import butter, fftconvolve, lfilter, sosfilt
from signals import read, save, snr

from bsscli.api.debleeding import debleed
from bsscli.base.errors import BssError
from bsscli.pipelines import bleed_removal

RATE, SECONDS = 8000, 16
TURNS = ((0.5, 4), (7, 10), (14, 15.5)), ((5, 9), (11, 13.5))


def voice(times, random):
    """A buzz whose pitch wanders, in bursts as long as syllables."""
    knots = np.arange(0, SECONDS + 1, 0.15)
    pitch = np.interp(times, knots, random.uniform(100, 220, len(knots)))
    pulses = np.diff(np.floor(np.cumsum(pitch) * times[1]), prepend=0)
    buzz = lfilter([1, -1], [1, -1.7, 0.72], pulses + 0.02 * random.normal(size=len(times)))
    return buzz / buzz.std() * np.interp(times, knots, random.random(len(knots)) ** 3)


@cache
def scene(rate=RATE, count=2, turns=TURNS, level=-10):
    """(source, microphone, sample) and room tone. Without turns, all play all the time."""
    random, times = np.random.default_rng(count), np.arange(SECONDS * rate) / rate
    dry = np.array([voice(times, random) for _ in range(count)])
    for row, own in zip(dry, turns or (), strict=False):
        row *= sum((start < times) & (times < stop) for start, stop in own)
    taps = np.arange(rate // 20)
    responses = random.normal(size=(count, count, len(taps))) * np.exp(-taps * 100 / rate)
    responses[..., : rate // 500] = 0
    responses *= 10 ** (level / 20) / np.linalg.norm(responses, axis=2, keepdims=True)
    responses[range(count), range(count), 0] = 1
    images = 0.03 * fftconvolve(dry[:, None], responses, axes=2)[..., : len(times)]
    return np.float32(images), np.float32(3e-5 * random.normal(size=dry.shape))


def mixed(images, tone):
    return images.sum(axis=0) + tone, np.einsum("nnt->nt", images)


def cleaned(tracks, rate=RATE, **options):
    return np.array(debleed(tracks, rate, **options).tracks)


def gains(sources, tracks, result):
    rows = zip(sources, tracks, result, strict=False)
    return np.array([snr(source, new) - snr(source, old) for source, old, new in rows])


def span(start, stop, rate=RATE):
    return slice(round(start * rate), round(stop * rate))


def test_bleed_goes_and_the_owner_and_room_tone_stay():
    images, tone = scene()
    tracks, sources = mixed(images, tone)
    result = cleaned(tracks)
    assert gains(sources, tracks, result).min() > 15
    assert np.array_equal(result[0, span(0, 4.5)], tracks[0, span(0, 4.5)])
    assert 0.4 < result[1, span(1, 4)].std() / tone.std() < 2


def test_gains_change_nothing():
    tracks, _ = mixed(*scene())
    factors = np.float32([[10], [1e-3]])
    for turned, plain in zip(cleaned(tracks * factors) / factors, cleaned(tracks), strict=True):
        assert snr(plain, turned) > 50


def test_a_very_quiet_guest():
    images, tone = scene()
    tracks, sources = mixed(images * np.float32([1, 0.1])[:, None, None], tone)
    assert (gains(sources, tracks, cleaned(tracks)) > [0, 20]).all()


def test_an_unused_microphone_that_is_turned_up_takes_nobody_away():
    images, tone = scene()
    tracks = (images[0] + tone) * np.float32([[1], [10]])
    result = debleed(tracks, RATE)
    assert np.array_equal(result.tracks[0], tracks[0])
    assert result.tracks[1].std() < 0.05 * tracks[1].std()
    assert "channel 2" in result.notices[0]


@pytest.mark.parametrize("hiss", [20, 100, 300])
def test_a_noisy_recorder_does_not_lose_its_talker_to_an_unused_microphone(hiss):
    images, tone = scene(level=-6)
    tracks = images[0] + tone * np.float32([[hiss], [1]])
    assert snr(tracks[0], cleaned(tracks)[0]) > 40


def test_twin_channels_both_keep_their_source_and_a_dead_one_stays_silent():
    tracks, sources = mixed(*scene())
    result = cleaned(np.array([*tracks, tracks[1], 0 * tracks[0]]))
    assert gains(sources[[0, 1, 1]], tracks[[0, 1, 1]], result).min() > 15
    assert not result[3].any()


def test_tracks_without_bleed_stay_as_they_are():
    tracks, _ = mixed(*scene(level=-200))
    assert np.array_equal(cleaned(tracks), tracks)


def test_a_muted_passage_stays_silent():
    tracks, _ = mixed(*scene())
    tracks[1, span(2, 3)] = 0
    assert not cleaned(tracks)[1, span(2.001, 2.999)].any()


def test_silence_comes_back():
    assert not cleaned(np.zeros((2, 3 * RATE))).any()


def test_everyone_at_once():
    tracks, sources = mixed(*scene(count=3, turns=None))
    assert gains(sources, tracks, cleaned(tracks)).min() > 8


def test_the_band_above_speech():
    images, tone = scene(32000)
    tracks, sources = mixed(images, tone)
    high = butter(8, 9000, "high", fs=32000, output="sos")
    result, tracks, sources, tone = (
        sosfilt(high, each) for each in (cleaned(tracks, 32000), tracks, sources, tone)
    )
    assert gains(sources, tracks, result).min() > 5
    assert 0.6 < result[1, span(1, 4, 32000)].std() / tone.std() < 3


def test_pieces_join(monkeypatch):
    monkeypatch.setattr(bleed_removal, "LONGEST_PIECE", 8)
    monkeypatch.setattr(bleed_removal, "SHORTEST_PIECE", 8)
    tracks, sources = mixed(*scene())
    result = debleed(tracks, RATE, turns=True)
    assert gains(sources, tracks, result.tracks).min() > 10
    true = sorted((start, stop, who) for who, own in enumerate(TURNS) for start, stop in own)
    found = [(start, stop, who) for who, start, stop in result.turns]
    np.testing.assert_allclose(found, true, atol=0.8)


def test_strength_scales_what_is_removed():
    tracks, _ = mixed(*scene())
    assert np.array_equal(cleaned(tracks, strength=0), tracks)
    assert snr((tracks + cleaned(tracks)) / 2, cleaned(tracks, strength=0.5)) > 100


def test_files_keep_their_names_and_formats(bss):
    tracks, sources = mixed(*scene())
    save("host.flac", tracks[:1], RATE, "PCM_16")
    save("guest.wav", np.float64(tracks[1:]) * (1 + 1e-8), RATE, "DOUBLE")
    arguments = "debleed", "host.flac", "guest.wav", "--turns", "--report"
    results = json.loads(bss(*arguments, "--json").out)["results"]
    paths = [result["outputs"][0] for result in results]
    assert [Path(path).as_posix() for path in paths] == ["debled/host.wav", "debled/guest.wav"]
    assert [soundfile.info(path).subtype for path in paths] == ["PCM_16", "DOUBLE"]
    assert gains(sources, tracks, [read(path)[0] for path in paths]).min() > 15
    before, after = (read(path, "float64")[0, span(11.5, 13)] for path in ("guest.wav", paths[1]))
    assert np.array_equal(before, after)
    assert all(-15 < result["removed_db"][0] < -5 for result in results)
    assert "source2" in Path("debled/turns.rttm").read_text()
    assert "guest.wav" in Path("debled/report.html").read_text()
    assert "skipped" in bss(*arguments, "--no-clobber").err
    bss(*arguments, "--strength", 0.5)


def test_one_file_in_gives_one_out_whatever_the_jobs(bss):
    tracks, _ = mixed(*scene())
    save("both.wav", tracks, RATE)
    bss("debleed", "both.wav", "-j", 2)
    assert np.array_equal(read("debled/both.wav"), cleaned(tracks, jobs=1))


def test_a_recorder_that_starts_late_and_drifts():
    images, tone = scene(count=3, turns=(*TURNS, ((3, 5), (12, 15))))
    tracks, sources = mixed(images, tone)
    late = soxr.resample(tracks[2, 6 * RATE :], RATE, RATE * (1 + 60e-6))
    result = debleed([tracks[0], tracks[1], late], RATE)
    assert result.offsets[2] == pytest.approx(6, abs=0.02)
    assert not result.tracks[2][span(0, 5.9)].any()
    for part, least in (span(0, 3), 20), (span(6.5, 15.5), 10):
        assert snr(sources[1, part] + tone[1, part], result.tracks[1][part]) > least + snr(
            sources[1, part] + tone[1, part], tracks[1, part]
        )


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((1, 3 * RATE), "one microphone"), ((2, RATE), "too short"), ((33, 3 * RATE), "too many")],
)
def test_refusals(shape, cause):
    with pytest.raises(BssError, match=cause):
        debleed(np.ones(shape), RATE)
