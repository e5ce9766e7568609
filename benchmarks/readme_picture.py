"""Draw docs/result.png: the bundled example and its stems."""

from pathlib import Path

from common import read
from matplotlib.figure import Figure

import bsscli
from bsscli.outputs.figures import overview

root = Path(__file__).parent.parent
mix, rate = read(root / "examples" / "two-voices" / "mix.flac")
signals = {"mix": mix} | {
    f"source{n}": stem for n, stem in enumerate(bsscli.separate(mix, rate).stems, 1)
}
figure = Figure((10, 1.9), layout="constrained")
for axes, (title, audio) in zip(figure.subplots(1, 3, sharey=True), signals.items(), strict=True):
    decibels, top = overview([audio], audio.shape[1], rate)
    extent = 0, audio.shape[1] / rate, 0, top / 1000
    axes.imshow(decibels, "magma", origin="lower", aspect="auto", vmin=-80, vmax=-15, extent=extent)
    axes.set(title=title, xlabel="seconds", ylabel="kHz" * (title == "mix"))
figure.savefig(root / "docs" / "result.png", dpi=90)
