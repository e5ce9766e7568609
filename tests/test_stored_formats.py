"""Files written by earlier releases must keep opening. Add to tests/stored; never remake them."""

from pathlib import Path

import numpy as np
import pytest
from signals import ROOT, assert_sums, gain, room, save, snr, stems_in, two_notes

STORED = ROOT / "tests" / "stored"


def test_filters(bss, mix):
    bss("separate", "mix.wav", "--model", STORED / "filters-1.npz")
    assert gain(room(2, 2, 2.0)[:, 0], stems_in("separated/mix")[:, 0], mix[0]) > 12


def test_dictionaries(bss):
    bss(
        "separate",
        save("mix.wav", two_notes().sum(axis=0)),
        "--model",
        STORED / "dictionaries-1.npz",
    )
    assert snr(two_notes(), stems_in("separated/mix")[:, 0]) > 6


@pytest.mark.parametrize("name", ["ilrma-1.yaml", "nmf-1.yaml"])
def test_presets(bss, mix, name):
    assert "will not be used" not in bss("separate", "mix.wav", "--preset", STORED / name).err
    assert_sums(stems_in("separated/mix"), mix)


@pytest.mark.parametrize("damage", ["zeroed", "cut", "encrypted", "endless rate", "no filters"])
def test_a_damaged_model_is_named(bss, mix, damage):
    content = (STORED / "filters-1.npz").read_bytes()
    arrays = dict(np.load(STORED / "filters-1.npz"))
    flags = content.index(b"PK\1\2") + 8
    if damage == "endless rate":
        np.savez("bad.npz", **arrays | {"rate": np.inf})
    elif damage == "no filters":
        np.savez("bad.npz", **arrays | {"learnt/mixing0": 0 * arrays["learnt/mixing0"]})
    else:
        locked = content[:flags] + b"\1" + content[flags + 1 :]
        ways = {"zeroed": bytes(len(content)), "cut": content[:9000], "encrypted": locked}
        Path("bad.npz").write_bytes(ways[damage])
    assert "bad.npz: damaged" in bss("separate", "mix.wav", "--model", "bad.npz", status=1).err
