"""Talkers who take turns: counting, one stem for each person, noise, and who spoke when."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import fftconvolve, resample_poly
from signals import (
    RATE,
    ROOT,
    assert_sums,
    gain,
    outputs_of,
    read,
    room,
    save,
    snr,
    stems_in,
    two_notes,
)

import bsscli
from bsscli.dsp.evaluation import evaluate
from bsscli.dsp.turns import find_turns

EXAMPLE = ROOT / "examples" / "conversation"
MIX, SOURCES = read(EXAMPLE / "mix.flac"), stems_in(EXAMPLE, "source*")[:, 0]
TURNS = np.loadtxt(EXAMPLE / "turns.tsv", delimiter="\t", usecols=(0, 1, 2))
# Each voice without its silences
VOICES = [
    np.concatenate([source[int(a * RATE) : int(b * RATE)] for who, a, b in TURNS if who == n])
    for n, source in enumerate(SOURCES, 1)
]


def seated(signal, seat, channels):
    random = np.random.default_rng(seat)
    responses = 0.05 * random.normal(size=(channels, 400)) * np.exp(-np.arange(400) / 80)
    responses[range(channels), random.integers(8, size=channels)] += 1
    return fftconvolve(signal[None], responses, axes=1)[:, : len(signal)]


def meeting(script, channels=3, noise=0.05):
    """From (voice, seat, seconds) turns: the mix, and each voice at the first channel."""
    images = np.zeros(
        (1 + max(turn[0] for turn in script), channels, sum(t[2] for t in script) * RATE)
    )
    at, spoken = 0, [0, 0, 0]
    for voice, seat, seconds in script:
        words = VOICES[voice].take(
            spoken[voice] + np.arange(seconds * RATE - RATE // 3), mode="wrap"
        )
        images[voice, :, at : at + len(words)] = seated(words, seat, channels)
        at, spoken[voice] = at + seconds * RATE, spoken[voice] + len(words)
    mix = images.sum(axis=0)
    mix += noise * mix.std() * np.random.default_rng(0).normal(size=mix.shape)
    return mix.astype(np.float32), images[:, 0].astype(np.float32)


def worst_gain(sources, result, mix):
    assert len(result.stems) == len(sources)
    assert_sums(outputs_of(result), mix)
    return evaluate(sources, result.stems[:, 0], mix[0])["sdr_improvement"].min()


def test_three_talkers_at_two_microphones():
    result = bsscli.separate(MIX, RATE, turns=True)
    assert result.notices[0] == "counted 3 sources who take turns."
    assert worst_gain(SOURCES, result, MIX) > 15
    table = evaluate(SOURCES, result.stems[:, 0], None)
    assert abs(result.quality - table["sdr"].mean()) < 5
    assert not [notice for notice in result.notices if "moved" in notice or "Try" in notice]
    times, wrong = np.arange(0, MIX.shape[1] / RATE, 0.01)[:, None], 0
    for source, stem in enumerate(table["estimate"], 1):
        spans = TURNS[TURNS[:, 0] == source, 1:], [t[1:] for t in result.turns if t.source == stem]
        true, found = (
            ((np.array(s)[:, 0] <= times) & (times < np.array(s)[:, 1])).any(1) for s in spans
        )
        wrong += (true != found).mean()
    assert wrong < 0.15


@pytest.mark.parametrize("method", ["ilrma", "t-ilrma", "auxiva", "fdica", "cacgmm", "fastmnmf"])
def test_every_spatial_method_gains_from_turns(method):
    mix, sources = meeting([(0, 1, 4), (1, 2, 4), (0, 1, 3), (1, 2, 3)])
    result = bsscli.separate(mix, RATE, method=method)
    assert worst_gain(sources, result, mix) > 22
    assert method in result.costs
    assert "the Wiener filter" in result.notices[-2]


def test_a_monologue_a_late_arrival_and_few_words():
    mix, sources = meeting([(0, 1, 16), (1, 2, 5), (0, 1, 5), (2, 3, 3), (1, 2, 4)])
    result = bsscli.separate(mix, RATE, segment=9)
    assert worst_gain(sources, result, mix) > 18
    # Those who have not yet spoken are silent.
    assert sorted(abs(result.stems[:, :, : 15 * RATE]).max(axis=(1, 2)))[1] < 0.01 * abs(mix).max()


def test_a_change_of_seat_keeps_the_stem_and_is_reported():
    mix, sources = meeting([(0, 1, 4), (1, 2, 4)] * 3 + [(0, 5, 4), (1, 2, 4)] * 3)
    result = bsscli.separate(mix, RATE, ref_mic=1)
    assert len(result.stems) == 2
    assert gain(sources, result.stems[:, 0], mix[0]) > 22
    assert [notice for notice in result.notices if "moved by 24." in notice]


def test_noise_and_bangs_go_to_the_residual():
    mix, sources = meeting([(0, 1, 5), (1, 2, 5), (0, 1, 5)], noise=0.2)
    bang = np.random.default_rng(1).normal(size=3000) * np.exp(-np.arange(3000) / 600)
    for second in 2, 7, 12:
        mix[:, second * RATE :][:, :3000] += 8 * sources.std() * seated(bang, 9, 3)
    result = bsscli.separate(mix, RATE, ref_mic=1)
    assert snr(mix[0] - sources.sum(axis=0), result.residual[0]) > 6


@pytest.mark.parametrize(("sources", "channels"), [(1, 2), (1, 4), (2, 2), (2, 5), (3, 3), (3, 2)])
def test_sources_at_once_are_counted(sources, channels):
    assert (
        len(bsscli.separate(room(sources, channels, 6).sum(axis=0), RATE, ref_mic=1).stems)
        == sources
    )


def test_what_cannot_be_counted_says_so():
    steady = np.random.default_rng(0).laplace(size=(3, 3 * RATE))
    music = np.array([[1, 0.4], [0.3, 1]]) @ np.tile(two_notes(), 2)
    for audio, count, where in (
        (steady, 3, "this sound"),
        (music, 2, "music"),
        (MIX[0, : RATE * 2], 2, "one channel"),
    ):
        notice = bsscli.separate(audio, RATE).notices[0]
        assert notice.startswith(f"cannot count sources in {where}, so took {count}.")


def test_a_given_count_wins_and_linear_methods_keep_to_their_channels():
    for options, count, notice in (
        ({"sources": 2}, 2, "some share a stem"),
        ({"sources": 4}, 4, "the other stems are silent"),
        ({"method": "ilrma"}, 2, "linear filters give at most 2 stems"),
        ({"post_filter": False}, 2, "linear filters give at most 2 stems"),
    ):
        result = bsscli.separate(MIX, RATE, **options)
        assert len(result.stems) == count
        assert notice in result.notices[0]
        assert_sums(outputs_of(result), MIX)


def test_the_band_above_speech_follows_its_talker():
    mix, sources = meeting([(0, 1, 4), (1, 2, 4), (0, 1, 3)])
    wide = resample_poly(mix, 3, 1, axis=1)
    sibilants = resample_poly(np.diff(sources, 3, append=sources[:, -3:]), 3, 1, axis=1)
    sibilants *= 0.2 * np.cos(np.arange(wide.shape[1]) * np.pi)  # mirrored into 16 to 24 kHz
    result = bsscli.separate(wide + sibilants.sum(axis=0), 48000, ref_mic=1)
    narrow = resample_poly(result.stems[:, 0], 1, 3, axis=1)
    table = evaluate(sources, narrow, mix[0])
    assert table["sdr_improvement"].min() > 22
    upper = (
        result.stems[table["estimate"].astype(int), 0]
        - resample_poly(narrow, 3, 1, axis=1)[table["estimate"].astype(int)]
    )
    assert snr(sibilants, upper) > 10


def test_turn_files_and_the_preset_repeat_whatever_the_jobs(bss):
    save("my talk.wav", MIX)
    found = json.loads(bss("separate", "my talk.wav", "--turns", "--segment", 12, "--json").out)
    assert found["results"][0]["stages"] == ["cacgmm", "the Wiener filter"]
    folder = Path("separated/my talk")
    rows = [line.split(" ") for line in (folder / "turns.rttm").read_text().splitlines()]
    labels = [line.split("\t") for line in (folder / "turns.txt").read_text().splitlines()]
    assert {(len(row), row[0], row[1]) for row in rows} == {(10, "SPEAKER", "my_talk")}
    assert [(row[3], row[7]) for row in rows] == [(start, name) for start, _, name in labels]
    assert {row[7] for row in rows} == {"source1", "source2", "source3"}
    bss("separate", "my talk.wav", "--preset", folder / "preset.yaml", "-o", "again", "--jobs", 1)
    for path in (path for path in folder.iterdir() if path.name != "preset.yaml"):
        assert path.read_bytes() == Path("again/my talk", path.name).read_bytes(), path


def test_dereverb_puts_the_echo_in_the_residual():
    random, dry = np.random.default_rng(0), VOICES[0][: 9 * RATE]
    responses = 0.04 * random.normal(size=(4, 8000)) * np.exp(-np.arange(8000) / 2000)
    responses[:, 0] += 1
    mix, early = (
        fftconvolve(dry[None], responses[:, :taps], axes=1)[:, : len(dry)] for taps in (8000, 800)
    )
    result = bsscli.separate(mix, RATE, sources=1, dereverb=True)
    assert_sums(outputs_of(result), mix)
    assert snr(early, result.stems[0]) > snr(early, mix) + 3


def test_turns_bridge_breaths_and_ignore_leaks():
    levels = np.full((2, 1000), 1e-8, np.float32)
    levels[0, 100:300] = levels[0, 340:500] = levels[1, 700:900] = 1
    levels[1, 100:300] = 0.01
    turns = find_turns(levels, np.arange(1000) / 100, 10)
    np.testing.assert_allclose(turns, [(0, 0.85, 5.15), (1, 6.85, 9.15)], atol=0.03)


def test_a_dead_first_microphone():
    mix = np.vstack([0 * MIX[:1], MIX])
    for options in {"turns": True}, {"preset": "transcribe", "dereverb": False}:
        result = bsscli.separate(mix, RATE, **options)
        assert {turn.source for turn in result.turns} == {0, 1, 2}
        assert result.quality > 10
    assert gain(SOURCES, result.stems[:, 0], MIX[0]) > 15
    with pytest.raises(bsscli.BssError, match="Try --ref-mic 2"):
        bsscli.separate(mix, RATE, ref_mic=1)
