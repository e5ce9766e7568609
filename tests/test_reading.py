"""All the audio of a file, or a refusal."""

import os
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile
from signals import BSS, assert_sums, read, save, shared, stems_in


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
