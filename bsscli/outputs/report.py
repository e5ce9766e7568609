"""One offline HTML page on which to see and hear a result."""

import io
import os
from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
import soundfile
import soxr

from bsscli import __version__
from bsscli.base.arrays import Floats
from bsscli.base.journal import Journal
from bsscli.inputs.recording import Recording
from bsscli.outputs import figures
from bsscli.outputs.layout import relative
from bsscli.outputs.log import REPORT_START
from bsscli.outputs.writer import read_back
from bsscli.settings.declaration import Values

CLIP_SECONDS, ALL_CLIPS_SECONDS, CLIP_RATE = 30, 240, 32000
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1000px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; overflow-wrap: anywhere } h2 { font-size: 1.15em; margin: 1.4em 0 .3em }
img { width: 100% } audio { width: 100%; height: 36px } th { text-align: left; padding-right: 2em }
.note { color: #555 }
"""


class Shown(NamedTuple):
    title: str
    file: Path  # where the audio is now
    link: Path | None  # where it will be


def _data(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def _excerpt(blocks: Iterable[Floats], start: int, stop: int) -> Floats:
    """Of the first two channels, as (sample, channel)."""
    parts, position = [], 0
    for block in blocks:
        parts.append(block[:2, max(start - position, 0) : stop - position].T.copy())
        if (position := position + block.shape[1]) >= stop:
            break
    return np.concatenate(parts)


def _mp3(clip: Floats, rate: int) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, soxr.resample(clip, rate, CLIP_RATE), CLIP_RATE, format="MP3")
    return file.getvalue()


def _busiest(decibels: Floats, length: int, size: int) -> int:
    """The start of the stretch of `size` samples with the most going on."""
    columns = decibels.shape[1]
    levels = np.maximum(decibels, decibels.max() - figures.RANGE_DB).mean(axis=0)
    sums = np.convolve(levels, np.ones(max(columns * size // length, 1)), "valid")
    return min(int(sums.argmax()) * length // columns, length - size)


def _heading(shown: Shown, page: Path) -> str:
    if shown.link is None:
        return escape(shown.title)
    link = relative(shown.link, page.parent)
    address = (
        "./" + quote(os.fsencode(link)) if not Path(link).is_absolute() else Path(link).as_uri()
    )
    return f'<a href="{address}">{escape(shown.title)}</a>'


def _players(recording: Recording, length: int, outputs: list[Shown], page: Path) -> list[str]:
    rate, offset = recording.rate, recording.start
    readers: list[Callable[[], Iterable[Floats]]] = [recording.blocks]
    readers += [partial(read_back, shown.file) for shown in outputs]
    pictures = [figures.overview(read(), length, rate) for read in readers]
    loudest = max(float(decibels.max()) for decibels, _ in pictures)
    size = min(round(min(CLIP_SECONDS, ALL_CLIPS_SECONDS / len(readers)) * rate), length)
    start = _busiest(pictures[0][0], length, size)
    clips = [_excerpt(read(), start, start + size) for read in readers]
    gain = np.float32(0.9 / (max(float(abs(clip).max()) for clip in clips) or 1))
    span = f"{offset + start / rate:.1f} to {offset + (start + size) / rate:.1f} s"
    parts = [f'<p class="note">The players hold {span} as MP3, all at one gain.</p>']
    for heading, picture, clip in zip(
        ["Input", *(_heading(shown, page) for shown in outputs)], pictures, clips, strict=True
    ):
        image = figures.spectrogram_jpeg(*picture, offset, offset + length / rate, loudest)
        parts.append(
            f"<h2>{heading}</h2>"
            f'<audio controls src="{_data("audio/mpeg", _mp3(clip * gain, rate))}"></audio>'
            f'<img alt="spectrogram" src="{_data("image/jpeg", image)}">'
        )
    return parts


def report_html(
    recording: Recording,
    length: int,
    outputs: list[Shown],
    page: Path,
    about: Values,
    journal: Journal,
) -> bytes:
    title = escape(Path(recording.name).name)
    parts = [
        REPORT_START,
        '<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
    ]
    parts += [f"<title>{title} - bss</title><style>{STYLE}</style><h1>{title}</h1><ul>"]
    parts += [f"<li>{escape(notice[:1].upper() + notice[1:])}</li>" for notice in journal.notices]
    parts += ["</ul>", *_players(recording, length, outputs, page)]
    if journal.costs:
        curves = _data("image/png", figures.convergence_png(journal.costs))
        parts.append(
            f'<h2>Convergence</h2><img alt="cost at each iteration of each stage" src="{curves}">'
        )
    parts.append("<h2>Result and settings</h2><table>")
    for name, value in about.items():
        if value is not None:
            text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            parts.append(f"<tr><th>{escape(name)}</th><td>{escape(text)}</td></tr>")
    parts.append(f'</table><p class="note">bss {__version__}</p></html>\n')
    return "\n".join(parts).encode(errors="replace")
