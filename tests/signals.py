"""Seeded signals whose sources are known, and ways to measure them."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve

from bsscli.dsp.evaluation import evaluate

RATE = 16000
ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "two-voices"
BSS = [sys.executable, "-m", "bsscli"]
WITH_BSS_ON_PATH = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def modules_loaded_by(*arguments):
    code = "import sys, bsscli.cli.main as m; assert not m.run(sys.argv[1:]); print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).split()


def shared(name):
    if not (folder := ROOT.parent / "shared" / name).is_dir():
        pytest.skip(f"the recordings in ../shared/{name} are not here")
    return folder


def read(path, dtype="float32"):
    with Path(path).open("rb") as file:
        return soundfile.read(file, dtype=dtype, always_2d=True)[0].T


def save(path, audio, rate=RATE, subtype="FLOAT", **options):
    with Path(path).open("wb") as file:
        options.setdefault("format", Path(path).suffix[1:].upper())
        soundfile.write(file, np.transpose(audio), rate, subtype, **options)
    return path


def stems_in(folder, pattern="*.wav"):
    return np.array([read(path) for path in sorted(Path(folder).glob(pattern))])


def talker(length, random):
    """Bursts of noise, some as long as a syllable."""
    levels = np.maximum(random.normal(size=length // 1200 + 2), 0) ** 2 + 0.01
    return np.interp(np.arange(length) / 1200, np.arange(len(levels)), levels) * random.normal(
        size=length
    )


@cache
def _room(sources, channels, seconds, seed):
    random, length = np.random.default_rng(seed), round(seconds * RATE)
    dry = np.array([talker(length, random) for _ in range(sources)])
    responses = 0.08 * random.normal(size=(sources, channels, 200)) * np.exp(-np.arange(200) / 40)
    for source, delay in enumerate(np.linspace(-2, 2, sources)):
        responses[
            source, range(channels), 20 + np.rint(delay * np.arange(channels)).astype(int) % 40
        ] += 1
    images = fftconvolve((dry / dry.std(axis=1, keepdims=True))[:, None], responses, axes=2)
    return (0.02 * images[..., :length]).astype(np.float32)


def room(sources, channels, seconds, seed=0):
    """(source, channel, sample)"""
    return _room(sources, channels, seconds, seed).copy()


def voices():
    """The bundled example's sources, as (source, channel, sample)."""
    return stems_in(EXAMPLE, "source*")


def tune(pitches, seconds=0.5, decay=1.0, brightness=1.0):
    """Notes by MIDI number, of which 0 is a rest."""
    time = np.arange(round(seconds * RATE)) / RATE
    envelope = np.minimum(np.minimum(time, time[::-1]) / 0.01, 1) * np.exp(-decay * time)
    partials = np.arange(1, 9)[:, None]

    def note(pitch):
        phases = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * partials * time + partials
        return bool(pitch) * envelope * (np.sin(phases) / partials**brightness).sum(axis=0)

    return (0.1 * np.concatenate([note(pitch) for pitch in pitches])).astype(np.float32)


def two_notes():
    return np.array([tune([55, 0, 55], 0.7), tune([0, 61, 61], 0.7)])


def duet():
    return np.array(
        [
            tune([72, 74, 76, 71, 69, 75], brightness=0.6),
            tune([56, 53, 57, 61, 52, 54], brightness=1.4),
        ]
    )


def gain(sources, stems, mix):
    """The mean SDR improvement of (source, sample) stems."""
    return evaluate(sources, stems, mix)["sdr_improvement"].mean()


def snr(clean, other):
    return 10 * np.log10((clean**2).sum() / (((clean - other) ** 2).sum() + 1e-30))


def assert_falls(costs, slack=2e-6):
    costs = np.array(costs)
    assert np.isfinite(costs).all()
    assert (np.diff(costs) <= slack * abs(costs).max()).all()


def assert_sums(stems, mix):
    assert np.isfinite(stems).all()
    np.testing.assert_allclose(stems.sum(axis=0), mix, rtol=0, atol=1e-5 * abs(mix).max())


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file()
    }


def outputs_of(result):
    """The stems of `bsscli.separate`, and any residual."""
    return result.stems if result.residual is None else np.vstack([result.stems, [result.residual]])
