"""Spectrograms and convergence curves as images."""

import io
from collections.abc import Iterable

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from bsscli.base.arrays import Floats
from bsscli.dsp.segments import overlapping
from bsscli.dsp.stft import stft_near

COLUMNS, ROWS, RANGE_DB, HIGHEST_HZ = 900, 256, 80, 11025
WINDOW_SECONDS, PIECE = 0.032, 1 << 18
MOST_STAGES, MOST_PARTS = 12, 40


def overview(blocks: Iterable[Floats], length: int, rate: int) -> tuple[Floats, float]:
    """The mean power over channels as a (row, column) picture of fixed size, and its top in Hz."""
    stft = stft_near(WINDOW_SECONDS * rate)
    bins = min(stft.bins, round(HIGHEST_HZ * stft.window / rate))
    columns, edges = (
        min(COLUMNS, max(length // stft.hop, 1)),
        np.unique(np.arange(ROWS) * bins // ROWS),
    )
    sums, counts = np.zeros((columns, len(edges))), np.zeros(columns)
    for start, piece in overlapping(blocks, length, PIECE, 0):
        power = sum(
            np.square(abs(stft.by_frame(channel)[:, :bins]), dtype=np.float64) for channel in piece
        )
        pooled = np.add.reduceat(power, edges, axis=1) / np.diff(edges, append=bins) / len(piece)
        places = np.minimum(
            (start + np.arange(len(pooled)) * stft.hop) * columns // length, columns - 1
        )
        used, firsts, sizes = np.unique(places, return_index=True, return_counts=True)
        sums[used] += np.add.reduceat(pooled, firsts)
        counts[used] += sizes
    decibels = 10 * np.log10(sums.T / np.maximum(counts, 1) / stft.window**2 * 16 + 1e-40)
    return decibels.astype(np.float32), bins * rate / stft.window


def _encoded(figure: Figure, format: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=format, dpi=100)
    return file.getvalue()


def spectrogram_jpeg(
    decibels: Floats, top_hz: float, start: float, stop: float, loudest: float
) -> bytes:
    figure = Figure((10, 2.2))
    axes = figure.add_axes((0.06, 0.2, 0.85, 0.76), xlabel="seconds", ylabel="kHz")
    extent, scale = (start, stop, 0, top_hz / 1000), Normalize(loudest - RANGE_DB, loudest)
    image = axes.imshow(decibels, "magma", scale, origin="lower", aspect="auto", extent=extent)
    figure.colorbar(image, figure.add_axes((0.92, 0.2, 0.012, 0.76)), label="dBFS")
    return _encoded(figure, "jpeg")


def convergence_png(costs: dict[str, list[float]]) -> bytes:
    """A panel for each stage, with a curve for each part of a long recording."""
    stages: dict[str, list[list[float]]] = {}
    for name, values in costs.items():
        stages.setdefault(name.rpartition("/")[2], []).append(values)
    shown = list(stages.items())[:MOST_STAGES]
    rows = -(-len(shown) // 4)
    figure = Figure((10, 1.9 * rows + 0.3), layout="constrained")
    for index, (stage, parts) in enumerate(shown, 1):
        axes = figure.add_subplot(rows, 4, index)
        for values in parts[:: -(-len(parts) // MOST_PARTS)]:
            axes.plot(
                range(1, len(values) + 1), values, marker="." * (len(values) < 30), linewidth=1
            )
        axes.set_title(stage, size=9)
        axes.ticklabel_format(useOffset=False)
        axes.tick_params(labelsize=7)
        axes.locator_params("x", integer=True, min_n_ticks=1)
    figure.supxlabel("iteration", size=9)
    figure.supylabel("cost", size=9)
    return _encoded(figure, "png")
