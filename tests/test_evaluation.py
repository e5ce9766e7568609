import json

import mir_eval
import numpy as np
import pytest
from signals import room, save, snr

from bsscli.api import evaluating
from bsscli.dsp.evaluation import evaluate


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_agrees_with_mir_eval():
    sources = room(3, 1, 1.5)[:, 0]
    stems = (sources + 0.3 * np.roll(sources, 1, 0) + 0.2 * np.roll(sources, 700, 1))[[2, 0, 1]]
    *expected, pairing = mir_eval.separation.bss_eval_sources(sources, stems)
    table = evaluate(sources, stems, None)
    np.testing.assert_allclose([table["sdr"], table["sir"], table["sar"]], expected, atol=0.001)
    assert list(table["estimate"]) == list(pairing)


def test_si_sdr_ignores_gain_but_not_delay():
    source = room(1, 1, 2)[0]
    noise = np.random.default_rng(0).standard_normal(source.shape, np.float32) * source.std()
    assert evaluate(source, 3 * (source + 0.1 * noise), None)["si_sdr"][0] == pytest.approx(
        20, abs=0.1
    )
    delayed = evaluate(source, np.roll(source, 300), None)
    assert delayed["si_sdr"][0] < 0 < 10 < delayed["sdr"][0]


def test_command_takes_folders_and_patterns(bss, mix):
    first, second = room(2, 2, 2.0)
    for name, audio in {"source1": first, "source2": second}.items():
        save(f"{name}.wav", audio)
    estimates = save("a.wav", second + 0.1 * first), save("b.wav", first + 0.1 * second)
    found = json.loads(bss("eval", "-r", ".", "-e", *estimates, "--mix", "mix.wav", "--json").out)
    assert [pair["estimate"] for pair in found["sources"]] == ["b.wav", "a.wav"]
    assert found["mean"]["sdr_improvement"] == pytest.approx(20, abs=0.5)


@pytest.mark.parametrize(
    ("estimate", "cause"), [(np.ones(99), "99 samples"), (np.zeros(32000), "silent")]
)
def test_refuses_what_has_no_score(bss, mix, estimate, cause):
    assert cause in bss("eval", "-r", "mix.wav", "-e", save("e.wav", estimate), status=1).err


def test_long_files_score_as_they_would_whole(bss):
    sources = room(2, 1, 20)[:, 0]
    stems = sources + np.linspace(0, 0.3, sources.shape[1], dtype="f") * sources[::-1]
    paths = [save(f"{n}.wav", signal) for n, signal in enumerate([*sources, *stems])]
    found = json.loads(bss("eval", "-r", *paths[:2], "-e", *paths[2:], "--json").out)
    for pair, source, stem in zip(found["sources"], sources, stems, strict=True):
        target = source * (source @ stem) / (source @ source)
        assert pair["si_sdr"] == pytest.approx(snr(target, stem), abs=1e-3)


def test_surplus_and_missing_stems_are_named(bss):
    first, second, third = room(3, 1, 2)[:, 0]
    references = [save(f"{n}.wav", source) for n, source in enumerate([first, second, third])]
    scrap = save("scrap.wav", first * (np.arange(len(first)) < 4000))
    whole, silent = save("whole.wav", first + 0.1 * second), save("silent.wav", 0 * first)
    found = json.loads(bss("eval", "-r", "0.wav", "-e", scrap, silent, whole, "--json").out)
    assert found["unmatched_estimates"] == [scrap, silent]
    assert found["mean"]["sdr"] == pytest.approx(20, abs=0.5)
    table = bss("eval", "-r", *references, "-e", "2.wav", whole).out
    for line in "0.wav <- whole.wav", "1.wav <- no estimate", "2.wav <- 2.wav", "matched pairs":
        assert line in table


def test_stems_are_scored_at_the_channel_that_they_were_made_at(bss, mix):
    images = room(2, 2, 2.0)
    references = [save(f"{n}.wav", image) for n, image in enumerate(images)]
    bss("refine", "mix.wav", *references, "--ref-mic", 2)
    scored = "eval", "-e", "separated/mix", "--json", "-r"
    found = json.loads(bss(*scored, *references).out)
    assert (found["ref_mic"], found["mean"]["si_sdr"] > 60) == (2, True)
    assert "heard at channel 2" in bss(*scored, *references, "--ref-mic", 1).err
    assert "heard at channel 2" in bss(*scored, save("mono.wav", images[0, 0])).err


def test_from_python():
    sources = room(3, 2, 1.5)
    stems = (sources + 0.1 * np.roll(sources, 1, 0))[[2, 0]]
    found = evaluating.evaluate(sources, stems, sources.sum(axis=0), ref_mic=2)
    assert (found.pairs, found.unmatched_references) == ([(0, 1), (2, 0)], [1])
    assert found.mean["sdr"] == pytest.approx(20, abs=1)
    assert found.mean["sdr_improvement"] == pytest.approx(23, abs=1)
