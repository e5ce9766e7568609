import json
from pathlib import Path

import librosa
import numpy as np
import pytest
from signals import RATE, assert_sums, duet, read, save, snr, stems_in, tune, two_notes, voices

from bsscli import BssError
from bsscli.api.phase_recovery import invert, refine
from bsscli.pipelines import inversion, rephasing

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
        (lambda good: good[:, :257], "like a.npy"),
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


def foreign(signals, rate=RATE, power=1, **options):
    signals = librosa.resample(signals, orig_sr=RATE, target_sr=rate)
    return abs(librosa.stft(signals, **{"n_fft": 1024} | options)) ** power


# Cut in the middle of a word, so that the ends matter.
SPEECH = voices()[:, 0, 9000:49000]
WAYS = [
    ({"hop_length": 160}, {"hop": 160}),
    ({"rate": 22050}, {"rate": 22050, "hop": 256}),
    ({"rate": 12000}, {"rate": 12000, "hop": 256}),
    ({"window": "boxcar", "pad_mode": "reflect"}, {"window-shape": "boxcar", "padding": "reflect"}),
    ({"center": False, "hop_length": 200}, {"padding": "none", "hop": 200}),
    ({"win_length": 600, "window": "hamming"}, {"win-length": 600, "window-shape": "hamming"}),
    ({"power": 2}, {"power": 2}),
]


@pytest.mark.parametrize(("way", "expected"), WAYS)
def test_conventions_are_recognised(way, expected):
    result = refine(SPEECH.sum(axis=0), foreign(SPEECH, **way), RATE)
    assert expected.items() <= result.settings.items()
    assert "the arrays match the mix with" in result.notices[0]
    assert_sums(result.stems, SPEECH.sum(axis=0))
    assert snr(SPEECH, result.stems) > 21  # Wiener's filter gives 13


@pytest.mark.parametrize(("way", "stated"), WAYS)
def test_invert_follows_a_stated_convention(way, stated):
    target = foreign(duet()[0, :20000], **way)
    hop = way.get("hop_length", way.get("win_length", 1024) // 4)
    audio = invert(target, **{"rate": RATE} | stated | {"hop": hop}, iterations=40)
    found, root = foreign(audio, **way | {"rate": RATE}), 1 / way.get("power", 1)
    assert snr(target**root, found**root) > 15


def test_resampled_arrays_serve_a_long_stereo_mix_and_repeat(bss, sources, monkeypatch):
    monkeypatch.setattr(rephasing, "LEAST_WINDOWS", 10)
    monkeypatch.setattr(rephasing, "PIECE_VALUES", 0)
    np.save("a.npy", foreign(sources[0], 11025, center=False))
    inputs = "mix.wav", "a.npy", save("b.wav", sources[1])
    bss("refine", *inputs)
    assert_sums(stems := stems_in("separated/mix"), sources.sum(axis=0))
    assert snr(sources, stems) > 19
    bss("refine", *inputs, "-p", "separated/mix/preset.yaml", "-o", "again")
    np.testing.assert_array_equal(stems_in("again/mix"), stems)


def test_a_wrong_flag_is_refused_with_a_hint_that_works(bss, sources):
    for name, image in zip("ab", sources, strict=True):
        np.save(f"{name}.npy", foreign(image, 8000))
    inputs = "refine", "mix.wav", "a.npy", "b.npy"
    refusal = bss(*inputs, "--window", 1024, "--hop", 512, status=1).err  # it has just that shape
    printed = bss(*inputs, *refusal.split("but does with")[1].strip(".\n").split(), "--json")
    assert json.loads(printed.out)["results"][0]["settings"]["rate"] == 8000
    assert snr(sources, stems_in("separated/mix")) > 12  # they lack the top octave


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        (lambda: foreign(SPEECH[:, ::-1].copy()), "match the mix"),
        (lambda: foreign(SPEECH[:, :35000]), "the same 2.50 s"),
        (lambda: foreign(SPEECH, 13700), "--rate"),
        (lambda: foreign(SPEECH)[:, :-1], "cut off"),
        (lambda: foreign(SPEECH).swapaxes(1, 2), "Transpose"),
        (lambda: foreign(SPEECH, hop_length=768), "could not be inverted"),
    ],
)
def test_arrays_that_do_not_match_are_refused(arrays, cause):
    with pytest.raises(BssError, match=cause):
        refine(SPEECH.sum(axis=0), arrays(), RATE)


def test_no_odd_hop_is_suggested_for_arrays_of_a_part():
    held = two_notes()
    with pytest.raises(BssError, match="Is it of the same"):
        refine(held.sum(axis=0), foreign(held[:, :31000]), RATE, hop=256)


def test_an_unusual_rate_can_be_stated():
    assert (
        snr(SPEECH, refine(SPEECH.sum(0), foreign(SPEECH, 13700), RATE, array_rate=13700).stems)
        > 21
    )


@pytest.mark.parametrize("spread", [0.3, 0.7])
def test_rough_arrays_keep_the_usual_convention(spread):
    true = foreign(SPEECH)
    rough = (true + np.roll(true, 1, 2)) * np.random.default_rng(0).lognormal(0, spread, true.shape)
    settings = refine(SPEECH.sum(axis=0), rough, RATE, phase="wiener").settings
    assert [settings[key] for key in ("window-shape", "win-length", "power")] == ["hann", 1024, 1]


def test_python_gives_what_the_commands_write(bss, sources):
    bss("refine", "mix.wav", "a.npy", save("b.wav", sources[1]))
    result = refine(sources.sum(axis=0), [np.load("a.npy"), sources[1]], RATE)
    np.testing.assert_array_equal(result.stems, stems_in("separated/mix"))
    bss("invert", "a.npy", "--rate", RATE, "--iterations", 3, "-o", "a.wav")
    np.testing.assert_array_equal(invert(np.load("a.npy"), RATE, iterations=3), read("a.wav"))
    with pytest.raises(BssError, match="all estimates are audio"):
        refine(sources.sum(axis=0), sources, RATE, padding="none")


def test_inverted_pieces_join_without_a_dip(monkeypatch):
    monkeypatch.setattr(inversion, "LEAST_WINDOWS", 12)
    monkeypatch.setattr(inversion, "PIECE_VALUES", 0)
    target = magnitudes(tune([57], 5, decay=0))
    errors = ((magnitudes(invert(target, RATE)) - target) ** 2).sum(axis=0)
    assert (errors / (target**2).sum(axis=0))[4:-4].max() < 0.02
