"""One offline HTML page on which to see and hear a result. report.js plays it."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from bsscli import __version__
from bsscli.base.arrays import Floats
from bsscli.base.journal import Journal
from bsscli.dsp.turns import Turn
from bsscli.inputs.recording import Recording
from bsscli.outputs import audition, figures, strips
from bsscli.outputs.layout import relative
from bsscli.outputs.log import REPORT_START
from bsscli.outputs.strips import Interval, clock_time, note
from bsscli.outputs.writer import read_back
from bsscli.settings.declaration import Values

HEAD = """<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
"""
TRANSPORT = """<div class="row" id="transport" data-rate="{rate}" {span}>
<div><button id="play" disabled>Play</button> <span id="clock"></span></div>
<input id="position" type="range" step="any" aria-label="Position" autocomplete="off"></div>
<p class="note" id="status" role="status">Playing needs JavaScript.</p>
<p class="note">Click a track to hear it from there. <kbd>Space</kbd> plays and pauses,
<kbd>0</kbd> to <kbd>9</kbd> switch tracks, <kbd>←</kbd> and <kbd>→</kbd> move.
All tracks play at one gain, as MP3.</p>"""

Inputs = dict[str, list[int]]  # tracks by title, each with its channels of the recording, from 0


class Shown(NamedTuple):
    title: str
    file: Path  # where the audio is now
    link: Path | None  # where it will be
    turns: list[Turn] | None = None  # of this track, in seconds from its start


def _link(shown: Shown, page: Path) -> str:
    if shown.link is None:
        return ""
    link = relative(shown.link, page.parent)
    address = (
        "./" + quote(os.fsencode(link)) if not Path(link).is_absolute() else Path(link).as_uri()
    )
    return f'<a href="{address}" aria-label="File of {escape(shown.title)}">file</a>'


def _choice(track: int, title: str, link: str, mp3: bytes) -> str:
    state = f'data-mp3="{b64encode(mp3).decode()}"{" checked" * (track == 0)}'
    key = f"<kbd>{track}</kbd> " * (track < 10)
    return (
        f'<label><input type="radio" name="track" autocomplete="off" {state}> {escape(title)}'
        f"</label><p>{key}{link}</p>"
    )


def _channels(recording: Recording, channels: list[int]) -> Iterable[Floats]:
    return (block[channels] for block in recording.blocks())


def _tracks(
    recording: Recording, length: int, inputs: Inputs, outputs: list[Shown], page: Path
) -> list[str]:
    rate, offset = recording.rate, recording.start
    readers: list[Callable[[], Iterable[Floats]]] = [
        *(partial(_channels, recording, channels) for channels in inputs.values()),
        *(partial(read_back, shown.file) for shown in outputs),
    ]
    overviews = [figures.overview(read(), length, rate) for read in readers]
    channels = max(map(len, inputs.values()))
    passage = audition.liveliest([decibels for decibels, _ in overviews], length, rate, channels)
    clips = [passage.cut(read()) for read in readers]
    whole = Interval(offset, offset + length / rate)
    played = Interval(offset + passage.start / rate, offset + sum(passage) / rate)

    titles = [*inputs, *(shown.title for shown in outputs)]
    links = [""] * len(inputs) + [_link(shown, page) for shown in outputs]
    sounds = audition.as_mp3(clips, rate)
    choices = list(map(_choice, range(len(titles)), titles, links, sounds, strict=True))
    lanes = [
        strips.Lane(
            track, shown.title, [Interval(offset + a, offset + b) for _, a, b in shown.turns]
        )
        for track, shown in enumerate(outputs, len(inputs))
        if shown.turns is not None
    ]
    parts = [TRANSPORT.format(rate=audition.playing_rate(rate), span=played.attributes)]
    if passage.size == length:
        return [
            *parts,
            strips.timeline(lanes, whole),
            strips.spectrograms(overviews, choices, whole),
        ]
    close_ups = [figures.overview([clip], passage.size, rate) for clip in clips]
    return [
        *parts,
        f"<h2>A passage to hear: {clock_time(played.start)} to {clock_time(played.stop)}</h2>",
        strips.timeline(lanes, played),
        strips.spectrograms(close_ups, choices, played),
        "<h2>The whole recording</h2>",
        note("Only the underlined passage is in this page. The files hold all of it."),
        strips.timeline(lanes, whole),
        strips.spectrograms(overviews, [*map(escape, titles)], whole),
    ]


def _convergence(costs: dict[str, list[float]]) -> list[str]:
    if not (stages := figures.runs_by_stage(costs)):
        return []
    curves = figures.convergence_png(stages)
    parts = ["<h2>Convergence</h2>", strips.image("png", curves, "cost by iteration of each stage")]
    if any(runs[1:] for runs in stages.values()):
        legend = "the line is the median run, and the bands hold the middle half and all of them"
        parts.append(note(f"Where a stage ran many times, as on each segment, {legend}."))
    if len(stages) > figures.MOST_STAGES:
        parts.append(note(f"These are the first {figures.MOST_STAGES} of {len(stages)} stages."))
    return parts


def _table(about: Values) -> list[str]:
    parts = ["<h2>Result and settings</h2><table>"]
    for name, value in about.items():
        if value is not None:
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            parts.append(f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>")
    return [*parts, "</table>"]


def _packaged(name: str) -> str:
    return files("bsscli.outputs").joinpath(name).read_text("utf-8")


def report_html(
    recording: Recording,
    length: int,
    outputs: list[Shown],
    page: Path,
    about: Values,
    journal: Journal,
    inputs: Inputs | None = None,
) -> bytes:
    """`inputs` are what the outputs are heard against. Default: the whole recording."""
    inputs = inputs or {"Input": list(range(len(recording.numbers)))}
    title = escape(Path(recording.name).name)
    with ThreadPoolExecutor(1) as pool:  # drawing holds the GIL, and encoding does not
        curves = pool.submit(_convergence, journal.costs)
        tracks = _tracks(recording, length, inputs, outputs, page)
    parts = [
        REPORT_START,
        f"{HEAD}<title>{title} - bss</title><style>{_packaged('report.css')}</style>",
        f"<h1>{title}</h1><ul>",
        *(f"<li>{escape(notice[:1].upper() + notice[1:])}</li>" for notice in journal.notices),
        "</ul>",
        *tracks,
        *curves.result(),
        *_table(about),
        note(f"bss {__version__}"),
        f'<script type="module">{_packaged("report.js")}</script></html>\n',
    ]
    return "\n".join(parts).encode(errors="replace")
