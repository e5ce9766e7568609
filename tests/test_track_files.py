"""What holds for files holds for the commands that write tracks, too."""

import os
import subprocess
from pathlib import Path

import pytest
from media import TIMECODE, encoded, field_recording, probed, timecode_in, wave
from signals import BSS, RATE, contents, room

MIX = room(2, 2, 4).sum(axis=0)
MIX = 0.5 * MIX / abs(MIX).max()
COMMANDS = pytest.mark.parametrize("command", ["enhance", "sync", "debleed"])


def session(folder, names="ab", level=1):
    Path(folder).mkdir(exist_ok=True)
    tracks = zip(names, level * MIX, strict=True)
    return [field_recording(f"{folder}/{name}.wav", track[None]) for name, track in tracks]


@COMMANDS
def test_metadata_ownership_and_no_clobber(bss, command):
    first, second = session("day1"), session("day2", level=0.5)
    bss(command, *first, "-o", "out")
    before = contents("out")
    assert abs(timecode_in("out/a.wav") - TIMECODE) < 100
    assert probed("out/b.wav")[0]["title"] == "Take7"
    assert "--force" in bss(command, *second, "-o", "out", status=1).err
    assert "skipped" in bss(command, *first, "-o", "out", "--no-clobber").err
    assert "is an input" in bss(command, *first, "-o", "day1", "--force", status=1).err
    bss(command, *first, "-o", "-", status=2)
    bss(command, *first, "-o", "out", "-j", 1)
    assert contents("out") == before
    session("day1", level=0.25)
    bss(command, *first, "-o", "out", "--no-clobber", status=1)
    bss(command, *first, "-o", "out")
    assert contents("out") != before


@COMMANDS
def test_any_input_is_read_whole_or_refused(bss, command):
    tracks = wave("a.wav", MIX[:1]), encoded("b.m4a", MIX[1:], "aac", "mono")
    bss(command, *tracks, "-o", "out")
    os.truncate("a.wav", 60000)
    assert "a.wav: cut short" in bss(command, *tracks, "-o", "again", status=1).err
    assert not Path("again/a.wav").exists()


def test_a_batch_imports_numba_before_it_starts_threads():
    code = """
import sys, threading
from bsscli.cli.main import run
def note(event, details):
    if event == "import" and details[0] == "numba.core.types":
        print(threading.current_thread().name, file=sys.stderr)
sys.addaudithook(note)
run(["enhance", "a.wav", "b.wav", "-o", "out", "-j", "2"])
"""
    for name in "ab":
        Path(f"{name}.wav").touch()
    done = subprocess.run([BSS[0], "-c", code], capture_output=True, text=True, timeout=300)
    assert done.stderr.startswith("MainThread")


def test_another_sessions_turns_are_kept(bss):
    for _ in range(2):
        bss("debleed", *session("day1"), "--turns")
    assert "turns.rttm" in bss("debleed", *session("day2", "cd"), "--turns", status=1).err


def test_enhance_moves_the_timecode_of_joined_recorders(bss):
    tracks = field_recording("late.wav", MIX[:1, 8000:]), wave("early.wav", MIX[1:])
    bss("enhance", *tracks, "--join", "--start", 1, "-o", "out.wav")
    assert abs(timecode_in("out.wav") - (TIMECODE - 8000 + RATE)) < 100
    piped = subprocess.check_output([*BSS, "enhance", *tracks, "--join", "--start", "1", "-o", "-"])
    assert piped == Path("out.wav").read_bytes()
