import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.linalg import convolution_matrix, toeplitz
from scipy.signal import chirp, sawtooth
from signals import RATE, duet, read, save, snr, tune, voices

from bsscli import BssError
from bsscli.api.restoring import declick, inpaint
from bsscli.restoration import burst_repair, click_repair, gaps

CLICKS = np.arange(1500, 47000, 3700)
BEEPS = {9000: 5000, 21000: 6100, 37000: 4300}


def music():
    return duet().sum(axis=0) + 1e-4 * np.random.default_rng(0).standard_normal(48000)


def clicked():
    audio = music()
    audio[CLICKS[:, None] + np.arange(8)] += np.random.default_rng(1).uniform(
        -0.4, 0.4, (len(CLICKS), 8)
    )
    return audio


def beeped():
    audio = music()
    for start, hz in BEEPS.items():
        audio[start : start + 640] += (
            0.3 * np.hanning(640) ** 0.2 * np.sin(2 * np.pi * hz / RATE * np.arange(640))
        )
    return audio


def changed(before, after):
    return np.flatnonzero((read(before, "float64") != read(after, "float64")).any(axis=0))


@pytest.mark.parametrize(("method", "least"), [("ar", 25), ("unwrap", 12), ("hrnmf", 12)])
def test_declick_repairs_the_clicks_alone(bss, method, least):
    bss(
        "declick",
        save("in.wav", clicked()),
        "-o",
        "out.wav",
        "-m",
        method,
        "--removed",
        "clicks.wav",
    )
    assert snr(music(), read("out.wav")[0]) > snr(music(), clicked()) + least
    assert abs(changed("in.wav", "out.wav")[:, None] - CLICKS).min(axis=1).max() < 50
    np.testing.assert_allclose(read("out.wav") + read("clicks.wav"), read("in.wav"), atol=1e-6)


def test_clicks_at_the_seams_of_pieces(bss, monkeypatch):
    monkeypatch.setattr(click_repair, "PIECE_SECONDS", 0)
    found = json.loads(
        bss("declick", save("in.wav", np.tile(clicked(), 3)), "-o", "out.wav", "--json").out
    )
    assert found["results"][0]["regions"] == 3 * len(CLICKS)
    assert snr(np.tile(music(), 3), read("out.wav")[0]) > snr(music(), clicked()) + 25


@pytest.mark.parametrize("method", ["cauchy-nmf", "levy-nmf", "rpca"])
def test_inpaint_removes_beeps_alone(bss, method):
    bss("inpaint", save("in.wav", beeped()), "-o", "out.wav", "-m", method, "--no-tones")
    assert snr(music(), read("out.wav")[0]) > snr(music(), beeped()) + 15
    assert abs(changed("in.wav", "out.wav")[:, None] - list(BEEPS)).min(axis=1).max() < 1500


@pytest.mark.parametrize(("command", "least"), [("declick", 45), ("inpaint", 45)])
def test_clean_speech_is_left_alone(bss, command, least):
    bss(command, save("in.wav", speech := voices()[:, 0]), "-o", "out.wav")
    assert snr(speech, read("out.wav")) > least


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE", "ULAW"])
def test_other_channels_and_the_format_are_kept(bss, subtype):
    bss("declick", save("in.wav", [music(), clicked()], subtype=subtype), "-o", "out.wav")
    assert soundfile.info("out.wav").subtype == subtype
    np.testing.assert_array_equal(*(read(name, "float64")[0] for name in ("in.wav", "out.wav")))
    assert 0 < len(changed("in.wav", "out.wav")) < 600


@pytest.mark.parametrize(("command", "damaged"), [("declick", clicked), ("inpaint", beeped)])
def test_saved_labels_guide_a_repair(bss, command, damaged):
    save("in.wav", [music(), damaged()])
    bss(command, "in.wav", "-o", "found.wav", "--save-labels", "labels.txt")
    bss(command, "in.wav", "-o", "marked.wav", "--labels", "labels.txt")
    assert snr(music(), read("marked.wav")[1]) > snr(music(), damaged()) + 15
    np.testing.assert_array_equal(read("marked.wav")[0], read("in.wav")[0])


@pytest.mark.parametrize(
    "content",
    [
        b"0.5\t0.501\tclick\n",
        b"\xef\xbb\xbf0,500000\t0,501000\t\xe9\r\n\\\t-1.000000\t-1.000000\r\n\r\n",
        b"0.5,0.501,click",
        "0.5 0.501".encode("utf-16"),
    ],
)
def test_labels_as_people_save_them(bss, content):
    Path("labels.txt").write_bytes(content)
    bss("declick", save("in.wav", music()), "-o", "out.wav", "--labels", "labels.txt")
    assert set(changed("in.wav", "out.wav")) == set(range(8000, 8016))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("click here", "line 1"),
        ("2\t1", "from 2 to 1"),
        ("9\t9.01", "audio ends"),
        ("1\t2", "bss inpaint"),
    ],
)
def test_bad_labels(bss, text, cause):
    Path("labels.txt").write_text(text)
    assert (
        cause
        in bss(
            "declick", save("in.wav", music()), "-o", "out.wav", "--labels", "labels.txt", status=1
        ).err
    )
    assert not Path("out.wav").exists()


@pytest.mark.parametrize("command", ["declick", "inpaint"])
def test_silence_and_the_input_survive(bss, command):
    save("in.wav", np.zeros(5000))
    assert "is an input" in bss(command, "in.wav", "-o", "./in.wav", status=1).err
    assert "repaired 0" in bss(command, "in.wav", "-o", "out.wav").err


def speech():
    audio = voices()[0, 0, : 5 * RATE].astype(float)
    return audio / audio.std()


def pulse_train(kind, hz):
    """Two notes with vibrato, at 44.1 kHz."""
    time = np.arange(44100) / 44100
    phase = 2 * np.pi * np.cumsum(hz * (1 + 0.004 * np.sin(30 * time))) / 44100
    partials = np.arange(1, 19000 // hz)[:, None]
    horn = (np.cos(partials * phase) * np.exp(-partials * hz / 3000)).sum(axis=0)
    notes = (horn / horn.max() if kind == "horn" else sawtooth(phase)) * np.interp(
        time % 0.5, (0, 0.01, 0.4, 0.45), (0, 1, 1, 0)
    )
    return notes + 1e-3 * np.random.default_rng(0).normal(size=len(time))


def crackle(length, level):
    """Two hundred damped rings a second, mostly small, over hiss."""
    random, time = np.random.default_rng(2), np.arange(24)
    noise = 0.05 * random.normal(size=length)
    for start in random.integers(0, length - 24, 200 * length // RATE):
        ring = np.cos(random.uniform(1, 2.5) * time + random.uniform(0, 6)) * np.exp(-time / 2)
        noise[start : start + 24] += random.lognormal() * ring
    return level * noise / noise.std()


@pytest.mark.parametrize(("method", "least"), [("ar", 7), ("unwrap", 3), ("hrnmf", 3)])
def test_dense_crackle_goes(method, least):
    worn = music() + crackle(48000, 0.01)
    assert snr(music(), declick(worn, RATE, method=method).audio) > snr(music(), worn) + least


@pytest.mark.parametrize("method", ["ar", "unwrap", "hrnmf"])
def test_faint_clicks_are_not_made_worse(method):
    faint = music() + 0.02 * (clicked() - music())
    assert snr(music(), declick(faint, RATE, method=method).audio) > snr(music(), faint) + 2


@pytest.mark.parametrize("method", ["ar", "unwrap", "hrnmf"])
def test_each_method_predicts_a_marked_dropout(method):
    clean, starts = tune([69], 1.5, decay=0.3, brightness=2), np.arange(3000, 22000, 4500)
    lost, damaged = (starts[:, None] + np.arange(100)).ravel(), clean.copy()
    damaged[lost] = 0
    labels = [(start / RATE, (start + 100) / RATE) for start in starts]
    assert snr(clean[lost], declick(damaged, RATE, labels=labels, method=method).audio[lost]) > 8


@pytest.mark.parametrize("hz", [41, 87, 440])
@pytest.mark.parametrize("kind", ["horn", "sawtooth"])
def test_pulses_that_recur_with_the_pitch_stay(kind, hz):
    clean = pulse_train(kind, hz)
    assert snr(clean, declick(clean, 44100).audio) > 45
    damaged = clean.copy()
    damaged[((np.array([0.1, 0.3, 0.7]) * hz // 1 + 0.5) * 44100 / hz).astype(int)] += 3
    assert snr(clean, declick(damaged, 44100).audio) > snr(clean, damaged) + 5


def test_a_higher_threshold_finds_fewer_clicks():
    worn = music() + crackle(48000, 0.01)
    low, usual, high = (len(declick(worn, RATE, threshold=bar).damage) for bar in (4, 7, 30))
    assert low >= usual > high


def test_gaps_are_filled_as_by_dense_algebra():
    signal, order, size, gap = music()[:4000] * 10, 12, 1024, np.array([[2000, 2020]])
    damaged = signal.copy()
    damaged[2000:2020] += np.hanning(20)
    window = damaged[2010 - size // 2 :][:size] * np.hanning(size)
    lags = np.array([window[lag:] @ window[: size - lag] for lag in range(order + 1)])
    lags[0] *= 1 + 1e-9
    taps = np.append(1, -np.linalg.solve(toeplitz(lags[:-1]), lags[1:]))
    errors, spread = np.convolve(damaged, taps)[2000 : 2020 + order], convolution_matrix(taps, 20)
    # Floors far above any loading that the click calls for leave one linear problem.
    floors = np.linspace(1e13, 2e13, 20)
    click = np.linalg.solve(spread.T @ spread + np.diag(floors), spread.T @ errors)
    _, evidence = gaps.filled(damaged, damaged, gap, size, order, 1, floors)
    np.testing.assert_allclose(
        [evidence.before[0], evidence.energy[0]], [errors @ errors, click @ click], 1e-5
    )


def tone(kind, seconds):
    time = np.arange(round(seconds * RATE)) / RATE
    waves = {
        "beep": np.sin(2000 * np.pi * time + 1),
        "faded": np.sin(4600 * time) * np.minimum(np.minimum(time, time[::-1]) / 0.01, 1),
        "chirp": chirp(time, 900, seconds, 3000),
        "log": chirp(time, 4000, seconds, 700, "logarithmic"),
        "dial": np.sin(2 * np.pi * 852 * time) + np.sin(2 * np.pi * 1336 * time),
        "square": sum(np.sin(2 * np.pi * 700 * k * time) / k for k in range(1, 11, 2)),
        "noise": np.random.default_rng(0).normal(size=len(time)),
    }
    return waves[kind]


def with_burst(clean, kind, seconds, start=9000):
    burst, damaged = 4 * clean.std() * tone(kind, seconds), clean.copy()
    span = slice(start, start + len(burst))
    damaged[span] += burst
    return damaged, burst, span


def decibels_off(burst, error):
    return -20 * np.log10(abs(error @ burst) / (burst @ burst))


@pytest.mark.parametrize("clean", [speech, music])
@pytest.mark.parametrize(
    ("kind", "seconds", "slack"),
    [("beep", 0.1, 0), ("beep", 2, 0), ("faded", 0.5, 0.1), ("square", 1, 0), ("dial", 0.3, 0)],
)
def test_a_marked_beep_goes_and_the_sound_under_it_stays(clean, kind, seconds, slack):
    damaged, burst, span = with_burst(clean := clean(), kind, seconds)
    result = inpaint(damaged, RATE, labels=[(span.start / RATE - slack, span.stop / RATE + slack)])
    assert decibels_off(burst, (result.audio - clean)[span]) > 35
    assert snr(clean[span], result.audio[span]) > 6
    assert not result.removed[: span.start - round(slack * RATE)].any()


@pytest.mark.parametrize(
    "method", ["weighted-nmf", "cauchy-nmf", "levy-nmf", "rpca", "is-nmf", "kl-nmf"]
)
@pytest.mark.parametrize("kind", ["beep", "noise"])
def test_every_model_removes_a_long_marked_burst(method, kind):
    damaged, burst, span = with_burst(clean := speech(), kind, 1)
    labels = [(span.start / RATE, span.stop / RATE)]
    repaired = inpaint(damaged, RATE, labels=labels, method=method, tones=False).audio
    assert decibels_off(burst, (repaired - clean)[span]) > 15
    gain = snr(clean[span], repaired[span]) - snr(clean[span], damaged[span])
    assert snr(clean[span], repaired[span]) > 6 if kind == "beep" else gain > 8
    assert repaired[span] @ clean[span] > 0.1 * clean[span] @ clean[span]


def test_a_pure_note_under_a_marked_chirp_stays():
    clean, note = 0.1 * speech(), tone("faded", 0.7) * speech().std()
    clean[11000 : 11000 + len(note)] += note
    damaged, _, span = with_burst(clean, "chirp", 1)
    damaged -= 0.8 * (damaged - clean)
    repaired = inpaint(damaged, RATE, labels=[(span.start / RATE, span.stop / RATE)]).audio
    assert snr(clean[span], repaired[span]) > snr(clean[span], damaged[span]) + 20


@pytest.mark.parametrize("seconds", [0.2, 2])
@pytest.mark.parametrize("kind", ["beep", "faded", "chirp", "log", "dial"])
def test_unmarked_tones_are_found(kind, seconds):
    damaged, _, span = with_burst(clean := speech(), kind, seconds)
    result = inpaint(damaged, RATE)
    assert snr(clean, result.audio) > snr(clean, damaged) + 25
    assert result.damage[0].start == pytest.approx(span.start / RATE, abs=0.01)


@pytest.mark.parametrize("brightness", [0.5, 1, 3])
def test_held_notes_are_not_beeps(brightness):
    notes = tune([0, 76, 0, 81, 69, 0], 0.8, decay=0, brightness=brightness)
    audio = notes + 0.01 * np.resize(speech(), len(notes))
    assert snr(audio, inpaint(audio, RATE).audio) > 45


@pytest.mark.parametrize("marked", [False, True])
def test_beeps_at_the_seams_of_pieces(monkeypatch, marked):
    monkeypatch.setattr(burst_repair, "PIECE_SECONDS", 0)
    clean, spans = np.tile(speech(), 4), []
    damaged = clean
    for start in range(RATE, 17 * RATE, 50000):
        spans.append((start / RATE, start / RATE + 1.5))
        damaged = damaged + with_burst(clean, "beep", 1.5, start)[0] - clean
    result = inpaint(damaged, RATE, labels=spans if marked else None)
    assert len(result.damage) == len(spans)
    assert snr(clean, result.audio) > 20


def test_the_summary_counts_only_what_was_repaired(bss):
    hiss = 0.01 * np.random.default_rng(0).normal(size=48000)
    Path("labels.txt").write_text("0.5625\t0.7625\n2\t2.5\n")
    save("in.wav", [hiss, with_burst(hiss, "beep", 0.2)[0]])
    run = bss("inpaint", "in.wav", "-o", "out.wav", "--labels", "labels.txt", "--json")
    result = json.loads(run.out)["results"][0]
    assert (result["regions"], result["unrepaired"]) == (1, 1)
    assert "1 of the labels unrepaired, at 2.000 s" in run.err


@pytest.mark.parametrize(("function", "damaged"), [(declick, clicked), (inpaint, beeped)])
def test_the_functions_do_as_the_commands_do(bss, function, damaged):
    audio = np.array([music(), damaged()], np.float32)
    bss(function.__name__, save("in.wav", audio), "-o", "out.wav")
    result = function(audio, RATE)
    np.testing.assert_allclose(result.audio, read("out.wav"), atol=1e-6)
    assert {found.channel for found in result.damage} == {1}
    again = function(audio, RATE, labels=result.damage).audio
    assert snr(music(), again[1]) > snr(music(), damaged()) + 15


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": [(2, 1)]}, "a label is"),
        ({"labels": (1, 2)}, "a label is"),
        ({"labels": [(1, 2, None, 1)]}, "a label is"),
        ({"labels": [(0, 11)]}, "at most 10 s"),
        ({"labels": [(0, 1)], "threshold": 5}, "no effect"),
        ({"method": "weighted-nmf"}, "must be told"),
        ({"removed": "x.wav"}, "command line only"),
    ],
)
def test_bad_calls(options, cause):
    with pytest.raises(BssError, match=cause):
        inpaint(np.tile(music(), 4), RATE, **options)
