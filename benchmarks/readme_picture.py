"""Draw docs/result.png: the example conversation, its stems and the turns found in them."""

from pathlib import Path

from common import read
from matplotlib.figure import Figure

import bsscli
from bsscli.outputs.figures import overview

root = Path(__file__).parent.parent
mix, rate = read(root / "examples" / "conversation" / "mix.flac")
result = bsscli.separate(mix, rate, ref_mic=1, turns=True)
signals = {"mix": mix[:1]} | {f"source{n}": stem for n, stem in enumerate(result.stems, 1)}
figure = Figure((10, 4.2), layout="constrained")
rows = figure.subplots(len(signals), sharex=True)
for axes, (title, audio) in zip(rows, signals.items(), strict=True):
    decibels, top = overview([audio], audio.shape[1], rate)
    extent = 0, audio.shape[1] / rate, 0, top / 1000
    axes.imshow(decibels, "magma", origin="lower", aspect="auto", vmin=-92, vmax=-30, extent=extent)
    axes.set(ylabel=title, yticks=[])
for source, start, stop in result.turns:
    rows[source + 1].axvspan(start, stop, ymin=0.92, color="#6db3ff", linewidth=0)
rows[-1].set_xlabel("seconds; the blue bars are the turns that bss found")
figure.savefig(root / "docs" / "result.png", dpi=90)
