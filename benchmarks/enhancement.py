"""`bss enhance` beside nara_wpe and noisereduce: quality, harm to clean speech, and speed."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from common import BSS, cases, heading, parser, read, row, run, scores, snr

from bsscli.api.enhancing import enhance

SETS = "echo1", "echo2", "echo8", "noisy1", "noisy2", "noisy8"
PEER = Path(__file__).with_name("nara_script.py")


def outputs(mix, rate):
    import noisereduce
    from nara_script import tuned_wpe

    dry = tuned_wpe(mix)
    yield "Input", mix[0]
    yield "nara_wpe, tuned", dry
    quiet = noisereduce.reduce_noise(dry, rate, stationary=True, prop_decrease=0.6)
    yield "nara_wpe, then noisereduce", quiet
    yield "`bss enhance`", enhance(mix, rate).audio


def quality(scenes):
    from pesq import pesq

    table = {}
    for name in SETS:
        for case in cases(scenes / name):
            for method, found in outputs(case.mix, case.rate):
                sdr = scores(case.sources, found[None].astype(np.float32))["sdr"]
                figures = sdr, pesq(case.rate, case.sources[0], found, "wb")
                table.setdefault(method, {}).setdefault(name, []).append(figures)
    heading("SDR in dB, PESQ", *SETS)
    for method, sets in table.items():
        row(method, *("{:.1f}, {:.2f}".format(*np.mean(sets[name], axis=0)) for name in SETS))


def harm(voices):
    """Each talker's last 15 s, as it is and under made-up noise."""
    random, talkers = np.random.default_rng(0), {}
    for path in sorted(voices.glob("*.flac")):
        audio, rate = read(path)
        talkers.setdefault(path.stem.split("-")[0], []).append(audio[0])
    clips = [np.concatenate(takes)[-15 * rate :] for takes in talkers.values()]
    time = np.arange(15 * rate) / rate
    phase = 2 * np.pi * 50 * time + 0.2 * np.sin(0.5 * time)
    hiss = random.normal(size=len(time))
    noises = {
        "Nothing": (hiss, np.inf),
        "Hiss at 25 dB": (hiss, 25),
        "Hiss at 10 dB": (hiss, 10),
        "Hiss that jumps by 14 dB": (hiss * np.where(time > 8, 5, 1), 10),
        "Wandering hum with 12 harmonics": (sum(np.sin(k * phase) / k for k in range(1, 13)), 10),
    }
    heading("Added to dry speech", "SNR in", "SNR out, median", "Lowest")
    for name, (noise, ratio) in noises.items():
        unit = noise / noise.std() * 10 ** (-ratio / 20)
        found = [snr(clip, enhance(clip + clip.std() * unit, rate).audio) for clip in clips]
        row(name, ratio, np.median(found), min(found))


def speed(scenes):
    import soxr

    mix, rate = read(scenes / "meeting/4-at-8/mix.flac")
    heading("Whole command", "Seconds", "Peak MB", "Times as fast as the peer")
    with tempfile.TemporaryDirectory() as folder:
        low, high, out = (Path(folder, f"{name}.wav") for name in ("low", "high", "out"))
        soundfile.write(low, mix.T, rate, "PCM_24")
        soundfile.write(high, soxr.resample(mix[:2].T, rate, 48000), 48000, "PCM_24")
        run(BSS, "enhance", low, "-o", out, "-q", "--duration", "3")  # compiles
        peer = run(sys.executable, PEER, low, out)
        row("nara_wpe, tuned: 100 s, 8 channels, 16 kHz", *peer, "")
        ours = min(run(BSS, "enhance", low, "-o", out, "-q") for _ in range(2))
        row("`bss enhance`, the same", *ours, peer[0] / ours[0])
        row("`bss enhance`: 2 channels, 48 kHz", *run(BSS, "enhance", high, "-o", out, "-q"), "")


if __name__ == "__main__":
    parts = {"quality": quality, "harm": harm, "speed": speed}
    arguments = parser(__doc__ + " For `harm`, the folder holds clean TALKER-TAKE.flac files.")
    arguments.add_argument("part", choices=parts)
    given = arguments.parse_args()
    parts[given.part](given.corpus)
