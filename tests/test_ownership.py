"""A run replaces or deletes only what bss wrote for the same input."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile
from media import wave
from signals import BSS, RATE, assert_sums, contents, read, save, stems_in

from bsscli.outputs.report import Shown, _link

FAST = "--preset", "fast"
SET = {"source1.wav", "source2.wav", "convergence.csv", "preset.yaml"}


@pytest.fixture
def separate(bss):
    return lambda *words, **checks: bss("separate", *FAST, "-n", 2, *words, **checks)


@pytest.fixture
def refused(bss):
    """Runs a command that must fail and change nothing. Returns what it says."""

    def call(*words, status=1):
        before = contents(".")
        said = bss(*words, status=status).err
        assert contents(".") == before
        return said

    return call


@pytest.fixture
def days(mix):
    for folder in "day2", "day1":
        Path(folder).mkdir()
    return save("day1/TAKE.WAV", mix[::-1]), save("day2/TAKE.WAV", mix)


def as_released(folder):
    """As the first release left a set."""
    for path in Path(folder).glob("*.wav"):
        audio = read(path)
        with soundfile.SoundFile(path, "w", RATE, len(audio), "FLOAT") as sound:
            sound.software = "bsscli 0.1.0"
            sound.write(audio.T)
    preset = Path(folder, "preset.yaml")
    preset.write_text(re.sub("# Made from.*", "", preset.read_text()))


def test_collisions_are_refused_before_any_work(bss, mix):
    assert "both write" in bss("separate", "mix.wav", "other/mix.flac", status=2).err
    assert not Path("separated").exists()


def test_an_input_is_never_overwritten(bss, mix):
    os.link("mix.wav", "1.wav")
    assert (
        "is an input"
        in bss("separate", "mix.wav", "-o", ".", "--filename", "{index}.wav", status=1).err
    )
    np.testing.assert_array_equal(read("1.wav"), mix)


@pytest.mark.parametrize("name", ["preset.yaml", "report.html"])
def test_a_users_file_of_one_of_our_names_is_kept(bss, mix, name):
    Path(name).write_text("seed: 1")
    assert (
        name
        in bss(
            "separate", "mix.wav", "-o", ".", "--filename", "{index}.wav", "--report", status=1
        ).err
    )
    assert Path(name).read_text() == "seed: 1"


@pytest.mark.parametrize("options", [(), ("--no-clobber",), ("--format", "flac")])
def test_another_inputs_set_is_kept(separate, refused, days, mix, monkeypatch, options):
    separate(days[0])
    with monkeypatch.context() as patch:  # before any work
        patch.delattr("bsscli.pipelines.separation.Separation")
        said = refused("separate", days[1], *options)
    assert "day1/TAKE.WAV" in said and "--force" in said
    separate(days[1], "--force", *options[:2] * ("flac" in options))
    assert len(contents("separated/TAKE")) == len(SET)
    assert_sums(stems_in("separated/TAKE", "source*"), mix)


def test_stems_without_their_preset_are_still_known(separate, refused, days, mix):
    separate(days[0])
    Path("separated/TAKE/preset.yaml").unlink()
    assert "another input" in refused("separate", days[1])
    separate(save(days[0], mix))  # as under Snakemake
    assert_sums(stems_in("separated/TAKE"), mix)


def test_the_same_path_edited_or_the_same_content_moved(separate, days, mix):
    separate(days[0])
    save(days[0], mix / 2)
    separate(Path(days[0]).absolute())
    assert_sums(stems_in("separated/TAKE"), mix / 2)
    separate(Path(days[0]).replace("TAKE.wav"), "--seed", 1)


def test_a_released_or_piped_set_may_be_replaced(separate, days, mix):
    separate(days[0], "-n", 3)
    as_released("separated/TAKE")
    separate(days[1])
    assert set(contents("separated/TAKE")) == SET
    subprocess.run([*BSS, "separate", "-", *FAST], input=Path(days[0]).read_bytes(), check=True)
    separate(save("stdin.wav", mix))
    assert_sums(stems_in("separated/stdin"), mix)


@pytest.mark.parametrize("name", ["source1.wav", "source2.wav", "convergence.csv"])
@pytest.mark.parametrize("rerun", [False, True])
def test_a_users_file_in_the_output_folder(separate, refused, mix, name, rerun):
    separate("mix.wav") if rerun else Path("separated/mix").mkdir(parents=True)
    shutil.copy("mix.wav", f"separated/mix/{name}")
    assert name in refused("separate", "mix.wav", "-n", 2)
    separate("mix.wav", "--force")


def test_an_edited_stem_is_the_users_but_a_broken_one_is_not(separate, refused, mix):
    separate("mix.wav")
    before = contents("separated")
    with Path("separated/mix/source2.wav").open("r+b") as file:
        file.seek(50_000)
        file.write(bytes(64))
    assert "has been changed" in refused("separate", "mix.wav", "-n", 2)
    os.truncate("separated/mix/source2.wav", 100_000)
    assert "skipped" not in separate("mix.wav", "--no-clobber").err
    assert contents("separated") == before


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ((), {"source1.wav", "source2.wav"}),
        (("--format", "flac"), {"source1.flac", "source2.flac"}),
        (("--filename", "{track}/stem{index}.{ext}"), {"stem1.wav", "stem2.wav"}),
    ],
)
def test_a_rerun_leaves_only_the_new_set_and_the_users_files(separate, mix, options, names):
    separate("mix.wav", "-n", 3, "--report")
    save("separated/mix/source4.wav", mix)
    separate("mix.wav", *options)
    assert set(contents("separated/mix")) == {
        *names,
        "source4.wav",
        "convergence.csv",
        "preset.yaml",
    }


def test_turns_are_ours_until_they_are_edited(separate, refused, mix):
    separate("mix.wav", "--turns")
    separate("mix.wav")
    assert set(contents("separated/mix")) == SET
    separate("mix.wav", "--turns")
    Path("separated/mix/turns.txt").write_text("0.100\t0.200\tsource1\n")
    assert "turns.txt has been changed" in refused("separate", "mix.wav", "--turns")
    separate("mix.wav")
    assert set(contents("separated/mix")) == {*SET, "turns.txt"}


def test_a_record_cannot_have_a_users_file_deleted(separate, mix):
    separate("mix.wav")
    Path("notes.txt").write_bytes(b"123456789")
    preset = Path("separated/mix/preset.yaml")
    listing = '"files": {"../../notes.txt": "cbf43926", '
    preset.write_text(preset.read_text().replace('"files": {', listing))
    separate("mix.wav")
    assert Path("notes.txt").exists()


@pytest.mark.parametrize("released", [False, True])
def test_names_that_run_into_each_other(separate, mix, released):
    flat = "--filename", "{track}{index}.{ext}"
    separate(save("take1.wav", mix), *flat)
    if released:
        Path("separated/preset.yaml").touch()
        as_released("separated")
    separate(save("take.wav", mix), *flat)
    assert len(list(Path("separated").glob("*.wav"))) == 4


@pytest.mark.parametrize("command", ["separate", "sync"])
@pytest.mark.parametrize("names", [("Take.wav", "take.flac"), ("\xe9.wav", "e\u0301.wav")])
def test_names_that_the_disk_takes_for_one(refused, monkeypatch, command, names):
    def folded(path):
        return unicodedata.normalize("NFC", str(path)).lower()

    def exists_as_on_a_mac(path):
        return os.path.lexists(path) or folded(path) in map(folded, Path.cwd().rglob("*"))

    monkeypatch.setattr(Path, "exists", exists_as_on_a_mac)
    assert "both write" in refused(command, *names, "--force", status=2)


def test_a_disk_that_tells_case_apart_holds_both(separate, mix):
    save("Take.wav", mix)
    if Path("take.wav").exists():
        pytest.skip("this disk ignores case")
    separate("Take.wav", save("take.wav", mix))
    assert sorted(os.listdir()) == ["Take.wav", "mix.wav", "separated", "take.wav"]  # noqa: PTH208
    assert len(contents("separated")) == 2 * len(SET)


@pytest.mark.parametrize(
    "words",
    [
        ("separate", "--save-model", "other.wav", "mix.wav"),
        ("declick", "mix.wav", "-o", "out.wav", "--removed", "other.wav"),
        ("declick", "mix.wav", "-o", "out.wav", "--save-labels", "other.wav"),
        ("declick", "mix.wav", "-o", "out.wav", "--save-labels", "table.csv"),
        ("sync", "folder/other.wav", "mix.wav", "-o", "."),
    ],
)
def test_a_file_of_another_kind_is_kept(refused, mix, words):
    Path("folder").mkdir()
    save("other.wav", mix / 2), save("folder/other.wav", mix)
    Path("table.csv").write_text("1,2,3")
    assert "--force" in refused(*words)


def test_what_is_named_may_be_replaced_by_its_kind(bss, separate, refused, days):
    Path("labels.txt").write_text("0.5\t0.6\tmine\r\n")
    shutil.copy(days[0], "out.wav")
    for index, day in enumerate(days):
        separate(day, "-o", index, "--save-model", "room.npz")
        bss("declick", day, "-o", "out.wav", "--save-labels", "labels.txt", "--report")
    bss("declick", days[0], "-o", "out.wav", "--removed", "rest.wav")
    bss("inpaint", save(days[0], read(days[0]) / 2), "-o", "out.wav", "--removed", "rest.wav")
    assert "another input" in refused("declick", days[1], "-o", "out.wav", "--removed", "rest.wav")


def test_no_clobber_skips_only_this_input_with_these_settings(bss, separate, refused, mix):
    separate("mix.wav")
    before, again = contents("separated"), ("separate", "mix.wav", *FAST, "--no-clobber")
    for same in ("-n", 2), ("-n", 2, "--seed", 0, "-j", 1), ("-p", "separated/mix/preset.yaml"):
        assert "skipped" in bss(*again, *same).err
    for other in ("-n", 3), ("-n", 2, "-m", "fdica"), ("-n", 2, "--format", "flac", "--force"):
        assert "leave out --no-clobber" in refused(*again, *other)
    for name in "preset.yaml", "source2.wav":
        Path("separated/mix", name).unlink()
        assert "skipped" not in bss(*again, "-n", 2).err
        assert contents("separated") == before
    assert "room.npz" in bss(*again, "-n", 2, "--save-model", "room.npz").out
    assert "skipped" in bss(*again, "-n", 2, "--save-model", "room.npz").err
    save("mix.wav", mix / 2)
    assert "leave out --no-clobber" in refused(*again, "-n", 2)


def test_no_clobber_on_a_single_file(bss, refused, mix):
    again = "declick", "mix.wav", "-o", "out.wav", "--no-clobber"
    bss(*again)
    assert "skipped" in bss(*again).err
    assert "skipped" not in bss(*again, "--removed", "rest.wav", "--save-labels", "a.txt").err
    assert "skipped" in bss(*again, "--removed", "rest.wav", "--save-labels", "a.txt").err
    os.truncate("out.wav", 9000)
    assert "skipped" not in bss(*again).err
    refused(*again, "--threshold", 9)
    refused("inpaint", *again[1:])
    save("out.wav", mix)
    refused(*again)


def test_standard_output(bss, refused, mix):
    bss("declick", "mix.wav", "-o", "out.wav")
    source = Path("mix.wav").read_bytes()
    piped = subprocess.check_output([*BSS, "declick", "-", "-o", "-"], input=source)
    assert piped == Path("out.wav").read_bytes()
    for words in (
        ("separate", "mix.wav", "-o", "-"),
        ("separate", "mix.wav", "--save-model", "-"),
        ("sync", "mix.wav", "out.wav", "-o", "-"),
        ("declick", "mix.wav", "-o", "-", "--json"),
        ("declick", "mix.wav", "-o", "a.wav", "--removed", "-"),
    ):
        assert "standard output" in refused(*words, status=2)


def test_a_rerun_of_a_batch_looks_at_files_in_proportion(separate, mix, monkeypatch):
    def looks(count):
        names = [wave(f"{index}.wav", mix[:, index : index + 4096]) for index in range(count)]
        words = *names, "-j", 1, "-o", count, "--filename", "{track}-{index}.{ext}", "--json"
        separate(*words)
        calls = []
        with monkeypatch.context() as patch:
            for name in "stat", "scandir":
                real = getattr(os, name)
                patch.setattr(os, name, lambda *a, f=real, **k: calls.append(f) or f(*a, **k))
            results = json.loads(separate(*words).out)["results"]
        assert {result["status"] for result in results} == {"done"}
        return len(calls) / count, calls.count(os.scandir)

    few, many = looks(2), looks(12)
    assert many[0] <= few[0] and many[1] == few[1]


def test_a_killed_run_of_the_same_process_number(bss, mix):
    prefix = hashlib.sha256(b"out.wav").hexdigest()[:12]
    Path(f".bss-{prefix}-{os.getpid()}-999999.partial").touch()
    bss("declick", "mix.wav", "-o", "out.wav", "--report")
    assert set(contents(".")) == {"mix.wav", "out.wav", "report.html"}


def test_a_link_to_another_drive(monkeypatch):
    def across_drives(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr("os.path.relpath", across_drives)
    page = Path("report.html")
    assert f'href="{Path("a b.wav").absolute().as_uri()}"' in _link(
        Shown("", page, Path("a b.wav")), page
    )
