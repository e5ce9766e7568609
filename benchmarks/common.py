"""What the benchmarks share: cases, scores, timing and tables."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from bsscli.dsp.evaluation import evaluate

BSS = str(Path(sys.executable).with_name("bss"))


class Case(NamedTuple):
    name: str
    mix: np.ndarray  # (channel, sample)
    sources: np.ndarray  # (source, sample), at the first channel
    rate: int


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("corpus", type=Path, help="a folder of sets; see docs/benchmarks.md")
    return arguments


def read(path):
    audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return audio.T, rate


def cases(folder, pattern="*"):
    for case in sorted(folder.glob(pattern)):
        mix, rate = read(case / "mix.flac")
        sources = np.array([read(path)[0][0] for path in sorted(case.glob("source*"))])
        yield Case(case.name, mix, sources, rate)


def scores(sources, stems, mix=None):
    """The mean over sources of each measure."""
    # A trace of noise gives a silent stem a low score instead of none.
    stems = stems + 1e-9 * np.random.default_rng(0).standard_normal(stems.shape, np.float32)
    return {name: values.mean() for name, values in evaluate(sources, stems, mix).items()}


def gain(sources, stems, mix):
    return scores(sources, stems, mix)["sdr_improvement"]


def snr(clean, other):
    return 10 * np.log10((clean**2).sum() / max(((clean - other) ** 2).sum(), 1e-20))


def fastest(function, repeats=3):
    """Seconds, at best."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def run(*command):
    """Seconds and peak megabytes of a command."""
    # A child's peak starts at its parent's size, so a small process must be the parent.
    launcher = (
        "import resource, subprocess as s, sys, time; start = time.perf_counter(); "
        "s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", launcher, *map(os.fspath, command)]
    )
    seconds, peak = map(float, printed.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def row(*cells):
    print(
        "|",
        " | ".join(
            f"{cell:.1f}" if isinstance(cell, float | np.floating) else str(cell) for cell in cells
        ),
        "|",
        flush=True,
    )


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
