import os
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly
from signals import BSS, RATE, assert_sums, gain, read, room, save, shared, stems_in

import bsscli
from bsscli.settings.methods import METHODS

IMAGES = room(2, 2, 3)


def silence(images, at):
    return np.insert(images, np.full(3 * RATE, at), 0, axis=2)


SPOILT = {
    "dead first channel": (
        lambda x: x[:, [0, 0, 1]] * np.float32([[0], [1], [1]]),
        "channel 1 is silent",
    ),
    "copy": (lambda x: x[:, [0, 0, 1]], "channel 2 is a copy"),
    "inverted copy": (lambda x: x[:, [0, 1, 0]] * np.float32([[1], [1], [-0.3]]), "inverted copy"),
    "silent start": (lambda x: silence(x, 0), ""),
    "silent middle": (lambda x: silence(x, 20000), ""),
    "silent end": (lambda x: silence(x, x.shape[2]), ""),
    "faint": (lambda x: x * np.float32(1e-9), ""),
    "huge": (lambda x: x * np.float32(32768), ""),
}


@pytest.mark.parametrize("name", SPOILT)
def test_usual_quality(name):
    images = SPOILT[name][0](IMAGES)
    mix, level = images.sum(axis=0), images.std()
    result = bsscli.separate(mix, RATE)
    assert_sums(result.stems, mix)
    assert gain(images[:, 1] / level, result.stems[:, 1] / level, mix[1] / level) > 17
    assert SPOILT[name][1] in result.notices[0]


def test_offset():
    mix = IMAGES.sum(axis=0) + np.float32([[0.3], [-0.1]])
    stems = bsscli.separate(mix, RATE).stems
    assert_sums(stems, mix)
    assert gain(IMAGES[:, 0], stems[:, 0] - np.float32(0.15), IMAGES[:, 0].sum(axis=0)) > 17


def test_low_passed_at_192_khz():
    stems = bsscli.separate(
        resample_poly(IMAGES.sum(axis=0), 12, 1, axis=1), 192000, ref_mic=1
    ).stems
    assert (
        gain(IMAGES[:, 0], resample_poly(stems[:, 0], 1, 12, axis=1), IMAGES[:, 0].sum(axis=0)) > 12
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["silent", "impulse", "tones", "clipped", "brief"])
def test_degenerate_audio_keeps_the_promises(method, kind):
    time = np.arange(6000)
    mix = {
        "silent": np.zeros((2, 6000)),
        "impulse": np.array([time == 900, time == 4000]),
        "tones": np.sin([0.1 * time, 0.1 * time + 1]),
        "clipped": np.sign(IMAGES.sum(axis=0)[:, :6000]),
        "brief": IMAGES.sum(axis=0)[:, :1024],
    }[kind].astype(np.float32)
    assert_sums(bsscli.separate(mix, RATE, method=method).stems, mix)


def test_lacking_channels_names_a_method_that_works(bss):
    save("mix.wav", IMAGES.sum(axis=0)[[0, 0]])
    assert "Try --method nmf" in bss("separate", "mix.wav", "-m", "ilrma", status=1).err
    assert "chose nmf" in bss("separate", "mix.wav").err


def with_nan(mix):
    mix[1, 8000] = np.nan
    return save("bad.wav", mix)


def cut(name, subtype):
    def make(mix):
        content = Path(save(name, mix, subtype=subtype)).read_bytes()
        Path(name).write_bytes(content[: len(content) // 2])
        return name

    return make


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (with_nan, "channel 2 holds NaN at 0.500 s"),
        (lambda mix: save("bad.wav", mix[:, :100]), "the minimum is 1024"),
        (lambda mix: save("bad.wav", np.tile(mix, (17, 1))), "--channels"),
        (lambda mix: "missing.wav", "No such file"),
        (lambda mix: ".", "directory"),
        (lambda mix: __file__, "ffmpeg -i"),
        *(
            (cut(f"bad.{name}", "PCM_16"), "cut short")
            for name in ("wav", "aiff", "flac", "rf64", "w64", "au")
        ),
        (cut("bad.ogg", "VORBIS"), "cut short"),
        (cut("bad.mp3", "MPEG_LAYER_III"), "cut short"),
    ],
)
def test_bad_audio_is_refused_in_one_line(bss, mix, make, cause):
    name = make(mix)
    error = bss("separate", name, status=1).err.splitlines()[-1]
    assert name in error
    assert cause in error
    assert not Path("separated").exists()


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("flac", "PCM_24"), ("ogg", "VORBIS"), ("mp3", "MPEG_LAYER_III"), ("rf64", "PCM_16")],
)
def test_other_formats(bss, mix, name, subtype):
    bss("separate", save(f"in.{name}", mix, subtype=subtype))
    assert_sums(stems_in("separated/in"), read(f"in.{name}"))


def without_length(path):
    content = bytearray(Path(path).read_bytes())
    for place in 4, content.index(b"data") + 4:
        content[place : place + 4] = b"\xff" * 4
    return bytes(content)


def test_standard_input_without_a_length(mix):
    subprocess.run([*BSS, "separate", "-"], input=without_length("mix.wav"), check=True)
    assert_sums(stems_in("separated/stdin"), mix)


def test_flac_without_a_length(bss, mix):
    content = bytearray(Path(save("in.flac", mix, subtype="PCM_24")).read_bytes())
    content[22:26] = bytes(4)
    Path("in.flac").write_bytes(content)
    bss("separate", "in.flac", "--start", 0.5)
    assert_sums(stems_in("separated/in"), mix[:, 8000:])


def test_fifo(bss, mix):
    os.mkfifo("pipe.wav")
    threading.Thread(
        target=Path("pipe.wav").write_bytes, args=[without_length("mix.wav")], daemon=True
    ).start()
    bss("separate", "pipe.wav")
    assert_sums(stems_in("separated/pipe"), mix)


def test_public_format_samples(bss):
    for path in sorted(shared("wav-samples").glob("*.[aw][ia][fv]")):
        try:
            frames = soundfile.info(path).frames
        except soundfile.LibsndfileError:
            assert "ffmpeg -i" in bss("separate", path, status=1).err
            continue
        if frames < 1024:
            assert path.name in bss("separate", path, status=1).err
        else:
            bss("separate", path, "--duration", 0.6, "--preset", "fast")
            stems = stems_in(Path("separated", path.stem))
            assert_sums(stems, read(path)[:, : stems.shape[2]])
