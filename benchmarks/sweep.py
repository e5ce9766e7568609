"""Time every command, method and Python function, start-up included, with peak memory.

The talk is a ten-minute scene at its first two microphones. The music is the corpus's songs and
duets, each time at another speed, so that nothing repeats.
"""

import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
import soxr
from common import BSS, cases, heading, parser, row, run
from damage import add_crackle, add_tones

from bsscli.dsp.stft import Stft
from bsscli.settings.methods import METHODS, Needs
from bsscli.settings.phase_settings import WITH_MIXTURE

MUSIC_RATE, DRIFT = 44100, 50e-6
PRELUDE = """
import os, sys, bsscli, numpy, soundfile
os.chdir(sys.argv[1])
def read(name):
    return soundfile.read(name + ".wav", dtype="float32")[0].T
bsscli."""
CALLS = {
    "separate": "separate(read('talk'), 16000)",
    "separate, of music": "separate(read('song'), 44100)",
    "refine": "refine(read('song'), [numpy.load('0.npy'), numpy.load('1.npy')], 44100)",
    "invert": "invert(numpy.load('0.npy'), 44100)",
    "enhance": "enhance(read('talk'), 16000)",
    "debleed": "debleed(read('close'), 16000)",
    "sync": "sync([read('close')[0], read('late')], 16000)",
    "declick": "declick(read('worn'), 44100)",
    "inpaint": "inpaint(read('beeps'), 44100)",
    "evaluate": "evaluate([read('0'), read('1')], [read('1'), read('song')], read('song'))",
}


def music(corpus, seconds, random):
    """Two sources."""
    pieces, parts = cycle([*cases(corpus / "songs"), *cases(corpus / "duets")]), []
    while sum(map(len, parts)) < seconds * MUSIC_RATE:
        sources = next(pieces).sources
        pair = np.array([sources[:-1].sum(axis=0), sources[-1]]).T
        parts.append(soxr.resample(0.05 * pair / pair.std(), random.uniform(0.8, 1.25), 1))
    return np.concatenate(parts)[: seconds * MUSIC_RATE].T


def prepare(corpus, talk, folder, seconds):
    def save(name, audio, rate):
        soundfile.write(folder / f"{name}.wav", audio.T, rate, "FLOAT")

    random, length = np.random.default_rng(0), seconds * talk.rate
    save("talk", talk.mix[:2, :length], talk.rate)
    voices = np.array([talk.sources[0], talk.sources[1:].sum(axis=0)])[:, :length]
    close = voices + 0.25 * np.roll(voices[::-1], 60, axis=1)
    close += 0.01 * close.std() * random.standard_normal(close.shape)
    save("close", close, talk.rate)
    save("late", soxr.resample(close[1, talk.rate // 2 :], 1, 1 + DRIFT), talk.rate)
    sources = music(corpus, seconds, random)
    save("song", song := sources.sum(axis=0), MUSIC_RATE)
    save("worn", add_crackle(song, MUSIC_RATE, 20, 100, random), MUSIC_RATE)
    save("beeps", add_tones(song, MUSIC_RATE, 0.3, 500, 0.2, random), MUSIC_RATE)
    for index, source in enumerate(sources):
        save(index, source, MUSIC_RATE)
        np.save(folder / f"{index}.npy", abs(Stft(4096, 1024).forward(source)))


def commands(folder):
    talk, song, close = (folder / f"{name}.wav" for name in ("talk", "song", "close"))
    out = "-q", "--force", "-o", folder / "out"
    fixed = "-q", "-o", folder / "fixed.wav"
    yield "separate", ("separate", talk, *out)
    yield "separate --report", ("separate", talk, "--report", *out)
    for name, entry in METHODS.items():
        mix = song if entry.needs is Needs.ONE else talk
        yield f"separate -m {name}", ("separate", mix, "-m", name, *out)
    arrays = folder / "0.npy", folder / "1.npy"
    for name in WITH_MIXTURE:
        yield f"refine --phase {name}", ("refine", song, *arrays, "--phase", name, *out)
    yield "invert", ("invert", arrays[0], "--rate", str(MUSIC_RATE), *fixed)
    yield "enhance", ("enhance", talk, *fixed)
    yield "debleed", ("debleed", close, *out)
    yield "sync", ("sync", close, folder / "late.wav", *out)
    yield "declick", ("declick", folder / "worn.wav", *fixed)
    yield "inpaint", ("inpaint", folder / "beeps.wav", *fixed)
    stems = folder / "0.wav", folder / "1.wav"
    yield "eval", ("eval", "-r", *stems, "-e", stems[1], song, "--mix", song)


def jobs(folder):
    for label, arguments in commands(folder):
        yield label, (BSS, *arguments)
    for name, call in CALLS.items():
        yield f"bsscli.{name}", (sys.executable, "-c", PRELUDE + call, folder)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("scene", type=Path, help="a case of the set long")
    arguments.add_argument("--seconds", type=int, nargs="+", default=[5, 60, 600])
    arguments = arguments.parse_args()
    talk = next(cases(arguments.scene.parent, arguments.scene.name))
    heading("Command", *(f"{seconds} s" for seconds in arguments.seconds))
    with tempfile.TemporaryDirectory() as temporary:
        folders = [Path(temporary, str(seconds)) for seconds in arguments.seconds]
        for folder, seconds in zip(folders, arguments.seconds, strict=True):
            folder.mkdir()
            prepare(arguments.corpus, talk, folder, seconds)
        for lengths in zip(*map(jobs, folders), strict=True):
            label, shortest = lengths[0]
            run(*shortest)  # may compile
            row(f"`{label}`", *("{:.1f} s, {:.0f} MB".format(*run(*job)) for _, job in lengths))


if __name__ == "__main__":
    main()
