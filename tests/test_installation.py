"""The compile cache, the manual and the examples, as a user meets them."""

import os
import re
import runpy
import shutil
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from signals import BSS, ROOT, WITH_BSS_ON_PATH, assert_sums, save, stems_in

from bsscli.base import machine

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


def test_a_damaged_or_full_cache_costs_only_a_compilation():
    Path("tiny.py").write_text(
        "from bsscli.kernels.jit import kernel\n@kernel\ndef f(x): return x + 1"
    )

    def compiles(setup=""):
        code = (
            f"import resource, tiny; {setup or 0}; print(tiny.f(1), len(tiny.f.stats.cache_misses))"
        )
        environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
        value, misses = subprocess.check_output([BSS[0], "-c", code], env=environment).split()
        assert value == b"2"
        return misses == b"1"

    assert compiles("resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))")
    assert compiles() and not compiles()
    (index,), (code,) = (Path("cache").rglob(pattern) for pattern in ("*.nbi", "*.nbc"))
    intact = code.read_bytes()
    start = intact.index(b"\x7fELF") + 64 if b"\x7fELF" in intact else 1000
    for path, content in (index, b""), (code, intact[:start] + bytes(64) + intact[start + 64 :]):
        path.write_bytes(content)
        assert compiles() and not compiles()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "150000 100000", "job/step/cpu.max": "max 100000"}),
        ("3:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "15", "cpu/cpu.cfs_period_us": "10"}),
    ],
)
def test_a_containers_share_of_the_cores(monkeypatch, membership, files):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    contained(monkeypatch, membership, {})
    assert machine.usable_cores() == 64
    contained(monkeypatch, membership, files)
    assert machine.usable_cores() == 2


def contained(monkeypatch, membership, files):
    for name, content in (files | {"membership": membership}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content + "\n")
    monkeypatch.setattr(machine, "MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(machine, "GROUPS", Path())


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/", "memory.max"), ("4:memory:/a", "memory/memory.limit_in_bytes")],
)
def test_a_batch_fits_a_containers_memory(bss, mix, monkeypatch, membership, file):
    contained(monkeypatch, membership, {file: str(3 << 29)})
    sizes = []
    pool = lambda workers: sizes.append(workers) or ThreadPoolExecutor(workers)  # noqa: E731
    monkeypatch.setattr("bsscli.cli.batch.ThreadPoolExecutor", pool)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1 << 40))
    bss("separate", "a.wav", "b.wav", "c.wav", "--jobs", 8, status=1)
    assert sizes == [1]


def test_an_interruption_while_importing():
    """It comes as soon as the first library is asked for."""
    Path("click.py").write_text("import os, signal; os.kill(os.getpid(), signal.SIGINT)")
    environment = WITH_BSS_ON_PATH | {"PYTHONPATH": f".{os.pathsep}{ROOT}"}
    done = subprocess.run(["bss", "--help"], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "bss: interrupted.\n")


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
    for name in "a.WAV", "it's$b.wav":
        save(f"recordings/{name}", mix)
    Path("recordings/._a.wav").write_bytes(b"\0\5\26\7")
    first = subprocess.run(
        command, shell=True, env=WITH_BSS_ON_PATH, capture_output=True, check=True
    )
    assert b"a.WAV: " in first.stderr  # a notice
    finished = Path("out/a/source1.wav").stat().st_mtime_ns
    for name in "preset.yaml", "source2.wav":
        Path("out/it's$b", name).unlink()
    shell(command)
    assert_sums(stems_in("out/it's$b"), mix)
    assert Path("out/a/source1.wav").stat().st_mtime_ns == finished
    if tool != "sh":  # which keeps what is there
        save("recordings/a.WAV", mix[::-1])
        shell(command)
        assert_sums(stems_in("out/a"), mix[::-1])


BLOCKS = {
    page.name: re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize("page", [name for name, blocks in BLOCKS.items() if blocks])
def test_the_docs_commands_run(page):
    """Blocks marked sh or python run in order, in a folder that holds the examples."""
    Path("examples").symlink_to(ROOT / "examples")
    for language, code in BLOCKS[page]:
        if language == "sh":
            shell(code)
        else:
            exec(code, {})


def test_the_docs_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                slugs = [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in slugs, (page, path, anchor)


def test_the_first_call_from_python_gives_the_same_bytes_as_the_next():
    """SciPy's BLAS is loaded during the first, and must not escape the limit on its threads."""
    code = """
import numpy, bsscli
mix = numpy.random.default_rng(0).laplace(size=3 * 44100)
first, second = (bsscli.separate(mix, 44100, sources=2).stems for _ in "ab")
assert numpy.array_equal(first, second)
"""
    unlimited = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    for _ in "compiling", "cached":
        subprocess.run([BSS[0], "-c", code], env=unlimited, check=True, timeout=300)
