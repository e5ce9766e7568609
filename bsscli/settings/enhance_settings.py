"""The settings of `bss enhance`."""

from dataclasses import dataclass

from bsscli.settings.common import MOST_FILE_CHANNELS, Excerpt, Reporting
from bsscli.settings.declaration import setting
from bsscli.settings.kinds import File, Real, Switch, Text, Whole
from bsscli.settings.request import Request


@dataclass(frozen=True)
class Enhancing:
    strength: float = setting(
        1.0,
        Real(0, 2),
        "From 0, which changes nothing, through 1, which keeps the voice best, to 2, which leaves "
        "the least noise.",
    )
    dereverb: bool = setting(True, Switch(), "Take off the echo that comes after 50 ms.")
    denoise: bool = setting(True, Switch(), "Take off noise and hum.")
    noise: str | None = setting(
        None, File(), "A recording of the noise alone, best from the same microphones and gain."
    )
    ref_mic: int | None = setting(
        None,
        Whole(1, MOST_FILE_CHANNELS),
        "Give the talker as heard at this channel, from 1. Default: the first that is not silent.",
    )


@dataclass(frozen=True)
class EnhancedFiles(Reporting):
    output: str = setting(
        "",
        Text("FILE|DIR"),
        "The result; or a folder, which gets NAME.wav for each input. Required.",
        "-o",
        recorded=False,
    )
    removed: str | None = setting(
        None,
        Text("FILE|DIR"),
        "Also write what was taken out. The two sum to the reference channel.",
        recorded=False,
    )


@dataclass(frozen=True)
class EnhanceSettings(EnhancedFiles, Excerpt, Enhancing):
    pass


def enhance_settings(request: Request) -> EnhanceSettings:
    settings = EnhanceSettings(**request.given)
    if not settings.denoise:
        request.refuse_flags({"noise": "has no effect with --no-denoise"})
        if settings.strength > 1:
            request.refuse_flags({"strength": "above 1 has no effect with --no-denoise"})
    return settings
