"""Spectrograms and convergence curves as images."""

import io
import re
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave

from bsscli.base.arrays import Floats
from bsscli.dsp.segments import overlapping
from bsscli.dsp.stft import Stft, stft_near

COLUMNS = 1000
ROWS = 128
RANGE_DB = 80
HIGHEST_HZ = 11025
SILENCE_DB = -400
WINDOW_SECONDS, PIECE = 0.032, 1 << 18
MOST_STAGES = 24
MOST_POINTS = 200
PANELS_IN_A_ROW = 3


def overview(blocks: Iterable[Floats], length: int, rate: int) -> tuple[Floats, float]:
    """The mean power over channels as a (row, column) picture of fixed size, and its top in Hz."""
    stft = stft_near(WINDOW_SECONDS * rate)
    if length > COLUMNS * stft.window:  # each column has frames to spare
        stft = Stft(stft.window, stft.window // 2)
    bins = min(stft.bins, round(HIGHEST_HZ * stft.window / rate))
    columns = min(COLUMNS, max(length // stft.hop, 1))
    sums, counts = np.zeros((columns, bins)), np.zeros(columns)
    for start, piece in overlapping(blocks, length, PIECE, 0):
        power = sum(
            np.square(abs(stft.by_frame(channel)[:, :bins]), dtype=np.float64) for channel in piece
        )
        power = np.asarray(power) / len(piece)
        places = np.minimum(
            (start + np.arange(len(power)) * stft.hop) * columns // length, columns - 1
        )
        used, firsts, sizes = np.unique(places, return_index=True, return_counts=True)
        sums[used] += np.add.reduceat(power, firsts)
        counts[used] += sizes
    edges = np.unique(np.arange(ROWS) * bins // ROWS)
    pooled = np.add.reduceat(sums, edges, axis=1) / np.diff(edges, append=bins)
    decibels = 10 * np.log10(
        pooled.T / np.maximum(counts, 1) / stft.window**2 * 16 + 10.0 ** (SILENCE_DB / 10)
    )
    return decibels.astype(np.float32), bins * rate / stft.window


def spectrogram_jpeg(decibels: Floats, loudest: float) -> bytes:
    """Without axes, so that a place in it is a time."""
    file = io.BytesIO()
    imsave(file, decibels, loudest - RANGE_DB, loudest, "magma", "jpeg", "lower")
    return file.getvalue()


def runs_by_stage(costs: dict[str, list[float]]) -> dict[str, list[list[float]]]:
    """Each stage's runs, on all segments and channels. One iteration makes no curve."""
    stages: dict[str, list[list[float]]] = {}
    for name, values in costs.items():
        first_run = re.sub(r"-\d+$", "", name)
        stage = (first_run if first_run in costs else name).rpartition("/")[2]
        stages.setdefault(stage, []).append(values)
    return {stage: runs for stage, runs in stages.items() if max(map(len, runs)) > 1}


def draw_runs(axes: Axes, runs: list[list[float]]) -> None:
    longest = max(map(len, runs))
    steps = np.linspace(0, longest - 1, min(longest, MOST_POINTS)).round().astype(int)
    # A run that has stopped stays where it got to.
    curves = np.array([np.take(run, steps, mode="clip") for run in runs])
    if runs[1:]:
        # Segments differ in their costs by far more than an iteration gains.
        curves -= curves[:, :1]
        for tail in 0, 25:
            low, high = np.percentile(curves, [tail, 100 - tail], axis=0)
            axes.fill_between(steps + 1, low, high, color="C0", alpha=0.2, linewidth=0)
    axes.plot(steps + 1, np.median(curves, axis=0), marker="." * (longest < 30))
    axes.set_ylabel("change in cost" if runs[1:] else "cost")


def convergence_png(stages: dict[str, list[list[float]]]) -> bytes:
    shown = list(stages.items())[:MOST_STAGES]
    rows = -(-len(shown) // PANELS_IN_A_ROW)
    figure = Figure((11, 2.3 * rows))
    # Fixed margins, as working them out takes longer than the drawing.
    figure.subplots_adjust(0.08, 0.2 / rows, 0.99, 1 - 0.12 / rows, wspace=0.35, hspace=0.5)
    for index, (stage, runs) in enumerate(shown, 1):
        axes = figure.add_subplot(rows, PANELS_IN_A_ROW, index, xlabel="iteration")
        draw_runs(axes, runs)
        axes.set_title(f"{stage}, {len(runs)} runs" if runs[1:] else stage, size=10, y=1)
        axes.ticklabel_format(useOffset=False)
        axes.tick_params(labelsize=8)
        axes.locator_params(nbins=4)
        axes.locator_params("x", integer=True, min_n_ticks=1)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()
