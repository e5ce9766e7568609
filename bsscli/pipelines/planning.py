"""Settle every setting of a separation, from the request and from what the recording holds."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bsscli.base.errors import BssError, SettingsError
from bsscli.base.journal import Journal
from bsscli.settings.common import MOST_CHANNELS
from bsscli.settings.declaration import Values, flag, key
from bsscli.settings.kinds import Span
from bsscli.settings.methods import METHOD_OPTIONS, METHODS, STAGE_OPTIONS, Needs, choose
from bsscli.settings.phase_settings import idle_phase_options
from bsscli.settings.preset_files import recorded
from bsscli.settings.request import Request, check_frames, frame_sizes
from bsscli.settings.separate_settings import MOST_VOICES, SeparateSettings

if TYPE_CHECKING:  # `check` runs before anything heavy is imported
    from bsscli.dsp.channels import Channels
    from bsscli.inputs.recording import Recording
    from bsscli.inputs.saved_model import SavedModel

SHORTEST_RECORDING = 1024
RESTARTED_SOURCES = range(3, 7)  # two gain nothing from more starts, and many would take too long
USUAL_SEGMENT, CROWDED_SEGMENT, SHORTEST_SEGMENT = 40, 7.5, 2  # seconds
USUAL_VALUES = 2_900_000  # samples of all channels in a segment, for under 1 GB of memory
MOST_VALUES = 1 << 28  # of a segment's spectrogram


@dataclass(frozen=True)
class Plan:
    settings: SeparateSettings
    window: int
    hop: int
    segment: int
    residual: bool

    @property
    def follows(self) -> bool:
        return self.settings.follow and "follow" not in unused_options(self.settings)

    def preset(self) -> Values:
        return recorded(self.settings, frozenset(unused_options(self.settings)))


def unused_options(settings: SeparateSettings) -> dict[str, str]:
    """The options that would have no effect, each with the reason."""
    method, unused = METHODS[settings.method], dict[str, str]()
    if not settings.refine:
        unused |= dict.fromkeys(("rounds", "starts"), "has no effect with --no-refine")
    if settings.example:
        unused["grouping"] = "has no effect with --example"
    if "phase" in method.options:
        idle_in_chain = idle_phase_options(settings.phase).items()
        unused |= {
            name.replace("iterations", "phase_iterations"): why for name, why in idle_in_chain
        }
    if settings.plain:
        unused |= dict.fromkeys(STAGE_OPTIONS, "has no effect with --plain")
    if settings.model:
        idle = METHOD_OPTIONS - method.options_with_model()
        unused |= dict.fromkeys(idle, "has no effect with --model")
    for name in METHOD_OPTIONS - set(method.options):
        users = ", ".join(other for other, entry in METHODS.items() if name in entry.options)
        unused[name] = f"is not used by {settings.method}; it is for {users}"
    return unused


def _with_method(request: Request, method: str, journal: Journal) -> SeparateSettings:
    """An option that would be ignored is an error, unless a preset meant it for another use."""
    plain = METHODS[method].plain_defaults if request.given.get("plain") else {}
    values = {**METHODS[method].defaults, **plain, **request.given, "method": method}
    if "iterations" in request.given and "tolerance" not in request.given:
        values["tolerance"] = 0.0
    unused = unused_options(SeparateSettings(**values))
    ignored = sorted(unused.keys() & request.given.keys())
    for name in ignored:
        foreign = request.preset.get("method") == method and name not in METHODS[method].options
        if name in request.flags or foreign:
            raise SettingsError(f"{flag(name)} {unused[name]}.")
    if ignored:
        journal.notice(f"the preset's {', '.join(map(key, ignored))} will not be used here.")
    settings = SeparateSettings(**{name: values[name] for name in values if name not in ignored})
    if settings.plain:
        return replace(
            settings, robust_start=False, align=False, refine=False, post_filter=False, follow=False
        )
    return settings


def check(request: Request) -> None:
    """Refuse what is wrong whatever the recording, before any is read."""
    settings = SeparateSettings(**request.given)
    if settings.method != "auto":
        _with_method(request, settings.method, Journal())
    elif settings.plain and not settings.model:
        raise SettingsError("--plain runs a named method. Give --method.")
    if 0 < settings.sources < len(settings.example):
        raise SettingsError(
            f"{len(settings.example)} examples are too many for -n {settings.sources}."
        )
    if settings.segment is not None and settings.segment < SHORTEST_SEGMENT:
        raise SettingsError(f"--segment must be at least {SHORTEST_SEGMENT} s.")
    if settings.grouping == "melodies" and settings.sources > MOST_VOICES:
        raise SettingsError(f"--grouping melodies follows at most {MOST_VOICES} voices.")
    check_frames(settings)


def check_recording(recording: "Recording", saved: "SavedModel | None") -> None:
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


def _with_model(request: Request, saved: "SavedModel") -> Request:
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


def _method_for(request: Request, channels: int, sources: int, journal: Journal) -> str:
    asked = request.given.get("method", "auto")
    best = choose(channels, sources, informed="example" in request.given)
    found = f"{channels} independent channel{'s' * (channels != 1)}"
    if asked == "auto":
        journal.notice(f"chose {best} ({METHODS[best].summary}): {sources} sources, {found}.")
        return best
    if METHODS[asked].suits(channels, sources):
        return str(asked)
    need = max(sources, 2) if METHODS[asked].needs is Needs.ONE_PER_SOURCE else 2
    raise BssError(
        f"{asked} needs {need} channels for {sources} sources, but it has {found}. "
        f"Try --method {best}."
    )


def _framed(settings: SeparateSettings, rate: int, length: int, channels: int) -> SeparateSettings:
    window = settings.window
    if window is None:
        # A short recording needs shorter frames, to have enough of them.
        longest_ms = max(1000 * length / rate / (6 + 2 * channels), 1000 * 32 / rate)
        window = Span(min(METHODS[settings.method].window_ms, float(f"{longest_ms:.3g}")), "ms")
    quarter = Span(window.amount / 4, window.unit) if window.unit else Span(window.amount // 4)
    return replace(settings, window=window, hop=settings.hop or quarter)


def plan(
    request: Request, rate: int, found: "Channels", saved: "SavedModel | None", journal: Journal
) -> Plan:
    length, channels = found.length, len(found.kept)
    if length < SHORTEST_RECORDING:
        raise BssError(
            f"{length} samples are too few to separate; the minimum is {SHORTEST_RECORDING}."
        )
    request = _with_model(request, saved) if saved else request
    examples = len(request.given.get("example", ()))
    sources = request.given.get("sources", examples if examples > 1 else max(channels, 2))
    usable = channels or max(sources, 2)  # any method can make silence of silence
    method = _method_for(request, usable, sources, journal if channels else Journal())
    settings = replace(_with_method(request, method, journal), sources=sources)
    if "starts" not in request.given and sources in RESTARTED_SOURCES:
        settings = replace(settings, starts=3)
    settings = _framed(settings, rate, length, usable)
    assert settings.window is not None
    window, hop = frame_sizes(settings.window, settings.hop, rate)
    width = max(len(found.live), sources * METHODS[method].weight)
    usual = min(max(USUAL_VALUES / width / rate, CROWDED_SEGMENT), USUAL_SEGMENT)
    segment = max(round((settings.segment or usual) * rate), 8 * window)
    fields = sources * (settings.components or 1) if METHODS[method].weight > 1 else 0
    if min(segment, length) // hop * window // 2 * max(width, fields) > MOST_VALUES:
        raise BssError(
            "this would take too much memory. Lower --segment or --components, or raise --hop."
        )
    residual = METHODS[method].needs is Needs.ONE_PER_SOURCE and channels > sources
    return Plan(settings, window, hop, segment, residual)
