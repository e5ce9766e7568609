"""All the audio of a file, or a refusal."""

import os
import signal
import struct
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from media import chunk, decoded, encoded, tones, wave
from signals import BSS, assert_sums, modules_loaded_by, read, save, shared, stems_in

from bsscli import BssError


def with_nan(mix):
    mix[1, 8000] = np.nan
    return save("bad.wav", mix)


def cut(path, share=0.6):
    os.truncate(path, int(share * Path(path).stat().st_size))
    return path


def extended(path, before=b"", after=b""):
    Path(path).write_bytes(before + Path(path).read_bytes() + after)
    return path


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (with_nan, "channel 2 holds NaN at 0.500 s"),
        (lambda mix: save("bad.wav", mix[:, :100]), "the minimum is 1024"),
        (lambda mix: save("bad.wav", np.tile(mix, (17, 1))), "--channels"),
        (lambda mix: "missing.wav", "No such file"),
        (lambda mix: ".", "directory"),
        (lambda mix: __file__, "ffmpeg -i"),
        (lambda mix: cut(save("bad.wav", mix)), "-rf64 auto"),
        (lambda mix: cut(save("bad.flac", mix, subtype="PCM_16")), "cut short"),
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
            continue
        if frames < 1024:
            assert path.name in bss("separate", path, status=1).err
        else:
            bss("separate", path, "--duration", 0.6, "--preset", "fast", "--force")
            stems = stems_in(Path("separated", path.stem))
            assert_sums(stems, read(path)[:, : stems.shape[2]])


AUDIO = tones() + 0.02 * np.random.default_rng(0).normal(size=(2, 32000)).astype("f4")
ID3V1, ID3V2 = b"TAG" + b"x" * 125, b"ID3\3\0\0\0\0\1\0" + bytes(128)
APE = b"y" * 20000 + b"APETAGEX" + struct.pack("<IIII8x", 2000, 20032, 0, 0)
MAKERS = {
    **{
        name: lambda path: save(path, AUDIO, subtype="PCM_16")
        for name in ("wav", "rf64", "w64", "aiff", "caf", "au", "flac", "nist", "voc", "avr")
    },
    "ogg": lambda path: save(path, AUDIO, subtype="VORBIS"),
    "opus": lambda path: save(path, AUDIO, subtype="OPUS", format="OGG"),
    "mp3": lambda path: save(path, AUDIO, subtype="MPEG_LAYER_III"),
    "m4a": lambda path: encoded(path, AUDIO, "aac"),
    "mp4": lambda path: encoded(path, AUDIO, "aac", video=3, movflags="faststart"),
    "mov": lambda path: encoded(path, AUDIO, "pcm_s24le", video=2, movflags="faststart"),
    "mkv": lambda path: encoded(path, AUDIO, "flac", video=3),
    "avi": lambda path: encoded(path, AUDIO, "pcm_s16le", video=2),
    "oga": lambda path: encoded(path, AUDIO, "flac"),
}


def assert_holds(found, expected):
    assert found.shape == expected.shape
    assert np.std(found - expected) < 0.03  # the noise is what a lossy codec gets wrong


@pytest.mark.parametrize("kind", MAKERS)
def test_whole_from_any_start_and_refused_when_cut(kind):
    path = MAKERS[kind](f"in.{kind}")
    whole = decoded(path)
    assert_holds(whole[:, :32000], AUDIO)
    assert whole.shape[1] < 32000 + 1024 * (kind in ("m4a", "mp4")) + 1
    np.testing.assert_allclose(decoded(path, 12345), whole[:, 12345:], atol=0.01)
    for share in 0.9, 0.5:
        with pytest.raises(BssError, match="cut short"):
            decoded(cut(path, share))


@pytest.mark.parametrize("kind", ["wav", "aiff", "w64", "flac", "ogg", "mp3", "au"])
@pytest.mark.parametrize("after", [ID3V1, APE + ID3V1, bytes(30000), b"\n"], ids=len)
def test_tags_and_padding_at_the_end_are_no_damage(kind, after):
    whole = decoded(path := MAKERS[kind](f"in.{kind}"))
    found = decoded(extended(path, after=after))
    np.testing.assert_array_equal(found[:, :32000], whole)
    assert found.shape[1] <= 32000 + 1152 * (kind == "mp3")  # FFmpeg may keep the last frame whole


@pytest.mark.parametrize("kind", ["wav", "flac"])
def test_a_tag_at_the_start(kind):
    assert_holds(decoded(extended(MAKERS[kind](f"in.{kind}"), ID3V2)), AUDIO)


def test_a_long_header_does_not_hide_a_cut():
    comment = chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"x" * 1900) * 3)
    with pytest.raises(BssError, match="cut short"):
        decoded(cut(wave("in.wav", AUDIO, comment)))


@pytest.mark.parametrize("kind", ["ogg", "opus", "mp3", "oga"])
def test_joined_streams_are_read_to_the_end(kind):
    first = Path(MAKERS[kind](f"a.{kind}")).read_bytes() + ID3V1 * (kind == "mp3")
    found = decoded(path := extended(MAKERS[kind](f"b.{kind}"), first))
    assert 0 <= found.shape[1] - 64000 < 3000 * (kind == "mp3") + 1
    assert_holds(found[:, :32000], AUDIO)
    np.testing.assert_allclose(decoded(path, 40000), found[:, 40000:], atol=0.01)


@pytest.mark.parametrize("kind", ["wav", "aiff", "w64", "caf", "flac", "au", "m4a"])
def test_other_joined_files_are_refused(kind):
    path = MAKERS[kind](f"in.{kind}")
    with pytest.raises(BssError, match="cut short or damaged"):
        decoded(extended(path, Path(path).read_bytes()))


def test_joined_streams_of_two_rates():
    other = Path(save("a.ogg", AUDIO, 8000, "VORBIS")).read_bytes()
    with pytest.raises(BssError, match="differ in rate"):
        decoded(extended(MAKERS["ogg"]("b.ogg"), other))


@pytest.mark.parametrize("kind", ["flac", "ogg", "opus", "mp3", "m4a"])
def test_a_hole_in_the_middle(kind):
    path = Path(MAKERS[kind](f"in.{kind}"))
    content = bytearray(path.read_bytes())
    middle = len(content) * 3 // 5
    content[middle : middle + 1500] = bytes(1500)
    path.write_bytes(content)
    with pytest.raises(BssError, match="damaged"):
        decoded(path)


def test_an_mp3_that_states_no_length():
    quiet_first = np.concatenate([AUDIO, 0 * AUDIO, AUDIO], axis=1)
    assert decoded(encoded("in.mp3", quiet_first, "libmp3lame", write_xing="0")).shape[1] >= 96000


def test_a_stale_size_is_refused_and_no_size_is_read():
    with pytest.raises(BssError, match=r"88000 bytes follow.*-ignore_length 1"):
        decoded(wave("in.wav", AUDIO, size=40000))
    for size in 0, 2**31, 2**32 - 1, 0x7FFFF000:
        assert_holds(decoded(wave("in.wav", AUDIO, size=size)), AUDIO)


def test_a_caf_stream_of_unknown_length():
    content = Path(MAKERS["caf"]("in.caf")).read_bytes()
    place = content.index(b"data") + 4
    for size in struct.pack(">Q", 4), b"\xff" * 8:
        Path("in.caf").write_bytes(content[:place] + size + content[place + 8 :])
        assert_holds(decoded("in.caf"), AUDIO)


def test_a_stale_count_in_flac():
    content = bytearray(Path(MAKERS["flac"]("in.flac")).read_bytes())
    content[22:26] = struct.pack(">I", 8192)
    Path("in.flac").write_bytes(content)
    with pytest.raises(BssError, match="bytes follow"):
        decoded("in.flac")


def test_a_few_stray_bytes_are_named(bss):
    said = bss("declick", wave("in.wav", AUDIO, after=b"\1\2\3" * 9), "-o", "out.wav").err
    assert "left out 27 bytes" in said
    assert read("out.wav").shape == AUDIO.shape


@pytest.mark.parametrize("size", [None, 2**32 - 1], ids=["wrapped", "placeholder"])
def test_a_wav_past_4_gib(size):
    content = Path(wave("in.wav", AUDIO, size=size)).read_bytes()
    with Path("in.wav").open("r+b") as sparse:
        sparse.seek(44 + 2**32)
        sparse.write(content[44:] + chunk(b"LIST", b"INFO") * (size is None))
    assert_holds(decoded("in.wav", 2**30), AUDIO)


def test_a_chunk_without_its_padding():
    odd = chunk(b"note", b"abc")[:-1]
    assert_holds(decoded(wave("in.wav", AUDIO, after=odd + chunk(b"JUNK", b"x" * 9000))), AUDIO)


def test_extensible_floats_in_w64():
    surround = tones(6)
    np.testing.assert_array_equal(
        decoded(encoded("in.w64", surround, "pcm_f32le", "5.1")), surround
    )


def test_a_phones_recording_is_separated_and_repaired(bss, mix):
    level = 0.5 / abs(mix).max()
    bss("separate", encoded("memo.m4a", mix * level, "aac"))
    assert_sums(stems_in("separated/memo"), decoded("memo.m4a"))
    bss("declick", encoded("lossless.m4a", tones(), "alac"), "-o", "out.wav")
    assert soundfile.info("out.wav").subtype == "PCM_24"
    np.testing.assert_array_equal(read("out.wav"), decoded("lossless.m4a"))


def test_further_tracks_and_gaps_are_named(bss):
    path = encoded("in.mkv", AUDIO, "flac", tracks=2, gap=0.5)
    said = bss("declick", path, "-o", "out.wav").err
    assert "2 sound tracks" in said
    assert "gaps" in said
    assert abs(read("out.wav").shape[1] - 40000) <= 16  # Matroska counts in milliseconds


def test_a_playlist_leads_nowhere():
    save("other.wav", AUDIO)
    Path("list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(BssError, match="not readable"):
        decoded("list.wav")


def test_a_plain_wav_or_flac_needs_no_other_decoder():
    for path in MAKERS["wav"]("in.wav"), MAKERS["flac"]("in.flac"):
        assert "av" not in modules_loaded_by("declick", path, "-o", "out.wav")


def test_reading_as_on_windows_leaves_nothing_open(monkeypatch):
    monkeypatch.setattr("bsscli.inputs.formats.libsndfile.BY_DESCRIPTOR", False)
    monkeypatch.delattr("os.dup")
    before = len(list(Path("/dev/fd").iterdir()))
    for kind in "wav", "flac", "ogg":
        assert_holds(decoded(MAKERS[kind](f"in.{kind}")), AUDIO)
    assert len(list(Path("/dev/fd").iterdir())) == before
    monkeypatch.undo()


def test_an_interrupted_capture_is_kept(tmp_path):
    content = Path(wave("live.wav", AUDIO, size=2**31)).read_bytes()
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*BSS, "separate", "-"], env=environment, **pipes) as process:
        process.stdin.write(content)
        process.stdin.flush()
        while sum(path.stat().st_size for path in Path().glob("bss-*")) < len(content):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        said = process.stderr.read().decode()
    (kept,) = tmp_path.glob("bss-*")
    assert (process.returncode, kept.read_bytes()) == (130, content)
    assert str(kept) in said
    subprocess.run(
        [*BSS, "declick", "-", "-o", "a.wav"], input=content, env=environment, check=True
    )
    assert list(tmp_path.glob("bss-*")) == [kept]
