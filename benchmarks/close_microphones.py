"""How well and how fast `bss debleed` works, beside a gate. docs/debleed.md gives the results."""

import argparse
import json
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import soxr
from clocks import write_hour
from common import BSS, heading, read, row, run, snr
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import butter, oaconvolve, sosfilt

from bsscli.api.debleeding import debleed

RATE = 16000
BANDS = {1: ("spread", (0, 3, 4, 8)), 2: ("line", (0, 2, 4, 6)), 3: ("medium", (0, 2, 4, 6))}


def snrs(sources, tracks):
    return np.array([snr(*pair) for pair in zip(sources, tracks, strict=True)])


def gated(tracks, sources, rate):
    """A gate on relative levels. The truth picks each track's threshold and hold time."""
    block, length = rate // 100, tracks.shape[1]

    def sums(values):
        return np.add.reduceat(values, np.arange(0, length, block), axis=-1, dtype=float)

    power, best = sums(tracks**2), []
    levels = 10 * np.log10(np.maximum(uniform_filter1d(power, 3), 1e-20))
    levels -= np.quantile(levels, 0.95, axis=1, keepdims=True)
    for mic, cross in enumerate(sums(tracks * sources)):
        lead = levels[mic] - np.delete(levels, mic, 0).max(axis=0)
        gates = (
            uniform_filter1d(maximum_filter1d(np.float32(lead > threshold), hold), 3)
            for threshold in range(-30, 22, 2)
            for hold in (1, 5, 15, 40)
        )
        best.append(min(gates, key=lambda gate: (gate**2 * power[mic] - 2 * gate * cross).sum()))
    return tracks * np.repeat(best, block, 1)[:, :length]


def alone_change(case, tracks, cleaned):
    """The worst person's, in dB, over their turns but for others' and half a second of echo."""
    turns = np.loadtxt(case / "turns.tsv", usecols=(0, 1, 2), delimiter="\t")
    speaking, heard = np.zeros((2, *tracks.shape), bool)
    for who, start, stop in turns:
        speaking[int(who) - 1, int(start * RATE) : int(stop * RATE)] = True
        heard[int(who) - 1, int(start * RATE) : int((stop + 0.5) * RATE)] = True
    alone = speaking & (heard.sum(axis=0) == 1)
    return -snrs(tracks * alone, cleaned * alone).min()


def stacked(case, pattern):
    return np.concatenate([read(path)[0] for path in sorted(case.glob(pattern))])


def by_command(paths):
    """At 16 kHz, from the first track's start."""
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output([BSS, "debleed", *paths, "-o", folder, "--json", "-q"])
        results = json.loads(printed)["results"]
        tracks = [read(result["outputs"][0]) for result in results]
    return np.concatenate([soxr.resample(track.T, rate, RATE).T for track, rate in tracks])


def compare(name, sources, tracks, cleaned, rate, *more, used=slice(None)):
    versions = tracks, gated(tracks, sources, rate), cleaned
    found = [snrs(sources[used], each[used]) for each in versions]
    means, worst = [each.mean() for each in found], [each.min() for each in found]
    row(name, *means, *worst, (found[2] - found[0]).min(), *more)
    return means


COLUMNS = "Input", "Gate", "bss", "Worst: input", "gate", "bss", "Least gain"


def talk(arguments):
    heading("Case", *COLUMNS, "Owner alone")
    means = []
    for case in sorted(arguments.scenes.glob("bleed/*")):
        tracks, sources = stacked(case, "mic*"), stacked(case, "source*")
        cleaned = by_command(sorted(case.glob("mic*")))
        change = alone_change(case, tracks, cleaned)
        means.append(compare(case.name, sources, tracks, cleaned, RATE, change))
    row("Mean", *np.mean(means, axis=0))


def aligned(track, source):
    """At the source's timing: clocks are found only to within the travel time of sound."""
    size = len(source)
    spectrum, true = np.fft.rfft(track, size), np.fft.rfft(source)
    cross, turn = spectrum * true.conj(), 2j * np.pi * np.fft.rfftfreq(size)
    lag = (np.fft.irfft(cross).argmax() + size // 2) % size - size // 2
    for _ in range(4):
        turned = cross * np.exp(turn * lag)
        lag -= (turned * turn).real.sum() / (turned * turn**2).real.sum()
    return np.fft.irfft(spectrum * np.exp(turn * lag), size)


def drift(arguments):
    heading("Case", "One clock", "Separate recorders", "Largest loss")
    for case in sorted(arguments.scenes.glob("drift/*")):
        sources = stacked(case, "source*")
        # Each track is scored where its recorder ran, and below what resampling keeps.
        ran = np.array(
            [np.flatnonzero(np.diff(s != 0, prepend=0, append=0))[[0, -1]] for s in sources]
        )
        inside = (np.arange(sources.shape[1]) >= ran[:, :1]) & (
            np.arange(sources.shape[1]) < ran[:, 1:]
        )
        low = butter(12, 7000, fs=RATE, output="sos")
        one = by_command([case / "one-clock.flac"])
        apart = by_command(sorted(case.glob("mic*")))
        apart = np.array([aligned(*pair) for pair in zip(apart, sources, strict=True)])
        one, apart = (snrs(sosfilt(low, sources), sosfilt(low, x * inside)) for x in (one, apart))
        row(case.name, one.mean(), apart.mean(), (one - apart).max())


def close_miked(ingredients, dry, rate, room, mics, level):
    """(source, microphone, sample). The rooms end at 8 kHz; above that, others' stand in."""
    measured = np.load(ingredients / f"rooms/{room}.npz")["responses"][: len(dry), list(mics)]
    responses = soxr.resample(measured.reshape(-1, measured.shape[2]).T, RATE, rate).T
    if rate > RATE:
        carriers = np.cos(2 * np.pi * np.arange(responses.shape[1]) * RATE / rate)
        responses += 2 * np.roll(responses, 1, axis=0) * carriers
    responses = np.pad(
        responses.reshape(len(dry), len(mics), -1), ((0, 0), (0, 0), (rate // 500, 0))
    )
    responses *= 10 ** (level / 20) / np.linalg.norm(responses, axis=2, keepdims=True)
    responses[range(len(dry)), range(len(dry)), 0] += 1
    return oaconvolve(dry[:, None], responses, axes=2)[..., : dry.shape[1]].astype(np.float32)


def music(arguments):
    heading("Tune", *COLUMNS, "Brightest part above 8 kHz: input", "bss")
    random = np.random.default_rng(arguments.seed)
    for apart, tune in product((False, True), BANDS):
        dry, rate = read(arguments.ingredients / f"music/tune{tune}.flac")
        # Parts that were recorded together already hold some of each other, until they are shifted.
        dry = np.array([np.roll(part, round(3.1 * n * rate * apart)) for n, part in enumerate(dry)])
        dry = random.permutation(dry / dry.std(axis=1, keepdims=True))
        room, mics = BANDS[(tune + arguments.seed) % 3 + 1]
        images = close_miked(arguments.ingredients, dry, rate, room, mics, -12)
        images *= 10 ** (random.uniform(-10, 10, (4, 1)) / 20)
        tracks, sources = images.sum(axis=0), images[range(4), range(4)]
        tracks += 1e-3 * tracks.std(axis=1, keepdims=True) * random.normal(size=tracks.shape)
        cleaned = np.array(debleed(tracks, rate).tracks)
        high = butter(8, 8000, "high", fs=rate, output="sos")
        treble = (snrs(sosfilt(high, sources), sosfilt(high, x)).max() for x in (tracks, cleaned))
        compare(f"{tune}" + ", shifted" * apart, sources, tracks, cleaned, rate, *treble)


def awkward(arguments):
    """Three seats, with the turns of a scene's talkers."""
    heading("Case", *COLUMNS, "Unused, over its room tone")
    dry = stacked(arguments.scenes / "bleed/3", "source*")[:, : 60 * RATE]
    dry /= np.sqrt((dry**4).sum(axis=1) / (dry**2).sum(axis=1))[:, None] / 2
    seats = close_miked(arguments.ingredients, dry, RATE, "line", (0, 3, 6), -12)
    noise = 0.008 * np.random.default_rng(0).standard_normal(dry.shape, np.float32)
    off, even = -np.inf, (0, 0, 0)
    cases = {  # in dB: voices, gains, noise
        "Ordinary": (even, even, even),
        "Gains 20 dB apart": (even, (0, -20, 0), even),
        "A guest 20 dB quieter": ((0, -20, 0), even, even),
        "The same, turned up": ((0, -20, 0), (0, 20, 0), even),
        "A recorder 20 dB noisier": (even, even, (0, 20, 0)),
        "An unused microphone, 20 dB up": ((0, 0, off), (0, 0, 20), even),
        "Two unused": ((0, off, off), (0, 20, -10), even),
    }
    for name, decibels in cases.items():
        voices, gains, hiss = 10 ** (np.float32(decibels)[..., None] / 20)
        images = seats * voices[..., None] * gains
        tracks, used = images.sum(axis=0) + noise * hiss * gains, voices[:, 0] > 0
        sources, cleaned = images[range(3), range(3)], np.array(debleed(tracks, RATE).tracks)
        left = 10 * np.log10(cleaned.var(axis=1) / (noise * gains).var(axis=1))[~used]
        compare(name, sources, tracks, cleaned, RATE, left.max() if left.size else "", used=used)


def speed(arguments):
    with tempfile.TemporaryDirectory() as folder:
        paths = write_hour(arguments.ingredients, folder)
        seconds, peak = run(BSS, "debleed", *paths, "-o", folder + "/out")
    heading("Input", "Seconds", "Times real time", "Peak MB")
    row("An hour on three recorders, 48 kHz, 24 bits", seconds, round(3600 / seconds), round(peak))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    for part, *folders in (
        (talk, "scenes"),
        (drift, "scenes"),
        (awkward, "scenes", "ingredients"),
        (music, "ingredients"),
        (speed, "ingredients"),
    ):
        own = parts.add_parser(part.__name__)
        for folder in folders:
            own.add_argument(folder, type=Path)
        own.set_defaults(part=part)
        if part is music:
            own.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args()
    chosen.part(chosen)
