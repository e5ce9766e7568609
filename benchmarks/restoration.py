"""Declick beside ffmpeg, and inpaint. docs/restoration.md describes the parts."""

import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from common import BSS, cases, heading, parser, read, row, run, snr
from damage import add_clicks, add_crackle, add_tones, pulse_trains

from bsscli.api.restoring import declick, inpaint

# level against the peak, milliseconds, and number a second
CLICKS = (0.5, 1, 5), (0.1, 0.2, 10), (0.05, 2, 5), (0.3, 0.5, 40), (1, 4, 2)
TONES = (0.5, 40, 1), (0.1, 40, 1), (0.3, 100, 0.5), (0.3, 15, 2)
DECLICKERS = "unrepaired", "ffmpeg", "ar", "unwrap", "hrnmf"
MODELS = "cauchy-nmf", "levy-nmf", "rpca", "kl-nmf", "is-nmf"


def ffmpeg(source, target):
    return (
        "ffmpeg",
        "-v",
        "error",
        "-y",
        "-i",
        source,
        "-af",
        "adeclick=m=s",
        "-c:a",
        "pcm_f32le",
        target,
    )


def repaired(audio, rate, function, method):
    if method == "unrepaired":
        return audio
    if method != "ffmpeg":
        name, *flags = method.split()
        return function(audio, rate, method=name, **{"tones": False} if flags else {}).audio
    with tempfile.TemporaryDirectory() as folder:
        source, target = f"{folder}/in.wav", f"{folder}/out.wav"
        soundfile.write(source, audio, rate, "FLOAT")
        subprocess.run(ffmpeg(source, target), check=True)
        return read(target)[0][0]


def mono(paths):
    """Each channel of each file, with its rate."""
    return {
        f"{path.stem}-{number}": (channel, rate)
        for path in sorted(paths)
        for audio, rate in [read(path)]
        for number, channel in enumerate(audio)
    }


def worst_clean(recordings, function, method):
    worst = min(snr(clean, repaired(clean, rate, function, method)) for clean, rate in recordings)
    return worst if worst < 150 else "unchanged"


def table(corpus, function, damage, settings, methods):
    solos = mono(corpus.glob("solo/*"))
    names = (f"{level}, {ms} ms, {count}/s" for level, ms, count in settings)
    heading(f"{function.__name__}: SNR, dB", *names, "Mean", "Speech alone", "Worst clean file")
    for method in methods:
        ratios = np.zeros((len(settings), len(solos)))
        for place in np.ndindex(ratios.shape):
            clean, rate = list(solos.values())[place[1]]
            damaged = damage(clean, rate, *settings[place[0]], np.random.default_rng([7, *place]))
            ratios[place] = snr(clean, repaired(damaged, rate, function, method))
        speech = ratios[:, list(solos).index("speech-0")].mean()
        worst = worst_clean(solos.values(), function, method)
        row(method, *ratios.mean(axis=1), ratios.mean(), speech, worst)


def clicks(given):
    table(given.corpus, declick, add_clicks, CLICKS, DECLICKERS)


def bursts(given):
    methods = "unrepaired", MODELS[0], *(f"{model} --no-tones" for model in MODELS)
    table(given.corpus, inpaint, add_tones, TONES, methods)


def crackle(given):
    worn = list(cases(given.scenes / "crackle"))
    heading("SNR, dB", *(case.name for case in worn), "Mean")
    for method in DECLICKERS:
        ratios = [
            snr(case.sources[0], repaired(case.mix[0], case.rate, declick, method)) for case in worn
        ]
        row(method, *ratios, np.mean(ratios))


def clean(given):
    sets = {
        "parts of tunes": mono(given.ingredients.glob("music/tune*")).values(),
        "voices": mono(given.ingredients.glob("voices/*.flac")).values(),
        "horns and sawtooths": [(each, 44100) for each in pulse_trains(44100)],
    }
    heading("Clean input", "Files", "Worst SNR, dB", "Under 45 dB")
    for (function, step), (name, recordings) in product(((declick, 1), (inpaint, 5)), sets.items()):
        chosen = list(recordings)[::step]
        ratios = np.array([snr(audio, function(audio, rate).audio) for audio, rate in chosen])
        worst = ratios.min() if ratios.min() < 150 else "unchanged"
        row(f"{function.__name__}: {name}", len(chosen), worst, (ratios < 45).sum())


def beeps(given):
    """One in each recording, at a quarter of full scale when the recording peaks at a half."""
    paths = [*given.corpus.glob("solo/*"), *given.corpus.glob("songs/*/mix.flac")]
    beds = [(0.5 * audio[0] / abs(audio).max(), rate) for audio, rate in map(read, sorted(paths))]
    heading("Tone", "Marked: least off, dB", "Least kept", "Median kept", "Unmarked: 20 dB off")
    for (kind, sweep), seconds in product((("Beep", 0), ("Chirp", 1)), (0.1, 0.5, 2)):
        off, kept, found = [], [], 0
        for seed, ((audio, rate), fade) in enumerate(product(beds, (1e-9, 0.005))):
            random = np.random.default_rng([11, seed, round(10 * seconds)])
            time, hz = np.arange(round(seconds * rate)) / rate, 400 * 8 ** random.random()
            tone = np.cos(2 * np.pi * hz * time * (1 + sweep * time / seconds / 2))
            tone *= 0.25 * np.minimum(np.minimum(time, time[::-1]) / fade + 1e-9 / fade, 1)
            start, damaged = round(random.uniform(1, 4) * rate), audio.astype(float)
            damaged[span := slice(start, start + len(tone))] += tone
            marked, unmarked = (
                (inpaint(damaged, rate, labels=labels).audio - audio)[span]
                for labels in ([(span.start / rate, span.stop / rate)], None)
            )
            off.append(-20 * np.log10(abs(marked @ tone) / (tone @ tone)))
            kept.append(snr(audio[span], audio[span] + marked))
            found += abs(unmarked @ tone) < 0.1 * (tone @ tone)
        row(f"{kind}, {seconds} s", min(off), min(kept), np.median(kept), f"{found} of {len(off)}")


def speed(given):
    guitar, rate = mono(given.corpus.glob("solo/guitar-1*"))["guitar-1-0"]
    audio, random = np.resize(guitar, 300 * rate), np.random.default_rng(0)
    heading("Five minutes at 44.1 kHz", "Seconds", "MB", "Times ffmpeg's speed")
    with tempfile.TemporaryDirectory() as folder:
        source, target = f"{folder}/in.wav", f"{folder}/out.wav"
        for name, command, damaged in (
            ("10 clicks a second", "declick", add_clicks(audio, rate, 0.3, 1, 10, random)),
            ("crackle, 300 a second", "declick", add_crackle(audio, rate, 20, 300, random)),
            ("a beep in 5 seconds", "inpaint", add_tones(audio, rate, 0.3, 500, 0.2, random)),
        ):
            soundfile.write(source, damaged, rate, "FLOAT")
            ours = BSS, command, source, "-q", "-o", target
            seconds, peak = min(run(*ours), run(*ours))  # the first may compile
            ratio = run(*ffmpeg(source, target))[0] / seconds if command == "declick" else ""
            row(f"{command}, {name}", seconds, round(peak), ratio)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (clicks, crackle, clean, bursts, beeps, speed)}
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=parts)
    arguments.add_argument("--scenes", type=Path, help="as built, for crackle")
    arguments.add_argument("--ingredients", type=Path, help="of the scenes, for clean")
    parsed = arguments.parse_args()
    parts[parsed.part](parsed)
