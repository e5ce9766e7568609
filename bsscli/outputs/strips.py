"""The rows of a report that run along time: spectrograms, turns and a ruler, as HTML."""

import math
from base64 import b64encode
from html import escape
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.dsp.smoothing import runs
from bsscli.outputs import figures

TICK_SECONDS, MOST_TICKS = (0.01, 0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800), 8
LANE_COLUMNS = 2000  # of a timeline, which therefore does not grow with the turns


class Interval(NamedTuple):
    """Seconds into the input."""

    start: float
    stop: float

    def share(self, time: float) -> float:
        return min(max((time - self.start) / (self.stop - self.start), 0), 1)

    @property
    def attributes(self) -> str:
        return f'data-start="{self.start:.6f}" data-stop="{self.stop:.6f}"'


class Lane(NamedTuple):
    track: int
    title: str
    turns: list[Interval]


def clock_time(seconds: float, digits: int = 0) -> str:
    minutes, rest = divmod(round(seconds, digits), 60)
    hours, minutes = divmod(int(minutes), 60)
    larger = f"{hours}:{minutes:02}" if hours else minutes
    return f"{larger}:{rest:0{2 + digits + bool(digits)}.{digits}f}"


def image(kind: str, content: bytes, description: str) -> str:
    source = f"data:image/{kind};base64,{b64encode(content).decode()}"
    return f'<img alt="{escape(description)}" src="{source}" draggable="false">'


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _ruler(span: Interval) -> str:
    least = (span.stop - span.start) / MOST_TICKS
    step = next((step for step in TICK_SECONDS if step >= least), 3600 * math.ceil(least / 3600))
    times = (n * step for n in range(math.ceil(span.start / step), math.ceil(span.stop / step)))
    digits = (step < 1) + (step < 0.1)
    ticks = (
        f'<span style="left:{span.share(t):.3%}">{clock_time(t, digits)}</span>' for t in times
    )
    return f'<div class="row"><div></div><div class="ruler">{"".join(ticks)}</div></div>'


def _row(track: int, label: str, drawing: str, span: Interval) -> str:
    return (
        f'<div class="row" data-track="{track}"><div class="name">{label}</div>'
        f'<div class="strip" {span.attributes}>{drawing}</div></div>'
    )


def spectrograms(pictures: list[tuple[Floats, float]], labels: list[str], span: Interval) -> str:
    """`pictures` are overviews of the tracks, and `labels` are HTML."""
    peaks = (float(decibels.max()) for decibels, _ in pictures)
    loudest, rows = max(*peaks, figures.SILENCE_DB + figures.RANGE_DB), []
    for track, (label, (decibels, _)) in enumerate(zip(labels, pictures, strict=True)):
        drawing = image("jpeg", figures.spectrogram_jpeg(decibels, loudest), "spectrogram")
        rows.append(_row(track, label, drawing, span))
    scale = (
        f"Each picture rises from 0 to {pictures[0][1] / 1000:.2g} kHz. Black is "
        f"{loudest - figures.RANGE_DB:.0f} dBFS or less, and the palest colour {loudest:.0f} dBFS."
    )
    return "\n".join([*rows, _ruler(span), note(scale)])


def timeline(lanes: list[Lane], span: Interval) -> str:
    rows = ["<h3>Who sounds when</h3>"]
    for track, title, turns in lanes:
        sounding, share = np.zeros(LANE_COLUMNS, bool), 0.0
        for start, stop in (map(span.share, turn) for turn in turns):
            sounding[int(start * LANE_COLUMNS) : math.ceil(stop * LANE_COLUMNS)] = True
            share += stop - start
        bars = "".join(f"M{start} .5H{stop}" for start, stop in runs(sounding))
        lane = (
            f'<svg viewBox="0 0 {LANE_COLUMNS} 1" preserveAspectRatio="none" aria-hidden="true">'
            f'<path d="{bars}"/></svg>'
        )
        label = f'{escape(title)} <span class="note" title="Share of the time">{share:.0%}</span>'
        rows.append(_row(track, label, lane, span))
    return "\n".join([*rows, _ruler(span)]) if lanes else ""
