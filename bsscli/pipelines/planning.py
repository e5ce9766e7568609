"""Settle every setting of a separation, from the request and from what the recording holds."""

from dataclasses import dataclass, replace

from bsscli.base.errors import BssError, SettingsError
from bsscli.base.journal import Journal
from bsscli.dsp.channels import Channels
from bsscli.inputs.recording import Recording
from bsscli.inputs.saved_model import SavedModel
from bsscli.pipelines.choices import choose_count, choose_method
from bsscli.pipelines.survey import Survey
from bsscli.settings.common import MOST_CHANNELS
from bsscli.settings.declaration import Values, flag
from bsscli.settings.kinds import Span
from bsscli.settings.method_options import is_bare, unused_options, with_method
from bsscli.settings.methods import METHODS, Needs
from bsscli.settings.preset_files import recorded
from bsscli.settings.request import Request, frame_sizes
from bsscli.settings.separate_settings import SeparateSettings
from bsscli.spatial.persons import Cast

SHORTEST_RECORDING = 1024
RESTARTED_SOURCES = range(3, 7)  # two gain nothing from more starts, and many would take too long
USUAL_SEGMENT, CROWDED_SEGMENT = 40, 7.5  # seconds
USUAL_VALUES = 2_900_000  # samples of all channels in a segment, for under 1 GB of memory
# A conversation's filters have windows of a second, which need many frames. They are found at
# 16 kHz, so at high rates it is the stems that fill the memory.
GUIDED_SEGMENT = 63
GUIDED_CHANNEL_SECONDS = 520
GUIDED_STEM_VALUES = 80_000_000
MOST_VALUES = 1 << 28  # of a segment's spectrogram


@dataclass(frozen=True)
class Plan:
    settings: SeparateSettings
    window: int
    hop: int
    segment: int
    residual: bool
    denoise: bool  # a Wiener filter sends the noise there
    follows: bool  # segments end where something moves
    cast: Cast | None
    at_once: int  # segments that memory allows, where they are independent

    def preset(self) -> Values:
        return recorded(self.settings, frozenset(unused_options(self.settings)))


def check_recording(recording: Recording, saved: SavedModel | None) -> None:
    """Refuse what the header shows to be unusable, before the audio is read."""
    count = len(recording.numbers)
    if count > MOST_CHANNELS:
        raise BssError(
            f"{count} channels are too many. Pick {MOST_CHANNELS} or fewer with --channels."
        )
    if saved and saved.rate != recording.rate:
        raise BssError(f"it is at {recording.rate} Hz, but the model is for {saved.rate} Hz.")
    if saved and METHODS[saved.method].needs is not Needs.ONE and saved.channels != count:
        raise BssError(
            f"it has {count} channels, but the model's filters are for {saved.channels}."
        )


def with_live_reference(
    request: Request, recording: Recording, found: Channels, journal: Journal
) -> Request:
    """Stems as heard at a dead microphone would all be silent."""
    live = [number for number, sounds in zip(recording.numbers, found.live, strict=True) if sounds]
    if not live or (asked := request.given.get("ref_mic")) in (None, *live):
        return request
    if "ref_mic" in request.flags:
        raise BssError(
            f"--ref-mic {asked} is silent, so the stems would be. Try --ref-mic {live[0]}."
        )
    journal.notice(f"the preset's ref-mic {asked} is silent or not in use; using {live[0]}.")
    return Request(request.flags, request.preset | {"ref_mic": live[0]})


def _with_model(request: Request, saved: SavedModel) -> Request:
    fixed = {"method": saved.method, "sources": len(saved.order)}
    fixed |= {"window": Span(saved.window), "hop": Span(saved.hop)}
    for name in fixed.keys() & request.flags.keys():
        asked = request.flags[name]
        if isinstance(asked, Span) and asked.unit:
            window = request.flags.get("window", fixed["window"])
            asked = Span(frame_sizes(window, request.flags.get("hop"), saved.rate)[name == "hop"])
        if asked not in (fixed[name], "auto"):
            raise SettingsError(
                f"{flag(name)} {asked} contradicts the model, which has {fixed[name]}."
            )
    return Request(request.flags | fixed, request.preset)


def _framed(settings: SeparateSettings, rate: int, length: int, channels: int) -> SeparateSettings:
    window = settings.window
    if window is None:
        # A short recording needs shorter frames, to have enough of them.
        longest_ms = max(1000 * length / rate / (6 + 2 * channels), 1000 * 32 / rate)
        window = Span(min(METHODS[settings.method].window_ms, float(f"{longest_ms:.3g}")), "ms")
    quarter = Span(window.amount / 4, window.unit) if window.unit else Span(window.amount // 4)
    return replace(settings, window=window, hop=settings.hop or quarter)


def _segment_seconds(settings: SeparateSettings, rate: int, channels: int, guided: bool) -> float:
    if guided and settings.post_filter and not settings.save_model:
        heard = 2 if settings.ref_mic else channels + 1  # and one on the way
        by_stems = GUIDED_STEM_VALUES / ((settings.sources + 1) * heard * rate)
        return max(
            min(GUIDED_SEGMENT, GUIDED_CHANNEL_SECONDS / channels, by_stems), CROWDED_SEGMENT
        )
    width = max(channels, settings.sources * METHODS[settings.method].weight)
    return min(max(USUAL_VALUES / width / rate, CROWDED_SEGMENT), USUAL_SEGMENT)


def _check_memory(settings: SeparateSettings, channels: int, values: int) -> None:
    """`values` are those of one channel's spectrogram in a segment."""
    weight = METHODS[settings.method].weight
    fields = settings.sources * (settings.components or 1) if weight > 1 else 0
    if values * max(channels, settings.sources * weight, fields) > MOST_VALUES:
        raise BssError(
            "this would take too much memory. Lower --segment or --components, or raise --hop."
        )


def plan(
    request: Request,
    rate: int,
    found: Channels,
    survey: Survey,
    saved: SavedModel | None,
    journal: Journal,
) -> Plan:
    length, channels = found.length, len(found.kept)
    if length < SHORTEST_RECORDING:
        raise BssError(
            f"{length} samples are too few to separate; the minimum is {SHORTEST_RECORDING}."
        )
    request, choices = _with_model(request, saved) if saved else request, Journal()
    sources = choose_count(request, found, survey, choices)
    usable = channels or max(sources, 2)  # any method can make silence of silence
    method = choose_method(request, usable, sources, survey.takes_turns, choices)
    for text in choices.notices if channels else ():
        journal.notice(text)
    needs = METHODS[method].needs
    staged = needs is not Needs.ONE and not (is_bare(request) or saved)
    cast = survey.cast if staged else None
    settings = replace(with_method(request, method, journal, bool(cast)), sources=sources)
    if "starts" not in request.given and sources in RESTARTED_SOURCES:
        settings = replace(settings, starts=3)
    settings = _framed(settings, rate, length, usable)
    assert settings.window is not None
    window, hop = frame_sizes(settings.window, settings.hop, rate)
    seconds = settings.segment or _segment_seconds(settings, rate, len(found.live), bool(cast))
    segment = max(round(seconds * rate), 8 * window)
    _check_memory(settings, len(found.live), min(segment, length) // hop * window // 2)
    linear = needs is Needs.ONE_PER_SOURCE
    denoise = staged and (settings.post_filter if linear else settings.refine)
    denoise &= bool(cast) or survey.noisy or (sources == 1 and not survey.music)
    residual = bool(cast) or denoise or (linear and channels > sources)
    follows = (
        needs is not Needs.ONE and not saved and settings.follow and not (cast or survey.music)
    )
    at_once = 2 if channels <= 4 and settings.method == "cacgmm" and length > segment else 1
    return Plan(settings, window, hop, segment, residual, denoise, follows, cast, at_once)
