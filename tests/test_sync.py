"""Separate recorders: their clocks are found, and nothing that shares a clock is touched."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from media import field_recording, timecode_in
from scipy.signal import fftconvolve
from signals import assert_sums, read, save, snr, stems_in, talker, tune

from bsscli import BssError
from bsscli.api.calling import array_recording
from bsscli.api.syncing import sync
from bsscli.base.journal import Journal
from bsscli.clocks.resampling import interpolated
from bsscli.inputs.recording import read_whole
from bsscli.inputs.synced import SyncedRecording

RATE = 8000


@cache
def close_microphones(seconds=40, turn=5, echo=0.05, seed=0):
    """Two talkers take turns. Each reaches the other's microphone 4 ms late."""
    random, length = np.random.default_rng(seed), seconds * RATE
    speaking = np.arange(length) // (turn * RATE) % 2 == np.arange(2)[:, None]
    dry = np.array([talker(length, random) for _ in range(2)]) * speaking
    responses = echo * random.normal(size=(2, 2, 800)) * np.exp(-np.arange(800) / 150)
    responses[[0, 1], [0, 1], 0], responses[[0, 1], [1, 0], 32] = 1, 0.3
    heard = fftconvolve(dry[:, None], responses, axes=2).sum(axis=0)[:, :length]
    return (0.02 * heard + 1e-4 * random.normal(size=heard.shape)).astype(np.float32)


def recorded(sound, late=0.0, ppm=0.0, rate=RATE):
    return soxr.resample(sound[..., round(late * RATE) :].T, RATE, rate * (1 + ppm / 1e6)).T


def below_2_khz(sound, rate=RATE):
    return soxr.resample(sound, rate, 4000)


def likeness(truth, found):
    """SNR, after the one small shift that the sound's travel time leaves open."""
    cross = np.fft.rfft(found) * np.fft.rfft(truth).conj()
    shift = (np.fft.irfft(cross, 16 * len(truth)).argmax() / 16 + 200) % len(truth) - 200
    turns = np.exp(2j * np.pi * shift * np.fft.rfftfreq(len(truth)))
    return snr(truth, np.fft.irfft(np.fft.rfft(found) * turns, len(truth)))


def test_interpolation_is_exact_for_tones_up_to_045_of_the_rate():
    def tones(times):
        return np.sin(2 * np.pi * np.array([[0.01], [0.3], [0.45]]) * times)

    found = interpolated(lambda *span: tones(np.arange(*span)), -3.2, 0.9173, 500)
    np.testing.assert_allclose(found, tones(0.9173 * np.arange(500) - 3.2), atol=5e-5)


@pytest.mark.parametrize(("ppm", "rate"), [(73.0, RATE), (-1000.0, RATE), (-40.0, 11025)])
def test_offset_and_drift_are_found_and_undone(ppm, rate):
    host, guest = close_microphones()
    synced = sync([host, recorded(guest, 7, ppm, rate)], [RATE, rate])
    assert synced.rate == rate
    assert synced.offsets == pytest.approx([0, 7], abs=0.001)
    assert synced.drift_ppm == pytest.approx([0, ppm], abs=0.2)
    assert not synced.tracks[1][: 7 * rate - 20].any()
    found = below_2_khz(synced.tracks[1], rate)[32000:152000]
    assert likeness(below_2_khz(guest)[32000:152000], found) > 20


def test_drift_that_changes_is_followed():
    host, guest = close_microphones(160)
    time = np.arange(len(guest) - RATE) / RATE
    positions = (time + 2e-7 * time**2) * RATE + 500  # 64 ppm slower by the end
    warped = np.interp(8 * positions, np.arange(8 * len(guest)), soxr.resample(guest, 1, 8))
    found = sync([host, warped], RATE).tracks[1]
    assert likeness(below_2_khz(guest)[4000:600_000], below_2_khz(found)[4000:600_000]) > 15


@pytest.mark.parametrize(("culprit", "lost"), [(1, 24), (0, 24), (1, 2048), (0, 2048)])
def test_a_dropped_buffer_becomes_silence_in_its_own_track(culprit, lost):
    tracks = list(close_microphones())
    tracks[culprit] = np.delete(tracks[culprit], np.s_[17 * RATE : 17 * RATE + lost])
    synced = sync([tracks[0], recorded(tracks[1], 1, 50)], RATE)
    [(start, duration)] = synced.gaps[culprit]
    assert not synced.gaps[1 - culprit]
    assert (start, duration) == (pytest.approx(17, abs=0.2), pytest.approx(lost / RATE, abs=3e-5))
    assert synced.drift_ppm[1] == pytest.approx(50, abs=0.5)
    first = synced.tracks[0]
    np.testing.assert_array_equal(first[first != 0], tracks[0][tracks[0] != 0])


@pytest.mark.parametrize(("turn", "echo"), [(5, 0), (20, 0.05), (20, 0)])
def test_a_new_talker_is_no_dropped_buffer(turn, echo):
    host, guest = close_microphones(turn=turn, echo=echo)
    synced = sync([host, recorded(guest, 1, 30)], RATE)
    assert synced.gaps == [[], []]
    assert synced.drift_ppm[1] == pytest.approx(30, abs=0.3)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[: 31 * RATE], np.s_[3 * RATE + 5 :]])
def test_a_shared_clock_is_never_resampled(part):
    host, guest = close_microphones()
    synced = sync([host, guest[part]], RATE)
    start = round(synced.offsets[1] * RATE)
    assert start == pytest.approx(part.start or 0, abs=8 * bool(part.start))
    assert synced.drift_ppm == [0, 0]
    np.testing.assert_array_equal(synced.tracks[0][: len(host)], host)
    np.testing.assert_array_equal(synced.tracks[1][start:][: len(guest[part])], guest[part])


def test_equal_lengths_do_not_hide_another_clock():
    host, guest = close_microphones()
    synced = sync([host[: 35 * RATE], recorded(guest, 0, 25)[: 35 * RATE]], RATE)
    assert synced.drift_ppm[1] == pytest.approx(25, abs=0.2)


def test_a_recorders_channels_stay_locked_in_one_file_or_several():
    host, guest = close_microphones()
    pair = recorded(np.array([guest, -np.roll(guest, 3)]), 2, 60)
    whole, apart = sync([host, pair], RATE).tracks[1], sync([host, *pair], RATE)
    assert apart.offsets[1] == apart.offsets[2]
    for left, right in whole, apart.tracks[1:]:
        assert snr(left[3 * RATE : -RATE], -np.roll(right, -3)[3 * RATE : -RATE]) > 40


def test_a_loud_channel_with_other_sound_is_passed_over():
    host, guest = close_microphones()
    timecode = np.sign(np.random.default_rng(0).normal(size=len(guest)))
    synced = sync([host, recorded(np.array([timecode, guest / 10]), 2, 60)], RATE)
    assert synced.drift_ppm[1] == pytest.approx(60, abs=0.2)


def test_tracks_meet_through_a_third():
    host, guest = close_microphones()
    synced = sync([host[: 15 * RATE], host[25 * RATE :][:-9], recorded(guest, 1, 40)], RATE)
    assert synced.offsets == pytest.approx([0, 25, 1], abs=0.003)


@pytest.mark.parametrize("kind", ["another talk", "silence", "one jingle", "equal length"])
def test_what_shares_no_sound_is_refused_by_name(kind):
    host, guest = close_microphones()
    other = close_microphones(seed=1)[0][: None if kind == "equal length" else -99].copy()
    other *= kind != "silence"
    if kind == "one jingle":
        other[: 6 * RATE] = host[: 6 * RATE]
    with pytest.raises(BssError, match=r"^track 2 shares no sound with track 1 or track 3"):
        sync([host, other, guest], RATE)


def test_the_command_writes_each_track_under_its_name_and_in_its_format(bss):
    host, guest = close_microphones()
    for folder in "ab":
        Path(folder).mkdir()
    fine = host[2 * RATE :] + np.float64(1e-9)
    save("a/take.wav", fine, RATE, "DOUBLE")
    save("b/TAKE.flac", recorded(np.array([guest, guest / 2]), 0, 90, 6000), 6000, "PCM_16")
    printed = bss("sync", "a/take.wav", "b/TAKE.flac", "--json")
    first, second = json.loads(printed.out)["results"]
    assert [first["outputs"], second["outputs"]] == [["synced/a-take.wav"], ["synced/b-TAKE.wav"]]
    assert (first["offset"], first["drift_ppm"]) == (0, 0)
    assert second["offset"] == pytest.approx(-2, abs=0.001)
    assert second["drift_ppm"] == pytest.approx(90, abs=0.2)
    assert "b/TAKE.flac started 2.000 s earlier" in printed.err
    kept, moved = read("synced/a-take.wav", "float64")[0], soundfile.info("synced/b-TAKE.wav")
    np.testing.assert_array_equal(kept[kept != 0], fine)
    assert (moved.subtype, moved.channels, moved.samplerate) == ("PCM_16", 2, RATE)
    assert moved.frames == len(kept) == pytest.approx(len(host), abs=8)


def test_every_output_gets_the_timecode_of_the_common_start(bss):
    host, guest = close_microphones()  # which these files will call 16 kHz
    field_recording("host.wav", host[None, 32000:], timecode=100_000)
    field_recording("guest.wav", guest[None], timecode=7)
    bss("sync", "host.wav", "guest.wav")
    assert timecode_in("synced/host.wav") == timecode_in("synced/guest.wav")
    assert timecode_in("synced/host.wav") == pytest.approx(68_000, abs=8)


def test_the_command_refuses_and_writes_nothing(bss):
    host, other = close_microphones()[0], close_microphones(seed=1)[0].copy()
    tracks = save("host.wav", host, RATE), save("other.wav", other, RATE)
    assert "other.wav shares no sound with host.wav" in bss("sync", *tracks, status=1).err
    assert "two or more" in bss("sync", "host.wav", status=2).err
    other[RATE] = np.nan
    save("other.wav", other, RATE)
    assert "other.wav: channel 1 holds NaN at 1.000 s" in bss("sync", *tracks, status=1).err
    assert not list(Path().glob("synced/*"))


def test_join_separates_what_sync_would_write(bss):
    host, guest = close_microphones()[:, : 12 * RATE]
    tracks = save("a.wav", host, RATE), save("b.wav", recorded(guest, 1, 80, 7000), 7000)
    bss("sync", *tracks)
    bss("separate", "--join", *tracks, "-n", 2, "-p", "fast", "--start", 2)
    assert_sums(stems_in("separated/a"), stems_in("synced")[:, 0, 2 * RATE :])


@pytest.mark.parametrize("kind", ["unlike", "unused", "held notes", "moving"])
def test_twins_are_trusted_to_come_from_one_recorder(kind):
    host = close_microphones()[0]
    held = np.resize(tune([60, 64], 1, decay=0), len(host))
    walk = np.arange(len(host)) + 4 * np.sin(np.arange(len(host)) / (9 * RATE))
    pair = {
        "unlike": [host, close_microphones(seed=1)[0]],
        "unused": [host, 0 * host],
        "held notes": [held, np.roll(held, 9)],
        "moving": [host, np.interp(walk, np.arange(len(host)), host)],
    }[kind]
    tracks = [array_recording(track, RATE) for track in pair]
    np.testing.assert_array_equal(read_whole(SyncedRecording(tracks, Journal())), np.float32(pair))
