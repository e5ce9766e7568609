"""The kinds of value that a setting can take.

Flags and presets both hand over text, so one parser serves both.
"""

import difflib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def suggestion(word: str, valid: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, list(valid), n=1, cutoff=0.5)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""


def _number(text: str) -> float:
    # float() also takes "1_0" and "nan", which nobody means.
    if not re.fullmatch(r"[+-]?(\d++\.?\d*|\.\d+)(e[+-]?\d+)?", text, re.IGNORECASE):
        raise ValueError(" Write decimals with a point." if re.fullmatch(r"\d+,\d+", text) else "")
    if not math.isfinite(float(text)):
        raise ValueError
    return float(text)


class Kind:
    """`parse` raises ValueError, with a hint if there is one, unless the text is as `expected`."""

    metavar = "TEXT"
    separator = ","  # joins the items of a list into one text

    @property
    def expected(self) -> str:
        return "some text"

    def parse(self, text: str) -> Any:
        if not text or "\0" in text:
            raise ValueError
        return text

    def dump(self, value: Any) -> Any:
        """The value as a preset holds it."""
        return value


@dataclass
class Text(Kind):
    metavar: str


class File(Kind):
    """Recorded in full, so that a preset repeats its run from any folder."""

    metavar = "FILE"
    expected = "a file name"

    def dump(self, value: str | None) -> str | None:
        return value and str(Path(value).absolute())


class Files(Kind):
    """A flag that repeats, or a list in a preset. Commas are part of a name."""

    metavar = "FILE"
    separator = "\0"
    expected = "file names"

    def parse(self, text: str) -> tuple[str, ...]:
        return tuple(map(File().parse, text.split(self.separator)))

    def dump(self, value: tuple[str, ...]) -> list[str | None] | None:
        return list(map(File().dump, value)) or None


class Switch(Kind):
    expected = "true or false"

    def parse(self, text: str) -> bool:
        word = text.strip().lower()
        if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            raise ValueError
        return word in ("true", "yes", "on", "1")


@dataclass
class Whole(Kind):
    low: int
    high: int
    word: str = ""  # may stand for None
    metavar: str = "N"

    @property
    def expected(self) -> str:
        return f"a whole number from {self.low} to {self.high}" + (
            self.word and f", or {self.word}"
        )

    def parse(self, text: str) -> int | None:
        if self.word and text.strip().lower() == self.word:
            return None
        value = _number(text.strip())
        if value % 1 or not self.low <= value <= self.high:
            raise ValueError
        return int(value)

    def dump(self, value: int | None) -> int | str | None:
        return (self.word or None) if value is None else value


@dataclass
class Real(Kind):
    low: float
    high: float
    open_below: bool = False
    metavar: str = "X"

    @property
    def expected(self) -> str:
        return f"a number in {'(' if self.open_below else '['}{self.low:g}, {self.high:g}]"

    def parse(self, text: str) -> float:
        value = _number(text.strip())
        if not self.low <= value <= self.high or (self.open_below and value == self.low):
            raise ValueError
        return value


@dataclass
class Choice(Kind):
    names: tuple[str, ...]
    metavar: str = "NAME"

    @property
    def expected(self) -> str:
        return "one of " + ", ".join(self.names)

    def parse(self, text: str) -> str:
        name = text.strip().lower().replace("_", "-")
        if name not in self.names:
            raise ValueError(suggestion(name, self.names))
        return name


@dataclass
class Several(Kind):
    """Separated by commas in a flag; a preset may also use a YAML list."""

    item: Kind
    metavar: str

    @property
    def expected(self) -> str:
        return f"a list with commas, each {self.item.expected}"

    def parse(self, text: str) -> tuple[Any, ...]:
        return tuple(self.item.parse(part) for part in text.split(","))

    def dump(self, value: tuple[Any, ...]) -> list[Any] | None:
        return [self.item.dump(item) for item in value] or None


@dataclass(frozen=True)
class Span:
    """A length in samples, or in a unit of time so that it suits any rate."""

    amount: float
    unit: str = ""

    def samples(self, rate: int) -> int:
        return round(self.amount * {"": 1, "ms": rate / 1000, "s": rate}[self.unit])

    def __str__(self) -> str:
        return f"{self.amount:.10g}{self.unit}"


class Length(Kind):
    expected = "a number of samples such as 4096, or a duration such as 256ms"
    metavar = "LENGTH"

    def parse(self, text: str) -> Span:
        text = text.strip().lower()
        unit = next(unit for unit in ("ms", "s", "") if text.endswith(unit))
        span = Span(_number(text.removesuffix(unit).strip()), unit)
        if not 0 < span.amount < 1e9 or (not unit and span.amount % 1):
            raise ValueError
        return span

    def dump(self, value: Span | None) -> int | str | None:
        return None if value is None else str(value) if value.unit else int(value.amount)


class Seconds(Kind):
    expected = "a time such as 90, 1.5s, 250ms or 1:30"
    metavar = "TIME"

    def parse(self, text: str) -> float:
        text = text.strip().lower()
        scale = 0.001 if text.endswith("ms") else 1
        parts = [_number(part.strip()) for part in re.sub("m?s$", "", text).split(":")]
        if len(parts) > 3 or "-" in text[:1] or min(parts) < 0 or max(parts) > 1e9:
            raise ValueError
        return float(scale * sum(part * 60**place for place, part in enumerate(reversed(parts))))
