"""Imports go one way, and a name means one thing."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from signals import ROOT

# Each package may import only those after it.
LAYERS = [
    *("cli", "api", "outputs", "pipelines", "recipes", "inputs"),
    *("restoration", "spectral", "phase", "spatial", "clocks"),
    *("settings", "dsp", "kernels", "base"),
]
ALGORITHMS = "restoration", "spectral", "phase", "spatial", "clocks", "dsp", "kernels"
PATHS = [path for path in sorted((ROOT / "bsscli").glob("*/**/*.py")) if path.stem != "__init__"]
TREES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in PATHS
}


def imported(tree):
    """Dotted names, wherever in the module they are imported."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {name: set(imported(tree)) for name, tree in TREES.items()}


def layer(module):
    return module.split(".")[1]


def test_imports_go_down():
    assert {layer(module) for module in TREES} == set(LAYERS)
    assert not [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others & TREES.keys()
        if LAYERS.index(layer(other)) < LAYERS.index(layer(module))
    ]


def test_no_cycles():
    order = TopologicalSorter({name: others & TREES.keys() for name, others in IMPORTS.items()})
    assert set(order.static_order()) == TREES.keys()


def test_algorithms_know_nothing_of_files_or_the_terminal():
    plumbing = {"click", "soundfile", "tqdm", "yaml", "av"}
    assert not [name for name in TREES if layer(name) in ALGORITHMS and IMPORTS[name] & plumbing]


def test_no_two_modules_or_classes_share_a_name():
    classes = (n for tree in TREES.values() for n in tree.body if isinstance(n, ast.ClassDef))
    names = Counter([*(path.stem for path in PATHS), *(node.name for node in classes)])
    assert not [name for name, count in names.items() if count > 1]
