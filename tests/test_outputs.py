import csv
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml
from signals import BSS, assert_sums, contents, read, room, save, stems_in

from bsscli.outputs.writer import Encoding, writer


def test_files_and_streams(bss, mix):
    names = ["source1.wav", "source2.wav", "convergence.csv", "preset.yaml"]
    printed = bss("separate", "mix.wav", "--method", "ilrma", "--beta", "0.5", "-q")
    assert (printed.out.split(), printed.err) == ([f"separated/mix/{name}" for name in names], "")
    assert set(contents("separated/mix")) == set(names)
    assert_sums(stems_in("separated/mix"), mix)
    rows = list(csv.DictReader(Path("separated/mix/convergence.csv").read_text().splitlines()))
    assert list(rows[0]) == ["stage", "iteration", "cost"]
    assert {"ilrma", "align"} < {row["stage"] for row in rows}
    assert yaml.safe_load(Path("separated/mix/preset.yaml").read_text())["beta"] == 0.5


@pytest.mark.parametrize("method", ["ilrma", "fastmnmf", "nmf", "cnmf-phi"])
def test_preset_repeats_the_bytes_on_any_number_of_cores(bss, method):
    save("mix.wav", room(2, 2, 5).sum(axis=0))
    bss("separate", "mix.wav", "-m", method, "--seed", 7, "--start", 0.1, "-j", 1, "-o", "first")
    bss("separate", "mix.wav", "--preset", "first/mix/preset.yaml", "-j", 3, "-o", "second")
    first, second = contents("first"), contents("second")
    for files in first, second:
        files["mix/preset.yaml"] = yaml.safe_load(files["mix/preset.yaml"])
    assert first == second


@pytest.mark.parametrize("limit", [1 << 40, 100])
def test_float_files_hold_no_time_and_grow_into_rf64(monkeypatch, limit):
    monkeypatch.setattr("bsscli.outputs.writer.LARGEST_WAV", limit)
    with writer(Path("out.wav"), Encoding("WAV", "FLOAT", 8000, 1, 500)) as write:
        write(np.ones((1, 500), np.float32))
    assert b"PEAK" not in Path("out.wav").read_bytes()
    assert soundfile.info("out.wav").format == ("WAV" if limit > 2000 else "RF64")


@pytest.mark.parametrize(
    ("level", "options"),
    [(100, ("--bits", "16")), (1e-9, ("--bits", "16")), (100, ("--format", "flac"))],
)
def test_integer_stems_share_one_reported_gain(bss, mix, level, options):
    printed = bss("separate", save("in.wav", mix * level), *options, "--json")
    gain = json.loads(printed.out)["results"][0]["gain"]
    assert "gain" in printed.err
    total = stems_in("separated/in", "source*").sum(axis=0)
    np.testing.assert_allclose(total, mix * level * gain, atol=2**-14)


def test_excerpt_of_joined_microphones(bss, mix):
    inputs = save("left.wav", mix[0]), save("junk.wav", mix[0, ::-1]), save("right.wav", mix[1])
    bss(
        "separate",
        *inputs,
        "--join",
        "--channels",
        "3,1",
        "--ref-mic",
        3,
        "--start",
        "0:00.5",
        "--duration",
        1,
    )
    assert_sums(stems_in("separated/left"), mix[1:, 8000:24000])


@pytest.mark.parametrize(
    "name", [b"a b.c.wav", b"{index}%s.wav", "éя日.wav".encode(), b"\xff.wav", b"...wav"]
)
def test_any_name_in_the_c_locale(mix, name):
    os.rename(b"mix.wav", name)  # noqa: PTH104
    done = subprocess.run(
        [*BSS, "separate", name], env=os.environ | {"LC_ALL": "C"}, capture_output=True, check=True
    )
    paths = [Path(os.fsdecode(line)) for line in done.stdout.splitlines()]
    assert {path.resolve().parent.parent.name for path in paths} == {"separated"}
    assert_sums(np.array([read(path) for path in paths[:2]]), mix)


def test_a_bad_file_does_not_stop_a_batch(bss, mix):
    printed = bss(
        "separate",
        "missing.wav",
        "mix.wav",
        save("other.wav", mix),
        "--json",
        "--filename",
        "{track}-{index:02}.{ext}",
        status=1,
    )
    assert [result["status"] for result in json.loads(printed.out)["results"]] == [
        "failed",
        "done",
        "done",
    ]
    assert Path("separated/other-02.wav").read_bytes() == Path("separated/mix-02.wav").read_bytes()
    assert Path("separated/other.preset.yaml").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_interruption_leaves_nothing_partial(bss, mix, number):
    with subprocess.Popen(
        [*BSS, "separate", "mix.wav", "--iterations", "1000000"], stderr=subprocess.PIPE
    ) as process:
        while len(list(Path().glob("separated/mix/.*"))) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    if number != signal.SIGKILL:
        assert (process.returncode, contents("separated")) == (130, {})
    assert not list(Path("separated/mix").glob("[!.]*"))
    bss("separate", "mix.wav")
    assert not list(Path("separated/mix").glob(".*"))


def test_a_full_disk_keeps_the_earlier_results(bss, mix):
    bss("separate", "mix.wav")
    before = contents("separated")
    done = subprocess.run(
        [*BSS, "separate", "mix.wav", "--seed", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, contents("separated")) == (1, before)
    assert "File too large" in done.stderr.splitlines()[-1]
