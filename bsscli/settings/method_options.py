"""What a request for `separate` means for a method, whatever the recording."""

from dataclasses import replace

from bsscli.base.errors import SettingsError
from bsscli.base.journal import Journal
from bsscli.settings.declaration import flag, key
from bsscli.settings.kinds import Span
from bsscli.settings.methods import METHOD_OPTIONS, METHODS, STAGE_OPTIONS, Needs
from bsscli.settings.phase_settings import idle_phase_options
from bsscli.settings.request import Request, check_frames
from bsscli.settings.separate_settings import MOST_VOICES, SeparateSettings

SHORTEST_SEGMENT = 2  # seconds
# Of cacgmm, when the survey has found the places for it.
GUIDED_CLUSTERING = {"window": Span(64, "ms"), "hop": Span(32, "ms"), "iterations": 1}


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


def with_method(
    request: Request, method: str, journal: Journal, guided: bool = False
) -> SeparateSettings:
    """An option that would be ignored is an error, unless a preset meant it for another use."""
    plain = METHODS[method].plain_defaults if request.given.get("plain") else {}
    defaults = dict(METHODS[method].defaults)
    if guided and method == "cacgmm" and not {"window", "hop"} & request.given.keys():
        defaults |= GUIDED_CLUSTERING
    values = {**defaults, **plain, **request.given, "method": method}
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


def check_request(request: Request) -> None:
    """Refuse what is wrong whatever the recording, before any is read."""
    settings = SeparateSettings(**request.given)
    if settings.method != "auto":
        with_method(request, settings.method, Journal())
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


def needs_of(request: Request) -> Needs | None:
    """Of the named method, or of any that `auto` could choose with these options."""
    if (asked := request.given.get("method", "auto")) != "auto":
        return METHODS[asked].needs
    linear_only = set(METHODS["ilrma"].options) - set(METHODS["cacgmm"].options)
    wanted = linear_only & request.flags.keys() or request.given.get("post_filter") is False
    return Needs.ONE_PER_SOURCE if wanted else None


def is_bare(request: Request) -> bool:
    """Turning off every stage, as the preset `paper` does, is as good as --plain."""
    stages = "robust_start", "align", "refine", "post_filter"
    return request.given.get("plain") or not any(request.given.get(name, True) for name in stages)
