"""How well and how fast `bss sync` finds clocks. docs/sync.md gives the results."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from common import BSS, heading, row, run
from scipy.signal import oaconvolve

from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.inputs.recording import ArrayRecording
from bsscli.inputs.synced import WHOLE, SyncedRecording

RATE, FINE = 16000, 48000


class Recorder(NamedTuple):
    start: float = 0  # seconds
    stop: float = np.inf
    ppm: float = 0
    swing: float = 0  # ppm, up and down again every 20 minutes
    drops: tuple = ()  # each a time in its file, and the seconds lost there

    def true_times(self, own):
        turn = 2 * np.pi / 1200
        gained = 1e-6 * (self.ppm * own + self.swing * (1 - np.cos(turn * own)) / turn)
        return self.start + own - gained + sum(lost * (own >= at) for at, lost in self.drops)

    def record(self, sound):
        """At 48 kHz, where straight lines between the samples of 16 kHz sound are close enough."""
        fine, parts = soxr.resample(sound, RATE, FINE), []
        end = min(self.stop * FINE, len(fine) - 1)
        while not parts or len(parts[-1]) == FINE:
            places = self.true_times(len(parts) + np.arange(FINE) / FINE) * FINE
            places = places[places < end]
            whole = places.astype(np.intp)
            parts.append(fine[whole] + np.float32(places - whole) * (fine[whole + 1] - fine[whole]))
        return np.concatenate(parts)


def conversation(ingredients, room, mics, level, seconds, random):
    """Close microphones. No utterance returns at the same speed, so nothing is looped."""
    responses = np.load(ingredients / f"rooms/{room}.npz")["responses"][: len(mics), list(mics)]
    responses = np.pad(responses, ((0, 0), (0, 0), (32, 0))).astype(np.float32)
    responses *= 10 ** (level / 20) / np.linalg.norm(responses, axis=2, keepdims=True)
    responses[range(len(mics)), range(len(mics)), 0] += 1
    takes = sorted((ingredients / "voices").glob("*.flac"))
    tracks, at = 0.008 * random.standard_normal((len(mics), seconds * RATE), np.float32), 0
    while at < tracks.shape[1]:
        speech = soundfile.read(random.choice(takes), dtype="float32")[0]
        speech = soxr.resample(speech / speech.std(), RATE, RATE * random.uniform(0.85, 1.15))
        heard = oaconvolve(speech[None], random.choice(responses), axes=1)[:, : len(tracks[0]) - at]
        tracks[:, at : at + heard.shape[1]] += heard
        at += len(speech) + int(random.uniform(-1, 1) * RATE)
    return tracks * np.float32(0.02)


HOUR = Recorder(), Recorder(431, ppm=62, swing=5), Recorder(7, ppm=-35, drops=((1700, 512 / FINE),))
R = Recorder
HARD = {  # room, microphones, level of the bleed in dB, seconds, recorders
    "Starts 8 minutes later": ("medium", (0, 4), -14, 600, R(), R(480, ppm=50)),
    "Starts 8 minutes earlier": ("large", (0, 4), -14, 600, R(480), R(ppm=-80)),
    "Share 30 s of 5 minutes": ("small", (0, 4), -14, 570, R(stop=300), R(270, ppm=20)),
    "Drift swings by 30 ppm": ("spread", (0, 8), -12, 900, R(), R(3, ppm=40, swing=30)),
    "Pull-down, 1000 ppm": ("medium", (0, 4), -14, 120, R(), R(3, ppm=1001)),
    "Bleed at -35 dB": ("line", (0, 6), -35, 180, R(), R(3, ppm=40)),
    "Drops 128 samples": ("spread", (0, 8), -12, 120, R(), R(3, ppm=40, drops=((50, 128 / FINE),))),
    "Drops 1024, three times": (
        *("hall", (0, 4), -14, 180, R()),
        R(3, ppm=-70, drops=tuple((at, 1024 / FINE) for at in (41, 65, 130))),
    ),
    "The first drops 4096": ("line", (0, 6), -14, 120, R(drops=((70, 4096 / FINE),)), R(3, ppm=40)),
    "Paused for 40 s": ("medium", (0, 4), -14, 300, R(), R(3, ppm=40, drops=((130, 40),))),
    "Meet only through a third": (
        "line",
        (0, 3, 6),
        -14,
        240,
        R(stop=90),
        R(150, ppm=30),
        R(9, ppm=-50),
    ),
}


def errors(synced, recorders):
    """Between the tracks, in ms: the largest constant error, and the most by which any wanders."""
    common = np.arange(-synced.lead, synced.length - synced.lead, FINE // 10) / FINE
    true = [
        r.true_times(c.own_times(common)) for r, c in zip(recorders, synced.clocks, strict=True)
    ]
    gaps = [(a - b)[~np.isnan(a - b)] for n, a in enumerate(true) for b in true[:n]]
    gaps = [1e3 * gap for gap in gaps if len(gap)]
    wander = np.concatenate([abs(gap - np.median(gap)) for gap in gaps])
    return max(abs(np.median(gap)) for gap in gaps), np.quantile(wander, 0.98), sum(wander > 1) / 10


def hard(arguments):
    heading("Case", "Offset error, ms", "Wander, µs", "Seconds over 1 ms off", "Gaps found, true")
    cases = HARD | {"An hour": ("spread", (0, 4, 8), -12, 3600, *HOUR)} if arguments.hour else HARD
    for number, (name, case) in enumerate(cases.items()):
        random, recorders = np.random.default_rng([arguments.seed, number]), case[4:]
        sounds = conversation(arguments.ingredients, *case[:4], random)
        tracks = [
            ArrayRecording(recorder.record(sound)[None], FINE, WHOLE)
            for recorder, sound in zip(recorders, sounds, strict=True)
        ]
        try:
            synced = SyncedRecording(tracks, Journal(), strict=True)
        except BssError:
            row(name, "refused", "", "", "")
            continue
        offset, wander, astray = errors(synced, recorders)
        gaps = sum(len(c.gaps()) for c in synced.clocks), sum(len(r.drops) for r in recorders)
        row(name, offset, round(1e3 * wander), astray, "{}, {}".format(*gaps))


def drift(arguments):
    heading("Track", "True drift, ppm", "Error, ppm", "Offset error, ms")
    for case in sorted(arguments.scenes.glob("drift/*")):
        with tempfile.TemporaryDirectory() as folder:
            command = BSS, "sync", *sorted(case.glob("mic*")), "-o", folder, "--json", "-q"
            results = json.loads(subprocess.check_output(command))["results"]
        for mic, late, ppm in np.loadtxt(case / "clocks.tsv", ndmin=2):
            found = results[int(mic) - 1]
            off = f"{found['drift_ppm'] - ppm:+.3f}", 1e3 * (found["offset"] - late)
            row(f"{case.name}/mic{mic:.0f}", ppm, *off)


def write_hour(ingredients, folder):
    sounds = conversation(ingredients, "spread", (0, 4, 8), -12, 3600, np.random.default_rng(0))
    for number, (recorder, sound) in enumerate(zip(HOUR, sounds, strict=True)):
        soundfile.write(f"{folder}/{number}.wav", recorder.record(sound), FINE, "PCM_24")
    return sorted(Path(folder).glob("*.wav"))


def speed(arguments):
    with tempfile.TemporaryDirectory() as folder:
        seconds, peak = run(
            BSS, "sync", *write_hour(arguments.ingredients, folder), "-o", folder + "/out"
        )
    heading("Input", "Seconds", "Times real time", "Peak MB")
    row("An hour of three tracks, 48 kHz, 24 bits", seconds, round(3600 / seconds), round(peak))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    for part, folder in (drift, "scenes"), (hard, "ingredients"), (speed, "ingredients"):
        own = parts.add_parser(part.__name__)
        own.add_argument(folder, type=Path)
        own.set_defaults(part=part)
        if part is hard:
            own.add_argument("--seed", type=int, default=0)
            own.add_argument("--hour", action="store_true", help="add the speed test's hour")
    chosen = parser.parse_args()
    chosen.part(chosen)
