"""Audacity's label files: start, end and text on a line, and any frequencies on the next."""

import re

from bsscli.base.errors import BssError
from bsscli.base.text import decoded
from bsscli.inputs.pipes import on_disk
from bsscli.restoration.region import Region

MOST_BYTES = 1 << 26
_NUMBER = r"(-?(?:\d+\.\d*|\.\d+|\d+(?:,\d+)?+)(?:[eE][+-]?\d{1,2})?)"
_PAIR = re.compile(rf"(\\)?[\s;,]*{_NUMBER}[\s;,]+{_NUMBER}(?:[\s;,]+(.*))?")
# A label at one instant. A text that could be a mistyped end is not taken for one.
_POINT = re.compile(rf"{_NUMBER}(?:\t([^\t\d#.,+-][^\t]*))?")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?]|#{3,})[\t;,]")
_CHANNEL = re.compile(r"\bchannel (\d{1,4})$", re.IGNORECASE)


def _lines(path: str) -> list[str]:
    try:
        with on_disk(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise BssError(f"{path}: {error.strerror}.") from None
    if len(content) > MOST_BYTES:
        raise BssError(f"{path}: a label file is at most {MOST_BYTES >> 20} MB.")
    return re.split(r"\r\n|\r|\n", decoded(content))


def read_labels(path: str, rate: int, channels: int) -> list[Region]:
    """A text that ends in "channel N" limits its label to that channel."""
    regions: list[Region] = []
    for number, cells in enumerate(_lines(path), 1):
        line = cells.strip()[:4096].replace('"', "")  # a spreadsheet may quote every cell
        if not line or (line.startswith("#") and not _SPREADSHEET_ERROR.match(line)):
            continue
        if (point := _POINT.fullmatch(line)) and not cells.startswith("\t"):
            line = f"{point[1]}\t{line}" if point[2] or "," not in line else line
        place, found = f"{path}, line {number}", _PAIR.fullmatch(line)
        if not found or (found[1] and not regions):
            raise BssError(
                f"{place}: expected a start and an end in seconds, as Audacity exports them, "
                f"not {cells[:40]!r}."
            )
        first, second = (float(text.replace(",", ".")) for text in (found[2], found[3]))
        if found[1]:  # Audacity writes -1 for a frequency that was not set
            band = max(first, 0), min(second, rate / 2) if second > 0 else rate / 2
            if band[0] > band[1]:
                raise BssError(f"{place}: {first:g} to {second:g} Hz is no band of this audio.")
            regions[-1] = regions[-1]._replace(band=band)
            continue
        if not max(first, 0) <= second < 1e9:
            raise BssError(f"{place}: a label cannot run from {first:g} to {second:g} s.")
        channel = int(named[1]) - 1 if (named := _CHANNEL.search(found[4] or "")) else None
        if channel is not None and not 0 <= channel < channels:
            raise BssError(f"{place}: it names channel {channel + 1}, but there are {channels}.")
        regions.append(Region(round(max(first, 0) * rate), round(second * rate), None, channel))
    return regions


def labels_text(regions: list[Region], rate: int, channels: int, noun: str) -> bytes:
    lines = []
    for start, stop, band, channel in sorted(regions, key=lambda region: region.start):
        where = f" in channel {channel + 1}" if channels > 1 and channel is not None else ""
        lines.append(f"{start / rate:.6f}\t{stop / rate:.6f}\t{noun}{where}\n")
        if band:
            lines.append(f"\\\t{band[0]:.6f}\t{band[1]:.6f}\n")
    return "".join(lines).encode()
