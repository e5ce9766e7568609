"""bss separate"""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bsscli.base.errors import SettingsError
from bsscli.base.journal import Journal
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.cli.stem_jobs import check_stdin, deliver, finished_stems
from bsscli.outputs.layout import Layout, check_collisions, check_format, track_name
from bsscli.pipelines import planning
from bsscli.settings.declaration import declared
from bsscli.settings.methods import METHOD_OPTIONS, METHODS
from bsscli.settings.request import Request
from bsscli.settings.separate_settings import SeparateSettings


def _users(name: str) -> str:
    """The methods that take an option, with any defaults of their own."""

    def entry(method: str) -> str:
        if name not in (defaults := METHODS[method].defaults):
            return method
        shown = declared(SeparateSettings)[name].kind.dump(defaults[name])
        return f"{method} (default {shown})"

    users = [entry(method) for method in METHODS if name in METHODS[method].options]
    return f"For {', '.join(users)}." if name in METHOD_OPTIONS else ""


def _work(
    request: Request, paths: list[str], layout: Layout, inputs: list[str], journal: Journal
) -> Facts:
    from bsscli.inputs.recording import FileRecording
    from bsscli.pipelines.separation import Separation

    settings = SeparateSettings(**request.given)
    with ExitStack() as stack:
        separation = Separation(FileRecording(paths, settings, stack), request, journal)
        extras = {Path(settings.save_model): separation.model} if settings.save_model else {}
        return deliver(separation, layout, settings, inputs, dict(extras))


@command(SeparateSettings, path_argument("mixes", "MIX...", many=True), remarks=_users)
def separate(request: Request, mixes: tuple[str, ...]) -> int:
    """Split recordings into stems.

    Each MIX is an audio file, or - for standard input. Its stems go to
    separated/TRACK/source1.wav and so on, loudest first, and sum to it. Beside them,
    convergence.csv logs the cost and preset.yaml repeats the run.
    """
    settings = SeparateSettings(**request.given)
    planning.check(request)
    check_format(settings)
    inputs = [*mixes, *settings.example, *filter(None, [settings.model, settings.weights])]
    check_stdin(inputs)
    groups = [list(mixes)] if settings.join else [[mix] for mix in mixes]
    if settings.save_model and len(groups) > 1:
        raise SettingsError("--save-model keeps one model, so it takes one input.")
    layouts = [(paths[0], Layout(settings, track_name(paths[0]))) for paths in groups]
    check_collisions(layouts, settings.sources)
    jobs = [
        Job(name, partial(_work, request, paths, layout, inputs), partial(finished_stems, layout))
        for paths, (name, layout) in zip(groups, layouts, strict=True)
    ]
    return run_jobs(jobs, settings)
