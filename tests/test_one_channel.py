import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly
from signals import (
    RATE,
    ROOT,
    assert_falls,
    assert_sums,
    duet,
    gain,
    room,
    save,
    shared,
    snr,
    stems_in,
    tune,
    two_notes,
    voices,
)

import bsscli
from bsscli.dsp.evaluation import evaluate
from bsscli.dsp.stft import Stft
from bsscli.settings.methods import METHODS, Needs

FAMILY = [name for name, entry in METHODS.items() if entry.needs is Needs.ONE]
VARIANTS = [{"preset": name} for name in FAMILY]
VARIANTS += [{"method": "nmf", "divergence": name} for name in ("is", "euclidean")]
VARIANTS += [{"method": "cnmf"}]


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_each_method_splits_two_notes(options):
    mix = two_notes().sum(axis=0)
    result = bsscli.separate(mix, RATE, **options)
    assert_sums(result.stems, mix)
    assert_falls(result.costs[result.settings["method"]])
    assert gain(two_notes(), result.stems, mix) > 10


@pytest.mark.parametrize("method", FAMILY)
def test_each_method_alone_splits_two_notes(method):
    mix = two_notes().sum(axis=0)
    result = bsscli.separate(mix, RATE, method=method, plain=True)
    assert_falls(result.costs[method])
    assert gain(two_notes(), result.stems, mix) > 8
    assert set(result.costs) <= {method, "wiener"}
    assert "mean frequency" in " ".join(result.notices)


def test_settings_govern_a_plain_run_and_stages_are_named_otherwise():
    mix = two_notes().sum(axis=0)
    hasty = bsscli.separate(mix, RATE, method="nmf", plain=True, iterations=1)
    assert gain(two_notes(), hasty.stems, mix) < 3
    assert "misi" in bsscli.separate(mix, RATE, method="nmf", plain=True, phase="misi").costs
    notices = " ".join(bsscli.separate(duet().sum(axis=0), RATE, method="nmf").notices)
    assert "sketch by melodies, then nmf, magnitudes that are 80% sketch, and --phase" in notices


@pytest.mark.parametrize("method", FAMILY)
def test_plain_methods_take_examples_and_models(bss, method):
    first, second = two_notes()
    save("mix.wav", first + second)
    examples = "--example", save("b.wav", second[11200:22400]), "--example", save("a.wav", first)
    plain = "separate", "mix.wav", "--plain"
    bss(*plain, "-m", method, "--components", 2, *examples, "--save-model", "notes.npz")
    bss(*plain, "--model", "notes.npz", "-o", "reused")
    bss("separate", "mix.wav", "--model", "notes.npz", "-o", "staged")
    for folder in "separated", "reused", "staged":
        assert snr(two_notes()[::-1], stems_in(f"{folder}/mix")[:, 0]) > 8


def test_plain_takes_a_model_of_the_first_release(bss):
    model = ROOT / "tests" / "stored" / "dictionaries-1.npz"
    bss("separate", save("mix.wav", two_notes().sum(axis=0)), "--plain", "--model", model)
    assert snr(two_notes(), stems_in("separated/mix")[:, 0]) > 6


@pytest.mark.parametrize("method", ["nmf", "cnmf-phi"])
def test_stereo_keeps_its_layout(method):
    images = two_notes()[:, None] * np.float32([[[1], [0.2]], [[0], [1]]])
    stems = bsscli.separate(images.sum(axis=0), RATE, method=method).stems
    assert max(snr(images, stems), snr(images[::-1], stems)) > 12


def test_complex_isnmf_descends_with_a_strong_phase_prior():
    result = bsscli.separate(duet().sum(axis=0), RATE, method="complex-isnmf", kappa=3)
    assert_falls(result.costs["complex-isnmf"])


def band():
    hits = np.random.default_rng(0).standard_normal(48000) * np.exp(
        -(np.arange(48000) % 4000) / 300
    )
    chords = sum(tune([pitch, pitch + 2], 1.5, 0) for pitch in (57, 61, 64, 67))
    return np.array([0.5 * hits, 0.4 * chords], np.float32)


@pytest.mark.parametrize(
    ("sources", "grouping", "least"),
    [
        (two_notes()[:, None], "notes", 12),
        (duet()[:, None], "melodies", 12),
        (band()[:, None], "layers", 5),
        (room(2, 2, 3), "position", 8),
    ],
    ids=["notes", "melodies", "layers", "position"],
)
def test_grouping_suits_the_recording(sources, grouping, least):
    mix = sources.sum(axis=0)
    result = bsscli.separate(mix, RATE, method="nmf")
    assert any(f"--grouping {grouping}" in notice for notice in result.notices)
    assert gain(sources[:, 0], result.stems[:, 0], mix[0]) > least


@pytest.mark.parametrize("step", [1, -1])
def test_examples_set_the_order_and_need_not_hold_the_notes(bss, step):
    high, low = tune([73, 70, 77], brightness=0.6), tune([51, 58, 55], brightness=1.4)
    examples = [save("high, solo.wav", resample_poly(high, 3, 1), 3 * RATE), save("low.wav", low)][
        ::step
    ]
    save("mix.wav", duet().sum(axis=0))
    bss(
        "separate",
        "mix.wav",
        "--example",
        examples[0],
        "--example",
        examples[1],
        "--save-model",
        "duet.npz",
    )
    assert snr(duet()[::step], stems_in("separated/mix")[:, 0]) > 10
    bss("separate", "mix.wav", "--model", "duet.npz", "-o", "reused")
    assert snr(duet()[::step], stems_in("reused/mix")[:, 0]) > 10
    bss("separate", "mix.wav", "--preset", "separated/mix/preset.yaml", "-o", "again")
    np.testing.assert_array_equal(stems_in("again/mix"), stems_in("separated/mix"))


def test_examples_that_hold_the_notes_outrank_pitch_tracks(bss):
    first, second = two_notes()
    examples = (
        "--example",
        save("a.wav", first[:11200]),
        "--example",
        save("b.wav", second[11200:22400]),
    )
    bss("separate", save("mix.wav", first + second), *examples)
    assert snr(two_notes(), stems_in("separated/mix")[:, 0]) > 15


def test_one_example_removes_a_known_noise(bss):
    speech = voices()[0, 0]
    noise = np.random.default_rng(0).standard_normal((2, len(speech)), np.float32) * speech.std()
    bss("separate", save("mix.wav", speech + noise[0]), "--example", save("noise.wav", noise[1]))
    assert snr(speech, stems_in("separated/mix")[1, 0]) > 7


@pytest.mark.parametrize("colour", [0, 0.9])
def test_a_faint_known_noise_is_not_made_worse(bss, colour):
    speech = voices()[0, 0]
    noise = lfilter([1], [1, -colour], np.random.default_rng(0).standard_normal((2, len(speech))))
    noise *= speech.std() / noise.std() * 10 ** (-25 / 20)
    bss("separate", save("mix.wav", speech + noise[0]), "--example", save("noise.wav", noise[1]))
    assert snr(speech, stems_in("separated/mix")[1, 0]) > 26


def test_a_held_note_for_an_example_is_not_taken_for_a_steady_noise(bss):
    sources = np.array([tune([55, 0, 55], 0.7, decay=0), tune([0, 61, 61], 0.7)])
    bss(
        "separate",
        save("mix.wav", sources.sum(axis=0)),
        "--example",
        save("a.wav", sources[0, :11200]),
    )
    assert snr(sources, stems_in("separated/mix")[:, 0]) > 10


def test_mono_talkers_are_told_that_they_cannot_be_separated():
    notices = " ".join(bsscli.separate(voices()[:, 0].sum(axis=0), RATE).notices)
    assert "sounds like speech" in notices
    assert "cannot be separated from one channel" in notices
    assert "band" not in notices
    assert "like speech" not in " ".join(bsscli.separate(quartet().sum(axis=0), RATE).notices)


def test_notes_an_octave_apart_come_apart_by_their_beating():
    sources = np.array([tune([48, 0, 48], 0.9, 2), tune([0, 60.08, 60.08], 0.9, 1)])
    mix = sources.sum(axis=0)
    assert gain(sources, bsscli.separate(mix, RATE).stems, mix) > 15


def test_a_note_that_is_never_heard_alone_has_no_template():
    sources = np.array([tune([55, 55, 55, 55], 0.5), tune([0, 61, 0, 61], 0.5)])
    result = bsscli.separate(sources.sum(axis=0), RATE, grouping="notes")
    assert not any("% sketch" in notice for notice in result.notices)
    assert gain(sources, result.stems, sources.sum(axis=0)) > 5


def quartet():
    bass = tune([33, 33, 36, 36, 31, 31], brightness=2)
    lead = tune([76, 79, 0, 81, 74, 72, 77, 0], 0.375, 0)
    parts = np.array([bass, *band(), lead])
    return 0.05 * parts / parts.std(axis=1, keepdims=True)


@pytest.mark.parametrize("window", [None, 1024])
def test_a_band_comes_apart_at_any_window(window):
    mix = quartet().sum(axis=0)
    result = bsscli.separate(mix, RATE, sources=4, window=window, grouping="layers")
    assert evaluate(quartet(), result.stems, mix)["sdr_improvement"].min() > 3


@pytest.mark.parametrize("grouping", ["notes", "melodies", "layers"])
@pytest.mark.parametrize(("length", "rate"), [(1024, 44100), (3000, 400), (30000, 192000)])
def test_each_grouping_takes_odd_sizes(grouping, length, rate):
    mix = np.random.default_rng(0).standard_normal(length, np.float32)
    for sources in 1, 5:
        assert_sums(bsscli.separate(mix, rate, grouping=grouping, sources=sources).stems, mix)


def test_weights_hide_damage():
    mix, stft = two_notes().sum(axis=0), Stft(1024, 256)
    weights = np.ones((stft.bins, stft.frames(len(mix))))
    weights[300:340] = 0
    np.save("weights.npy", weights)
    whistle = np.sin(2 * np.pi * 320 / 1024 * np.arange(len(mix))) * (
        np.arange(len(mix)) % 3000 < 1500
    )
    whistle = np.convolve(
        whistle, np.hanning(300) * np.cos(2 * np.pi * 320 / 1024 * np.arange(300)) / 75, "same"
    )
    gains = []
    for options in {}, {"weights": "weights.npy"}:
        options |= {"method": "nmf", "plain": True, "window": 1024}
        stems = bsscli.separate(mix + whistle, RATE, **options).stems
        spectra = stft.forward(stems) * weights.astype(np.float32)
        gains.append(gain(two_notes(), stft.inverse(spectra, len(mix)), mix))
    assert gains[1] > 10 > gains[0]


def test_a_model_too_large_for_memory_is_refused(bss, mix):
    flags = "-m", "cnmf", "-n", 32, "--components", 256
    assert "too much memory" in bss("separate", "mix.wav", *flags, status=1).err


def test_naive_levy_rule_never_gives_bad_stems(bss):
    save("mix.wav", two_notes().sum(axis=0))
    assert (
        "--update mm"
        in bss(
            "separate", "mix.wav", "-m", "levy-nmf", "--plain", "--update", "naive", status=1
        ).err
    )
    assert not Path("separated/mix").exists()


@pytest.mark.parametrize(
    ("member", "value", "cause"),
    [
        ("bss_model", 2, "later release"),
        ("order", [0, 0], "damaged"),
        ("learnt/mixing0", [1.0], "damaged"),
        ("method", np.array([print]), "damaged"),
        ("rate", 8000, "8000 Hz"),
    ],
)
def test_bad_models_are_refused(bss, mix, member, value, cause):
    bss("separate", "mix.wav", "--save-model", "good.npz")
    np.save(content := io.BytesIO(), value)
    with zipfile.ZipFile("good.npz") as good, zipfile.ZipFile("bad.npz", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, content.getvalue() if name == f"{member}.npy" else good.read(name))
    assert cause in bss("separate", "mix.wav", "--model", "bad.npz", status=1).err


@pytest.mark.parametrize(("case", "least"), [("duets/bach-01", 15), ("notes/piano-C3-G3", 15)])
def test_recorded_instruments(case, least):
    sources = stems_in(shared(f"corpus/{case}"), "source*")[:, 0]
    assert (
        gain(sources, bsscli.separate(sources.sum(axis=0), 44100).stems, sources.sum(axis=0))
        > least
    )
