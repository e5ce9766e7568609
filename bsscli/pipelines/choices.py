"""How many stems a separation gets, and which method, each with a notice that says why."""

from bsscli.base.errors import BssError
from bsscli.base.journal import Journal
from bsscli.base.text import counted
from bsscli.dsp.channels import Channels
from bsscli.pipelines.survey import Survey
from bsscli.settings.common import MOST_SOURCES
from bsscli.settings.method_options import is_bare, needs_of
from bsscli.settings.methods import METHODS, Needs, first_suitable
from bsscli.settings.request import Request

MOST_UNCOUNTED = 8


def needs_survey(request: Request) -> bool:
    given = request.given
    if "model" in given or "example" in given:
        return False
    return "sources" not in given or not (is_bare(request) or needs_of(request) is Needs.ONE)


def most_sources(request: Request, found: Channels) -> int:
    return len(found.kept) if needs_of(request) is Needs.ONE_PER_SOURCE else MOST_SOURCES


def _check_asked(sources: int, survey: Survey, journal: Journal) -> None:
    if not survey.cast:
        return
    if (heard := len(survey.cast.persons)) < sources:
        journal.notice(
            f"only {heard} of {sources} sources are ever heard; the other stems are silent."
        )
    elif survey.count and survey.count > sources > 1:
        journal.notice(
            f"{survey.count} talkers were heard, so with -n {sources} some share a stem."
        )


def _uncounted(channels: int, examples: int, survey: Survey, journal: Journal) -> int:
    sources = min(max(channels, 2), MOST_UNCOUNTED)
    cases = {"with an example": examples, "in one channel": channels < 2, "in music": survey.music}
    where = next((words for words, holds in cases.items() if holds), "in this sound")
    journal.notice(f"cannot count sources {where}, so took {sources}. Give -n if that is wrong.")
    return sources


def choose_count(request: Request, found: Channels, survey: Survey, journal: Journal) -> int:
    if sources := request.given.get("sources"):
        _check_asked(sources, survey, journal)
        return int(sources)
    if (examples := len(request.given.get("example", ()))) > 1:
        return examples
    if not survey.count or (survey.count == 1 and needs_of(request) is Needs.ONE):
        return _uncounted(len(found.kept), examples, survey, journal)
    sources = min(survey.count, most_sources(request, found))
    text = f"counted {counted(survey.count, 'source')}"
    if survey.takes_turns and survey.count > 1:
        text += " who take turns"
    if sources < survey.count:
        text += f", but linear filters give at most {sources} stems"
    journal.notice(text + ".")
    return sources


def choose_method(
    request: Request, channels: int, sources: int, turns: bool, journal: Journal
) -> str:
    asked = request.given.get("method", "auto")
    best = first_suitable(channels, sources, informed="example" in request.given)
    if turns and needs_of(request) is None:
        best = "cacgmm"  # the survey has done what a linear method would spend its time on
    found = counted(channels, "independent channel")
    if asked == "auto":
        journal.notice(
            f"chose {best} ({METHODS[best].summary}): {counted(sources, 'source')}, {found}."
        )
        return best
    if METHODS[asked].suits(channels, sources):
        return str(asked)
    need = max(sources, 2) if METHODS[asked].needs is Needs.ONE_PER_SOURCE else 2
    raise BssError(
        f"{asked} needs {need} channels for {sources} sources, but it has {found}. "
        f"Try --method {best}."
    )
