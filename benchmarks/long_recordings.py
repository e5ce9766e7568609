"""Long recordings: quality part by part, after a change of room, and speed and memory."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
from common import BSS, cases, gain, heading, parser, read, row, run
from scipy.signal import resample_poly
from simulate import record

import bsscli
from bsscli.dsp.evaluation import evaluate


def separated(mix, rate, **options):
    return bsscli.separate(mix, rate, sources=2, ref_mic=1, **options).stems[:, 0]


def by_part(parts, rate, **options):
    """Each (mix, sources) part's gain within the whole, and whether any two swapped stems."""
    stems = separated(np.concatenate([mix for mix, _ in parts], axis=1), rate, **options)
    edges = np.cumsum([mix.shape[1] for mix, _ in parts])[:-1]
    tables = [
        evaluate(sources, part, mix[0])
        for (mix, sources), part in zip(parts, np.split(stems, edges, axis=1), strict=True)
        if sources is not None
    ]
    swapped = len({tuple(table["estimate"]) for table in tables}) > 1
    return [table["sdr_improvement"].mean() for table in tables], "yes" if swapped else "no"


def quality(corpus):
    heading("Recording", "Clip alone, dB", "Mean part", "Worst part", "Stems swap")
    for case in list(cases(corpus / "talk2"))[::2]:
        both = case.mix, case.sources
        solos = [(read(corpus / "talk2" / case.name / f"source{n}.flac")[0], None) for n in (1, 2)]
        silence = np.zeros((2, 50 * case.rate), np.float32), None
        alone = gain(case.sources, separated(case.mix, case.rate), case.mix[0])
        gaps = [*[solos[0]] * 5, both, both, silence, both, *[solos[1]] * 8, both, both]
        for label, parts in ("repeated", [both] * 16), ("with solos and silence", gaps):
            gains, swapped = by_part(parts, case.rate)
            row(f"{case.name}, {label}", alone, np.mean(gains), min(gains), swapped)


def room_change(corpus):
    heading("Rooms", "Repeats", "Each half alone, dB", "Joined", "With --no-follow", "Stems swap")
    for pattern in "rwcp-female4-*", "rwcp-male4-*", "liverec-male3-*":
        rooms = list(cases(corpus / "talk2", pattern))
        for repeats in 1, 3, 7:
            halves = [
                (np.tile(room.mix, repeats), np.tile(room.sources, repeats)) for room in rooms
            ]
            alone = [by_part([half], 16000)[0][0] for half in halves]
            (joined, swapped), (fixed, _) = (
                by_part(halves, 16000, follow=on) for on in (True, False)
            )
            row(
                pattern,
                repeats,
                *(" and ".join(f"{g:.1f}" for g in gs) for gs in (alone, joined, fixed)),
                swapped,
            )


def speed(corpus, minutes):
    stereo = next(cases(corpus / "talk2")).mix
    pairs = list(cases(corpus / "talk2", "liverec-*"))[1:]
    talkers = np.vstack([np.roll(pair.sources, 30000 * n, axis=1) for n, pair in enumerate(pairs)])
    images = record(list(talkers / talkers.std()), 8, np.random.default_rng(3))[0].sum(axis=0)
    eight = resample_poly(0.8 * images / abs(images).max(), 3, 1, axis=1)
    heading("Input", "Options", "Minutes", "Times real time", "Peak MB")
    for audio, rate, options, durations in (
        (stereo, 16000, (), minutes),
        (eight, 48000, ("-n", "2"), minutes[:1]),
        (eight, 48000, ("--ref-mic", "1"), minutes),
        (eight, 48000, (), [1]),
    ):
        for duration in durations:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "long.wav")
                repeats = round(duration * 60 * rate / audio.shape[1])
                with soundfile.SoundFile(path, "w", rate, len(audio), format="RF64") as file:
                    for _ in range(repeats):
                        file.write(audio.T)
                seconds, peak = run(BSS, "separate", path, "-q", "-o", folder, *options)
            pace = repeats * audio.shape[1] / rate / seconds
            row(f"{len(audio)} channels, {rate} Hz", " ".join(options), duration, pace, round(peak))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="+", choices=("quality", "speed"))
    arguments.add_argument("--minutes", type=int, nargs="*", default=[3, 60])
    arguments = arguments.parse_args()
    if "quality" in arguments.parts:
        quality(arguments.corpus)
        room_change(arguments.corpus)
    if "speed" in arguments.parts:
        speed(arguments.corpus, arguments.minutes)
