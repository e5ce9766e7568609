"""Whatever the input and the settings, a run keeps its promises or refuses cleanly."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
from signals import assert_sums, save, stems_in, talker

from bsscli.cli.main import run
from bsscli.settings.methods import METHODS

CHOICES = {
    "beta": [0.05, 0.5, 1],
    "domain": [0.2, 2, 9],
    "bands": [1, 5, "all"],
    "components": [1, 5],
    "dof": [0.5, 100],
    "phase": ["wiener", "pu-iter,misi", "consistent-wiener", "anisotropic-wiener,le-roux"],
    "grouping": ["notes", "melodies", "layers", "position"],
    "divergence": ["is", "euclidean"],
    "order": [2],
}


def drawn_audio(random):
    channels = random.choice([1, 2, 2, 3, 5])
    length = random.choice([1024, 4096, 4097, 9001, 40000])
    sources = np.array([talker(length, random) for _ in range(random.integers(1, 5))])
    audio = random.normal(size=(channels, len(sources))) @ sources
    audio += random.choice([0, 1e-2]) * random.normal(size=audio.shape) + random.choice([0, 0, 3])
    audio[:, : random.choice([0, 0, length // 2, length - 9])] = 0
    audio[0] *= random.choice([1, 1, 1, 0])
    return (audio * random.choice([1e-9, 0.1, 32768])).astype(np.float32), random.choice(
        [8000, 44100, 192000]
    )


def drawn_flags(random):
    method = random.choice(list(METHODS))
    flags = {"method": method, "iterations": 3, "sources": random.choice([1, 2, 2, 3, 6])}
    for name in CHOICES.keys() & METHODS[method].options if random.integers(3) else ():
        flags[name] = np.random.default_rng([*name.encode(), flags["sources"]]).choice(
            CHOICES[name]
        )
    if random.integers(2):
        flags["window"], flags["hop"] = [(16, 8), (255, 40), (1024, 512), (8192, 1024)][
            random.integers(4)
        ]
    return [f"--{name}={value}" for name, value in flags.items()]


def refused(arguments, capfd):
    status, error = run(arguments), capfd.readouterr().err
    if status:
        assert error.count("\n") == 1
        assert any(cause in error for cause in ("channels", "at most 5 voices")), error
        assert not [path for path in Path().glob("out*/**/*") if path.is_file()]
    return status


@pytest.mark.parametrize("seed", range(120))
def test_separate(seed, capfd):
    random = np.random.default_rng(seed)
    audio, rate = drawn_audio(random)
    if not refused(
        ["separate", save("in.wav", audio, rate), "-q", "-o", "out", *drawn_flags(random)], capfd
    ):
        assert_sums(stems_in("out/in"), audio)
        assert soundfile.info("out/in/source1.wav").samplerate == rate


@pytest.mark.parametrize("seed", range(24))
def test_refine(seed, bss):
    random = np.random.default_rng(seed)
    audio, rate = drawn_audio(random)
    estimates = [
        save(
            f"{n}.wav",
            np.roll(audio, random.choice([0, 99]), 1) * random.choice([0, 0.5, 40]),
            rate,
        )
        for n in range(random.integers(1, 4))
    ]
    chain = random.choice(["auto", "auto", "griffin-lim", *CHOICES["phase"]])
    bss("refine", save("in.wav", audio, rate), *estimates, "--phase", chain)
    assert_sums(stems_in("separated/in"), audio)


@pytest.mark.parametrize("seed", range(24))
def test_restoration(seed, bss):
    audio, rate = drawn_audio(np.random.default_rng(seed))
    command, method = [
        ("declick", "ar"),
        ("declick", "unwrap"),
        ("declick", "hrnmf"),
        ("inpaint", "cauchy-nmf"),
        ("inpaint", "levy-nmf"),
        ("inpaint", "rpca"),
    ][seed % 6]
    audio[:, len(audio[0]) // 3] += 20 * abs(audio).max()
    bss(
        command,
        save("in.wav", audio, rate),
        "-m",
        method,
        "-o",
        "part1.wav",
        "--removed",
        "part2.wav",
    )
    assert_sums(stems_in(".", "part*"), audio)
