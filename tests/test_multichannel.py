import numpy as np
import pytest
from signals import (
    RATE,
    ROOT,
    assert_falls,
    assert_sums,
    gain,
    room,
    save,
    shared,
    snr,
    stems_in,
    voices,
)

import bsscli
from bsscli.spatial.averaging import agreement


def separated(images, **options):
    mix = images.sum(axis=0)
    result = bsscli.separate(mix, RATE, sources=len(images), **options)
    for costs in result.costs.values():
        assert_falls(costs)
    assert_sums(result.stems, mix if result.residual is None else mix - result.residual)
    return result, min(gain(images[:, c], result.stems[:, c], mix[c]) for c in (0, -1))


@pytest.mark.parametrize("method", ["ilrma", "t-ilrma", "auxiva", "fdica", "cacgmm", "fastmnmf"])
def test_each_method_separates_the_example(method):
    result, improvement = separated(voices(), method=method)
    assert improvement > 10
    assert method in result.costs
    assert (np.diff((result.stems**2).sum(axis=(1, 2))) < 0).all()


@pytest.mark.parametrize(
    ("sources", "channels", "method", "least"),
    [(4, 4, "ilrma", 15), (2, 5, "ilrma", 15), (3, 2, "cacgmm", 9)],
)
def test_auto_suits_the_microphones(sources, channels, method, least):
    result, improvement = separated(room(sources, channels, 6))
    assert improvement > least
    assert f"chose {method}" in result.notices[0]
    assert (result.residual is not None) == (channels > sources)


@pytest.mark.parametrize("method", ["ilrma", "t-ilrma", "auxiva", "fdica", "cacgmm", "fastmnmf"])
def test_plain_runs_the_method_alone(method):
    bands = {"bands": 1} if method == "t-ilrma" else {}  # a band per bin leaves many swapped
    options = {"method": method, "plain": True, "window": 512, "iterations": 40} | bands
    result, improvement = separated(room(2, 2, 4), **options)
    assert list(result.costs) == [method]
    assert not [notice for notice in result.notices if notice.startswith("ran ")]
    assert improvement > 6


def test_the_summary_names_the_stages():
    notices = separated(room(2, 2, 2), method="fastmnmf")[0].notices
    assert "fastmnmf and clustering through longer windows" in notices[0]


@pytest.mark.parametrize(
    "change",
    [{"beta": 0.3}, {"domain": 3}, {"bands": "all"}, {"components": 6}, {"iterations": 2}],
    ids=str,
)
def test_each_setting_governs_a_plain_result(change):
    plain = {"method": "ilrma", "plain": True, "bands": 32}
    usual, changed = (separated(voices(), **plain | options)[0].stems for options in ({}, change))
    assert max(snr(usual, changed), snr(usual, changed[::-1])) < 20


@pytest.mark.parametrize("stage", ["align", "refine", "post_filter"])
def test_each_stage_improves_the_stems(stage):
    usual, without = (separated(voices(), **options)[1] for options in ({}, {stage: False}))
    assert usual > without + 0.3


def test_more_starts_and_the_robust_start_run():
    stages = separated(room(2, 2, 2), starts=2)[0].costs
    assert {"start-4000Hz", "start-4000Hz-2", "ilrma-2"} <= stages.keys()
    assert "start-4000Hz" not in separated(room(2, 2, 2), robust_start=False)[0].costs


@pytest.mark.parametrize("method", ["ilrma", "cacgmm"])
def test_more_windows_rescue_one_that_is_too_short(method):
    one, blend = (separated(voices(), method=method, window=256, windows=n) for n in (1, 4))
    assert blend[1] > one[1] + 0.3
    assert f"{method}-4" in blend[0].costs


def test_a_try_that_swaps_half_its_stems_agrees_least_whatever_the_order():
    random = np.random.default_rng(0)
    sources = random.standard_normal((2, 4000), np.float32)
    tries = sources + 0.1 * random.standard_normal((4, *sources.shape), np.float32)
    tries[1] = tries[1, ::-1]
    tries[2, :, 2000:] = tries[2, ::-1, 2000:]
    *sound, swapped = agreement(list(tries))[[0, 1, 3, 2]]
    assert np.ptp(sound) < 0.5
    assert swapped < min(sound) - 10


def test_later_segments_keep_the_window_that_did_best():
    result, improvement = separated(np.tile(voices(), 6), windows=2, segment=28)
    assert improvement > 10
    assert len({stage.split("/")[0] for stage in result.costs if "ilrma" in stage}) == 1


def test_noise_goes_to_the_residual_when_nobody_pauses():
    images = voices()
    noise = np.random.default_rng(0).normal(0, 0.25 * images.sum(axis=0).std(), images.shape[1:])
    result = bsscli.separate(images.sum(axis=0) + noise, RATE, sources=2)
    assert result.residual[0] @ noise[0] > 0.5 * noise[0] @ noise[0]
    assert gain(images[:, 0], result.stems[:, 0], images[:, 0].sum(axis=0)) > 11.5


def test_paper_preset_is_one_stage():
    result, _ = separated(room(2, 2, 3), preset="paper", beta=0.5, bands=2)
    assert {stage: len(costs) for stage, costs in result.costs.items()} == {"ilrma": 200}
    assert (result.settings["window"], result.settings["hop"]) == ("256ms", "64ms")


def test_paper_preset_stays_one_stage_where_people_take_turns():
    mix = stems_in(ROOT / "examples" / "conversation", "mix.flac")[0]
    result = bsscli.separate(mix, RATE, preset="paper", iterations=2)
    assert list(result.costs) == ["ilrma"]
    assert result.residual is None


def test_warm_start_is_gaussian():
    options = {"preset": "paper", "iterations": 5}
    warm = separated(room(2, 2, 3), beta=0.3, warm_start=5, **options)[0]
    assert warm.costs["warm-start"] == separated(room(2, 2, 3), **options)[0].costs["ilrma"]


def test_saved_filters_are_linear_and_keep_their_order(bss, mix):
    bss("separate", "mix.wav", "--no-post-filter", "--save-model", "room.npz", "-o", "fit")
    images = room(2, 2, 2.0)
    for name, image in zip("ab", images, strict=True):
        save(f"{name}.wav", image)
    bss("separate", "a.wav", "b.wav", "--model", "room.npz", "--no-post-filter")
    total = stems_in("separated/a") + stems_in("separated/b")
    np.testing.assert_allclose(total, stems_in("fit/mix"), atol=1e-3 * abs(mix).max())


def test_blind_estimate_tells_success_from_failure():
    good, first = separated(voices())[0], voices()[0]
    assert good.quality > 10
    assert good.notices[-1].startswith("estimated SDR")
    for hopeless in first, first + np.roll(first, 50000, axis=1):
        assert "poorly separated" in bsscli.separate(hopeless, RATE, sources=2).notices[-1]
        assert bsscli.separate(hopeless, RATE).notices[0] == "counted 1 source."


def test_recorded_talkers():
    case = shared("corpus/talk2/liverec-male3-250ms_1m")
    assert separated(stems_in(case, "source*"))[1] > 13
