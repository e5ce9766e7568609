import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from signals import RATE, duet, read, save, snr, voices

from bsscli.restoration import click_repair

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


@pytest.mark.parametrize(("method", "least"), [("ar", 25), ("unwrap", 8), ("hrnmf", 5)])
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
    bss("inpaint", save("in.wav", beeped()), "-o", "out.wav", "-m", method)
    assert snr(music(), read("out.wav")[0]) > snr(music(), beeped()) + 15
    assert abs(changed("in.wav", "out.wav")[:, None] - list(BEEPS)).min(axis=1).max() < 1500


@pytest.mark.parametrize(("command", "least"), [("declick", 40), ("inpaint", 25)])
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
        ("1,5\tn/a", "line 1"),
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
