"""Outputs keep what an editor needs to put them back on the timeline."""

import json
import struct
from contextlib import ExitStack
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from media import (
    IXML,
    TIMECODE,
    chunk,
    chunks_in,
    decoded,
    encoded,
    field_recording,
    metadata_of,
    probed,
    timecode_in,
    tones,
    wave,
)
from signals import RATE, read, room, save

from bsscli.inputs.audio_file import AudioFile
from bsscli.inputs.formats.metadata_readers import _picture_time
from bsscli.inputs.recording import FileRecording
from bsscli.outputs.placing import Placed
from bsscli.settings.common import Excerpt

CUES = [(0.25, "slate"), (0.4, "été")]
FAST = "--preset", "fast", "-n", 2


def quiet(channels):
    mix = room(2, channels, 2).sum(axis=0)
    return 0.5 * mix / abs(mix).max()


@pytest.mark.parametrize(
    ("command", "results"),
    [
        (("declick", "-o", "a.wav", "--removed", "b.wav"), "[ab].wav"),
        (("inpaint", "-o", "a.wav"), "a.wav"),
        (("separate", *FAST), "separated/in/*.wav"),
        (("separate", *FAST, "--bits", 24), "separated/in/*.wav"),
        (("refine", "in.wav", "--phase", "wiener"), "separated/in/*.wav"),
    ],
)
def test_a_field_recording_keeps_everything(bss, command, results):
    said = bss(command[0], field_recording("in.wav", quiet(4), 0x107), *command[1:]).err
    assert "not kept" not in said
    paths = list(Path().glob(results))
    assert paths
    for path in paths:
        tags, layout, cues = probed(path)
        assert (tags["title"], tags["time_reference"]) == ("Take7", str(TIMECODE))
        assert (layout, cues) == ("FL FR FC BC", CUES)
        found = chunks_in(path)
        assert found[b"iXML"] == IXML
        assert found[b"bext"].startswith(b"Scene 12") and found[b"bext"].endswith(b"A=PCM\r\n")
        assert b"Ren\xe9e" in found[b"INFO"]
        assert struct.pack("<I4s", 9600, b"rgn ") in found[b"adtl"]
        assert soundfile.SoundFile(path).software.startswith("bsscli")


def test_an_excerpt_moves_every_time_and_keeps_its_track(bss):
    field_recording("in.wav", quiet(2))
    bss("separate", "in.wav", *FAST, "--start", 0.5, "--ref-mic", 2)
    path = "separated/in/source1.wav"
    assert timecode_in(path) == TIMECODE + 8000
    assert metadata_of(path).cues == ((0, Fraction(1, 2), "été", ""),)
    xml = ElementTree.fromstring(chunks_in(path)[b"iXML"])
    assert int(xml.findtext(".//TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO")) == TIMECODE % 2**32 + 8000
    assert [[field.text for field in track] for track in xml.iter("TRACK")] == [["1", "Lav"]]
    assert (xml.findtext(".//TRACK_COUNT"), xml.findtext(".//SYNC_POINT_LOW")) == ("1", "4000")
    with ExitStack() as stack:
        assert AudioFile(path, stack).ref_mic == 2


def test_separate_recorders_take_the_timecode_of_any_that_has_one(bss):
    mix = room(2, 2, 6).sum(axis=0)
    mix = 0.5 * mix / abs(mix).max()
    tracks = wave("early.wav", mix[:1]), field_recording("late.wav", mix[1:, 8000:])
    offset = json.loads(bss("sync", *tracks, "--json").out)["results"][1]["offset"]
    bss("separate", *tracks, "--join", *FAST, "--start", 1)
    assert abs(timecode_in("synced/early.wav") - (TIMECODE - offset * RATE)) <= 1
    assert timecode_in("synced/late.wav") == timecode_in("synced/early.wav")
    assert timecode_in("separated/early/source1.wav") == timecode_in("synced/early.wav") + RATE
    cues = [float(cue.start) for cue in metadata_of("synced/late.wav").cues]
    assert cues == pytest.approx([0.75, 0.9], abs=0.003)


def test_a_common_start_before_midnight_at_another_rate():
    paths = wave("a.wav", tones()), field_recording("b.wav", tones(), timecode=RATE)
    with ExitStack() as stack:
        plain, timed = (FileRecording(path, Excerpt(), stack) for path in paths)
        timeline = Placed(plain, start=-1.0), Placed(timed, start=-3.0, speed=1.25)
        moved = [p._replace(timeline=timeline).metadata(48000, 480000, 16) for p in timeline]
    assert [each.timecode for each in moved] == [24 * 3600 - 2] * 2
    assert moved[1].cues[0].start == Fraction("3.25") / Fraction("1.25")


@pytest.mark.parametrize(
    ("kind", "lost"), [("flac", "iXML"), ("aiff", "iXML"), ("caf", "cues"), ("w64", "layout")]
)
def test_other_containers_keep_what_they_can_and_name_the_rest(bss, kind, lost):
    field_recording("in.wav", tones(4), 0x107)
    assert lost in bss("declick", "in.wav", "-o", f"out.{kind}").err.partition("not kept in")[2]
    np.testing.assert_array_equal(read(f"out.{kind}"), read("in.wav"))
    bss("declick", f"out.{kind}", "-o", "back.wav")
    assert timecode_in("back.wav") == TIMECODE
    for path in (f"out.{kind}", "back.wav") if kind != "w64" else ():
        tags, layout, _ = probed(path)
        assert (tags["title"], layout) == ("Take7", "FL FR FC BC")
    assert probed("back.wav")[2] == CUES * (kind in ("flac", "aiff"))
    assert kind != "flac" or probed("out.flac")[0]["artist"] == "Renée"


def test_rf64_keeps_it_too(bss, monkeypatch):
    monkeypatch.setattr("bsscli.outputs.writer.LARGEST_WAV", 100)
    bss("declick", field_recording("in.wav", tones(4), 0x107), "-o", "out.wav")
    assert soundfile.info("out.wav").format == "RF64"
    assert probed("out.wav")[1:] == ("FL FR FC BC", CUES)
    np.testing.assert_array_equal(decoded("out.wav"), read("in.wav"))


@pytest.mark.parametrize("output", ["out.wav", "out.flac"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: save("in.ogg", tones(6)[[0, 2, 1, 4, 5, 3]], subtype="VORBIS"),
        lambda: encoded("in.opus", tones(6), "libopus", "5.1"),
        lambda: encoded("in.m4a", tones(6), "aac", "5.1"),
        lambda: encoded("in.caf", tones(6), "alac", "5.1"),
    ],
    ids=["vorbis", "opus", "aac", "alac"],
)
def test_each_channel_keeps_its_speaker(bss, make, output):
    bss("declick", make(), "-o", output)
    audio, rate = soundfile.read(output)
    pitches = abs(np.fft.rfft(audio, axis=0)).argmax(axis=0) * rate / len(audio)
    assert np.rint(pitches / 30)[[0, 1, 2, 4, 5]].tolist() == [1, 2, 3, 5, 6]  # LFE is filtered
    assert probed(output)[1] == "FL FR FC LFE BL BR"


@pytest.mark.parametrize(
    ("mask", "channels", "expected"),
    [(0x107, "3,4", 0x104), (0x107, "4,1,2", None), (0, "1,2,3,4", 0), (None, "1,2,3,4", None)],
)
def test_no_layout_is_made_up(bss, mask, channels, expected):
    bss("separate", wave("in.wav", quiet(4), mask=mask), *FAST, "--channels", channels)
    fmt = chunks_in("separated/in/source1.wav")[b"fmt "]
    assert (struct.unpack_from("<I", fmt, 20)[0] if len(fmt) == 40 else None) == expected


def test_b_format_stays_b_format(bss):
    content = Path(wave("in.wav", tones(4), mask=0)).read_bytes()
    guid = bytes.fromhex("010000002107d3118644c8c1ca000000")
    Path("in.wav").write_bytes(content[:44] + guid + content[60:])
    bss("declick", "in.wav", "-o", "out.wav")
    assert chunks_in("out.wav")[b"fmt "][20:] == bytes(4) + guid


def test_tags_and_a_large_cover_go_through_every_container(bss):
    cover = b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(300_000)
    size = bytes((len(cover) + 24) >> shift & 0x7F for shift in (21, 14, 7, 0))
    frame = b"APIC" + struct.pack(">I2x", len(cover) + 14) + b"\0image/png\0\3x\0" + cover
    tags = {"title": "Ünï", "composer": "Bach", "mood": "calm", "replaygain_track_gain": "1 dB"}
    content = Path(encoded("in.flac", tones(), "flac", tags=tags)).read_bytes()
    Path("in.flac").write_bytes(b"ID3\3\0\0" + size + frame + content)
    names = "in.flac", "a.wav", "b.flac", "c.aiff", "d.flac"
    for source, result in pairwise(names):
        assert "not kept" not in bss("declick", source, "-o", result).err
        assert len(soundfile.read(result)[0]) == 32000
    found = probed("d.flac")[0]
    assert {key: found.get(key) for key in tags} == tags | {"replaygain_track_gain": None}
    assert metadata_of("d.flac").cover == cover


@pytest.mark.parametrize("kind", ["wav", "flac", "aiff", "caf"])
def test_bulky_metadata_leaves_the_audio_readable(bss, kind):
    numbers = [struct.pack("<I", number) for number in range(5000)]
    points = b"".join(number * 2 + b"data" + bytes(8) + number for number in numbers)
    labels = b"".join(chunk(b"labl", number + b"a label of some length\0") for number in numbers)
    after = chunk(b"cue ", struct.pack("<I", 5000) + points) + chunk(b"LIST", b"adtl" + labels)
    wave("in.wav", tones(), after=after + chunk(b"LIST", b"INFO" + chunk(b"ICMT", b"x" * 200001)))
    said = bss("declick", "in.wav", "-o", f"out.{kind}").err
    np.testing.assert_array_equal(read(f"out.{kind}"), read("in.wav"))
    found = metadata_of(f"out.{kind}")
    if kind == "caf":
        assert "tags; cues" in said
    else:
        assert (len(found.cues), found.tags) == (5000, (("comment", "x" * 200001),))
    assert kind != "wav" or b"adtl" in chunks_in("out.wav")


def test_a_videos_timecode_becomes_bwfs(bss):
    tags = {"timecode": "10:00:00:05", "title": "Shot"}
    bss("declick", encoded("in.mov", tones(), "pcm_s16le", video=2, tags=tags), "-o", "out.wav")
    assert (timecode_in("out.wav"), probed("out.wav")[0]["title"]) == (36000.2 * RATE, "Shot")
    assert _picture_time("01:00:00;00", Fraction(30000, 1001)) == Fraction(107892 * 1001, 30000)


def test_unknown_and_outdated_chunks_are_named(bss):
    wave("in.wav", quiet(2), chunk(b"zzzz", b"?"), chunk(b"smpl", bytes(36)))
    assert "not kept in WAV: the zzzz chunk." in bss("declick", "in.wav", "-o", "out.wav").err
    assert b"smpl" in chunks_in("out.wav")
    assert "the smpl chunk" in bss("separate", "in.wav", *FAST, "--start", 0.1).err


@pytest.mark.parametrize("kind", ["wav", "flac", "aiff", "caf", "w64"])
def test_reruns_give_the_same_bytes(bss, kind):
    field_recording("in.wav", tones(4), 0x107)
    for name in "first", "second":
        bss("declick", "in.wav", "-o", f"{name}.{kind}", "--removed", f"rest.{kind}")
    assert Path(f"first.{kind}").read_bytes() == Path(f"second.{kind}").read_bytes()


@pytest.mark.parametrize(("rate", "status"), [(65535, 0), (88201, 1), (96010, 0), (700000, 1)])
def test_rates_that_flac_cannot_hold(bss, rate, status):
    said = bss("declick", wave("in.wav", tones(1), rate=rate), "-o", "out.flac", status=status).err
    assert (f"at {rate} Hz" in said) == bool(status)
