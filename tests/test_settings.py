from pathlib import Path

import pytest
from signals import modules_loaded_by

from bsscli.settings import preset_files
from bsscli.settings.declaration import declared
from bsscli.settings.methods import METHOD_OPTIONS
from bsscli.settings.separate_settings import SeparateSettings

KNOWN = declared(SeparateSettings)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--beta 0", "(0, 1]"),
        ("--beta nan", "(0, 1]"),
        ("--beta 0,5", "with a point"),
        ("--bta 1", "--beta"),
        ("-m ilmra", "'ilrma'"),
        ("-n 1e9", "1 to 32"),
        ("-m auxiva --bands 4", "not used by auxiva"),
        ("-m nmf --beta 0.5", "not used by nmf"),
        ("-m nmf --kappa 1", "not used by --phase auto"),
        ("--dof 3", "it is for t-ilrma"),
        ("--no-refine --rounds 2", "--no-refine"),
        ("--window 512 --hop 512", "inverted"),
        ("--window 99999999", "must be 16 to"),
        ("--format flac --bits 32f", "FLAC"),
        ("--filename {track}.wav", "{index}"),
        ("--filename {index}{track.__class__}", "not known"),
        ("--filename ../{index}.wav", "--output"),
        ("--preset papr", "'paper'"),
    ],
)
def test_wrong_usage(bss, mix, flags, cause):
    printed = bss("separate", "mix.wav", *flags.split(), "-q", status=2)
    assert cause in printed.err
    assert (printed.err.count("\n"), printed.out) == (1, "")
    assert not Path("separated").exists()


@pytest.mark.parametrize(
    "content",
    [
        b"method: ilrma\ntolerance: 0.001\nwarm-start: 2\nalign: false\n",
        b"\xef\xbb\xbfMethod: ILRMA\r\nTOLERANCE: 1e-3\r\nwarm_start: '2'\r\nalign: No\r\nseed:",
        "---\n{method: ilrma, tolerance: .001, --warm-start: 2.0, align: off}".encode("utf-16"),
        b"# caf\xe9\nmethod:\tilrma\t\ntolerance: 0.001\nwarm-start: 2 # two\nalign: false",
    ],
)
def test_presets_as_people_save_them(content):
    Path("mine.yaml").write_bytes(content)
    expected = {"method": "ilrma", "tolerance": 0.001, "warm_start": 2, "align": False}
    assert preset_files.load("mine.yaml", KNOWN) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed: 1\nitertions: 3", "line 2: unknown key 'itertions'. Did you mean 'iterations'?"),
        ("beta: 2", "line 1: beta must be"),
        ("beta: 1\nBeta: 0.5", "twice"),
        ("beta:0.5", "space after the colon"),
        ("beta: [", "not valid YAML"),
        ("beta: " + "[" * 9000 + "]" * 9000, "nested"),
        ("#" * 70000, "at most"),
        ("method: auxiva\nbands: 2", "not used by auxiva"),
    ],
    ids=range(8),
)
def test_wrong_presets(bss, mix, text, cause):
    Path("mine.yaml").write_text(text)
    assert cause in bss("separate", "mix.wav", "-p", "mine.yaml", status=2).err


@pytest.mark.parametrize("name", preset_files.bundled())
def test_printed_presets_run_and_flags_override_them(bss, mix, name):
    assert name in bss("presets").out
    Path("copy.yaml").write_text(bss("presets", name).out)
    assert (
        "will not be used"
        not in bss("separate", "mix.wav", "-p", "copy.yaml", "--iterations", 2).err
    )
    expected = preset_files.load(name, KNOWN) | {"iterations": 2}
    assert expected.items() <= preset_files.load("separated/mix/preset.yaml", KNOWN).items()


def test_methods_name_only_declared_settings():
    assert METHOD_OPTIONS.issubset(KNOWN)


def test_a_plain_run_imports_nothing_of_other_jobs(mix):
    loaded = modules_loaded_by("separate", "mix.wav")
    assert "numba" in loaded
    assert not {"bsscli.clocks", "bsscli.recipes.one_channel", "matplotlib"} & set(loaded)


def test_help_imports_nothing_heavy():
    loaded = modules_loaded_by("separate", "--help")
    assert "click" in loaded
    assert not {"numpy", "numba", "scipy", "soundfile", "matplotlib"} & set(loaded)


@pytest.mark.parametrize(
    "text",
    [
        "channels: &a [" + "1," * 15000 + "1]\n" + "channels: *a\n" * 2500,
        "seed: &a " + "0" * 30000 + "\nchannels: [" + "*a," * 10000 + "1]",
    ],
    ids=["list", "text"],
)
def test_aliases_cannot_make_a_preset_vast(bss, text):
    Path("vast.yaml").write_text(text)
    assert "aliases" in bss("separate", "mix.wav", "-p", "vast.yaml", status=2).err
