from pathlib import Path

import librosa
import numpy as np
import pytest
from signals import RATE, assert_sums, duet, read, save, snr, stems_in, voices

from bsscli.pipelines import rephasing

FRAMES = "--window", 1024, "--hop", 256


def magnitudes(audio):
    return abs(librosa.stft(np.squeeze(audio), n_fft=1024, hop_length=256))


@pytest.fixture
def sources():
    images = voices()[..., :40000]
    save("mix.wav", images.sum(axis=0))
    for name, image in zip("ab", images, strict=True):
        np.save(f"{name}.npy", magnitudes(image))
    return images


@pytest.mark.parametrize("gains", [(1, 1), (1e-3, 1e-3), (3, 0.2)])
def test_magnitudes_at_any_scale(bss, sources, gains):
    for name, gain in zip("ab", gains, strict=True):
        np.save(f"{name}.npy", gain * np.load(f"{name}.npy"))
    bss("refine", "mix.wav", "b.npy", "a.npy", *FRAMES)
    stems = stems_in("separated/mix")
    assert_sums(stems, sources.sum(axis=0))
    assert snr(sources[::-1], stems) > 22


def test_pieces_of_a_long_recording(bss, sources, monkeypatch):
    monkeypatch.setattr(rephasing, "LEAST_WINDOWS", 10)
    monkeypatch.setattr(rephasing, "PIECE_VALUES", 0)
    bss("refine", "mix.wav", "a.npy", "b.npy", *FRAMES)
    assert "s/auto" in Path("separated/mix/convergence.csv").read_text()
    assert snr(sources, stems_in("separated/mix")) > 22


def test_mono_magnitudes_serve_a_stereo_mix(bss, sources):
    for name, image in zip("ab", sources, strict=True):
        np.save(f"{name}.npy", magnitudes(image.mean(axis=0)))
    bss("refine", "mix.wav", "a.npy", "b.npy", *FRAMES)
    assert snr(sources, stems_in("separated/mix")) > 9


@pytest.mark.parametrize("noise_in_mix", [0, 0.3])
def test_good_waveforms_get_no_worse(bss, sources, noise_in_mix):
    noise = (
        np.random.default_rng(0).standard_normal((3, *sources.shape[1:]), np.float32)
        * sources.std()
    )
    estimates = sources + 0.03 * noise[:2]
    save("mix.wav", sources.sum(axis=0) + noise_in_mix * noise[2])
    bss("refine", "mix.wav", save("a.wav", estimates[0]), save("b.wav", estimates[1]))
    assert snr(sources, stems_in("separated/mix", "source*")) > snr(sources, estimates) - 0.01
    assert Path("separated/mix/residual.wav").exists() == bool(noise_in_mix)


def test_one_estimate_leaves_a_residual(bss, sources):
    bss("refine", "mix.wav", "a.npy", *FRAMES)
    assert snr(sources[::-1], stems_in("separated/mix")) > 9


def test_preset_repeats_a_chain(bss, sources):
    bss(
        "refine", "mix.wav", "a.npy", "b.npy", *FRAMES, "--phase", "pu-iter,misi", "--iterations", 3
    )
    bss("refine", "mix.wav", "a.npy", "b.npy", "-p", "separated/mix/preset.yaml", "-o", "again")
    np.testing.assert_array_equal(stems_in("again/mix"), stems_in("separated/mix"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            lambda good: good[:, :257].repeat(2, axis=2)[..., :313],
            "would fit --window 512 --hop 128",
        ),
        (lambda good: good[0].T, "Transpose"),
        (lambda good: -good, "non-negative"),
        (lambda good: good * np.nan, "found nan"),
        (lambda good: good * 1j, "abs()"),
        (lambda good: good.astype(object), "not an array of numbers"),
    ],
)
def test_bad_magnitudes(bss, sources, spoil, cause):
    np.save("b.npy", spoil(np.load("b.npy")))
    assert cause in bss("refine", "mix.wav", "a.npy", "b.npy", *FRAMES, status=1).err
    assert not Path("separated").exists()


@pytest.mark.parametrize(
    ("length", "rate", "cause"), [(39000, RATE, "found 39000"), (40000, 8000, "found 8000 Hz")]
)
def test_bad_waveforms(bss, sources, length, rate, cause):
    assert (
        cause in bss("refine", "mix.wav", save("a.wav", sources[0, :, :length], rate), status=1).err
    )


@pytest.mark.parametrize(
    ("chain", "least"),
    [("griffin-lim", 20), ("le-roux", 12), ("unwrap", 6), ("unwrap,griffin-lim", 22)],
)
def test_invert(bss, chain, least):
    np.save("in.npy", target := magnitudes(duet()[0]))
    bss("invert", "in.npy", "--rate", RATE, "-o", "out.wav", "--phase", chain)
    assert snr(target, magnitudes(read("out.wav"))) > least
