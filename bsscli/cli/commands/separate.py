"""bss separate"""

from functools import partial

from bsscli.base.errors import SettingsError
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim
from bsscli.outputs.layout import Layout, check_format, track_name
from bsscli.settings.declaration import declared
from bsscli.settings.method_options import check_request
from bsscli.settings.methods import METHOD_OPTIONS, METHODS
from bsscli.settings.request import Request
from bsscli.settings.separate_settings import SeparateSettings
lazy from bsscli.outputs.delivery import Delivery
lazy from bsscli.outputs.stems import write_stems
lazy from bsscli.pipelines.separation import Separation


def _users(name: str) -> str:
    """The methods that take an option, with any defaults of their own."""

    def entry(method: str) -> str:
        if name not in (defaults := METHODS[method].defaults):
            return method
        shown = declared(SeparateSettings)[name].kind.dump(defaults[name])
        return f"{method} (default {shown})"

    users = [entry(method) for method in METHODS if name in METHODS[method].options]
    return f"For {', '.join(users)}." if name in METHOD_OPTIONS else ""


def _work(request: Request, paths: list[str], layout: Layout, delivery: Delivery) -> Facts:
    settings = SeparateSettings(**request.given)
    recording = delivery.open_joined(paths, settings)
    separation = Separation(recording, request, delivery.journal)
    return write_stems(separation, layout, delivery, separation.model)


def _job(request: Request, settings: SeparateSettings, paths: list[str]) -> Job:
    layout = Layout(settings, track_name(paths[0]), settings.report, settings.save_model)
    # The survey may find more to write, which is checked before any of it is made.
    targets = layout.targets(settings.sources or 1, turns=request.given.get("turns", False))
    given = frozenset(name for name in request.given if declared(SeparateSettings)[name].recorded)
    claim = Claim(settings, paths, targets, given=given, leftovers=layout.leftovers)
    return Job(claim, partial(_work, request, paths, layout))


@command(SeparateSettings, path_argument("mixes", "MIX...", many=True), remarks=_users)
def separate(request: Request, mixes: tuple[str, ...]) -> int:
    """Split recordings into stems.

    Each MIX is an audio file, or - for standard input. Its stems go to
    separated/TRACK/source1.wav and so on, loudest first, and sum to it. Beside them,
    convergence.csv logs the cost and preset.yaml repeats the run.
    """
    settings = SeparateSettings(**request.given)
    check_request(request)
    check_format(settings)
    groups = [list(mixes)] if settings.join else [[mix] for mix in mixes]
    if settings.save_model and len(groups) > 1:
        raise SettingsError("--save-model keeps one model, so it takes one input.")
    return run_jobs([_job(request, settings, paths) for paths in groups], settings)
