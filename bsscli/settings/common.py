"""Settings that several commands share."""

from dataclasses import dataclass

from bsscli.settings.declaration import setting
from bsscli.settings.kinds import Choice, Length, Seconds, Several, Span, Switch, Text, Whole
from bsscli.settings.template import Template

MOST_CHANNELS = 32  # that one run separates; a file may hold more
MOST_SOURCES = 32
MOST_ITERATIONS = 1_000_000
MOST_FILE_CHANNELS = 1024


@dataclass(frozen=True)
class Running:
    jobs: int | None = setting(
        None,
        Whole(1, 4096),
        "Processor cores to use. Default: all, or a container's share.",
        "-j",
        recorded=False,
    )
    no_clobber: bool = setting(
        False,
        Switch(),
        "Skip an input whose results for these settings are complete, and replace no others.",
        recorded=False,
    )
    force: bool = setting(
        False,
        Switch(),
        "Replace files that another input's run, or another program, wrote.",
        recorded=False,
    )
    json: bool = setting(
        False, Switch(), "Print one JSON document instead of the paths.", recorded=False
    )
    quiet: bool = setting(False, Switch(), "Show no progress or notices.", "-q", recorded=False)
    verbose: bool = setting(False, Switch(), "Report on every stage.", "-v", recorded=False)


@dataclass(frozen=True)
class Reporting(Running):
    report: bool = setting(
        False,
        Switch(),
        "Also write an HTML page on which to see and hear the result.",
        recorded=False,
    )


@dataclass(frozen=True)
class Framing:
    window: Span | None = setting(
        None, Length(), "STFT window, in samples or as a duration such as 256ms."
    )
    hop: Span | None = setting(
        None, Length(), "STFT hop, at most half the window. Default: a quarter."
    )
    seed: int = setting(0, Whole(0, 2**53 - 1), "Seed of the random starting values.")


@dataclass(frozen=True)
class Excerpt:
    join: bool = setting(False, Switch(), "The inputs are the microphones of one recording.")
    channels: tuple[int, ...] = setting(
        (), Several(Whole(1, MOST_FILE_CHANNELS), "N,N..."), "Use only these channels, from 1."
    )
    start: float = setting(0.0, Seconds(), "Skip to this time: seconds, or minutes:seconds.")
    duration: float | None = setting(None, Seconds(), "Use at most this much audio.")


@dataclass(frozen=True)
class StemFiles:
    ref_mic: int | None = setting(
        None,
        Whole(1, MOST_FILE_CHANNELS, "all"),
        "Write mono stems, as heard at this channel of the input, from 1. Default: every channel.",
    )
    output: str = setting("separated", Text("DIR"), "Folder for the results.", "-o", recorded=False)
    filename: str = setting(
        "{track}/source{index}.{ext}",
        Template(),
        "Path of each stem in that folder. {track} is the input's name without its extension.",
    )
    format: str = setting("wav", Choice(("wav", "flac")), "File format of the stems.")
    bits: str | None = setting(
        None,
        Choice(("16", "24", "32f"), "BITS"),
        "Sample format. Default: 32f, which cannot clip, or 24 for FLAC.",
    )
