import json

import mir_eval
import numpy as np
import pytest
from signals import room, save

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
