"""The compile cache, the manual and the examples, as a user meets them."""

import os
import re
import runpy
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from signals import BSS, ROOT, WITH_BSS_ON_PATH, assert_sums, save, stems_in

QUICK = ["separate", "mix.wav", "--preset", "paper", "--iterations", "2"]


def test_processes_share_a_new_cache(mix):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").absolute())}

    def start(folder):
        return subprocess.Popen(
            [*BSS, *QUICK, "-o", folder], env=environment, stderr=subprocess.PIPE, text=True
        )

    together = [start("first"), start("second")]
    assert "compiling" in "".join(process.communicate()[1] for process in together)
    assert [process.wait() for process in together] == [0, 0]
    assert "compiling" not in start("later").communicate()[1]
    assert Path("first/mix/source1.wav").read_bytes() == Path("later/mix/source1.wav").read_bytes()
    assert not list((ROOT / "bsscli").rglob("*.nbi"))


def test_works_with_nowhere_to_keep_the_cache(mix):
    subprocess.run(
        [*BSS, *QUICK], env=os.environ | {"NUMBA_CACHE_DIR": "mix.wav/cache"}, check=True
    )
    assert_sums(stems_in("separated/mix"), mix)


def test_man_pages_are_current_and_shipped():
    pages = dict(runpy.run_path(str(ROOT / "man" / "generate.py"))["pages"]())
    assert {path.name: path.read_text() for path in ROOT.glob("man/*/*")} == pages, "run make man"
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"][
        "targets"
    ]["wheel"]
    assert set(wheel["shared-data"]) == {f"man/man{name[-1]}" for name in pages}


def test_shell_completion():
    asking = {
        "_BSS_COMPLETE": "bash_complete",
        "COMP_WORDS": "bss separate -m cn",
        "COMP_CWORD": "3",
    }
    offered = subprocess.check_output(["bss"], env=WITH_BSS_ON_PATH | asking, text=True)
    assert offered.split() == ["plain,cnmf", "plain,cnmf-phi"]


def shell(script):
    subprocess.run(["bash", "-euc", script], env=WITH_BSS_ON_PATH, check=True)


@pytest.mark.parametrize(
    ("tool", "command"),
    [
        ("make", "make -f examples/Makefile -j 2 IN=recordings OUT=out"),
        ("sh", "examples/separate-folder.sh recordings out"),
        (
            "snakemake",
            "snakemake -s examples/Snakefile --cores 2 --config recordings=recordings output=out",
        ),
    ],
)
def test_batch_examples_finish_an_interrupted_batch(mix, tool, command):
    if not shutil.which(tool, path=WITH_BSS_ON_PATH["PATH"]):
        pytest.skip(f"{tool} is not installed")
    Path("examples").symlink_to(ROOT / "examples")
    Path("recordings").mkdir()
    for name in "a", "it's$b":
        save(f"recordings/{name}.wav", mix)
    shell(command)
    finished = Path("out/a/source1.wav").stat().st_mtime_ns
    for name in "preset.yaml", "source2.wav":
        Path("out/it's$b", name).unlink()
    shell(command)
    assert_sums(stems_in("out/it's$b"), mix)
    assert Path("out/a/source1.wav").stat().st_mtime_ns == finished


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md", "docs/python.md"])
def test_the_docs_commands_run(page):
    """Blocks marked sh or python run in order, in a folder that holds the examples."""
    Path("examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert blocks
    for language, code in blocks:
        if language == "sh":
            shell(code)
        else:
            exec(code, {})
