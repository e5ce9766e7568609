"""bss declick and bss inpaint"""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bsscli.base.errors import SettingsError
from bsscli.base.journal import Journal
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.layout import format_of
from bsscli.outputs.log import check_report
from bsscli.outputs.staging import check_targets
from bsscli.settings.common import Excerpt
from bsscli.settings.declaration import Values
from bsscli.settings.preset_files import recorded
from bsscli.settings.repair_settings import DeclickSettings, InpaintSettings
from bsscli.settings.request import Request, check_frames

Settings = DeclickSettings | InpaintSettings
INPUT = path_argument("recording", "IN")


def _work(settings: Settings, path: str, targets: dict[str, Path], journal: Journal) -> Facts:
    from bsscli.inputs.labels import read_labels
    from bsscli.inputs.recording import FileRecording
    from bsscli.outputs.repairs import write_repairs
    from bsscli.pipelines.repairing import Repair, Restoration

    inputs = [path, *filter(None, [settings.labels])]
    check_targets(list(targets.values()), inputs, settings.no_clobber)
    if "report" in targets:
        check_report(targets["report"])
    with ExitStack() as stack:
        recording = FileRecording([path], Excerpt(), stack)
        rate, channels = recording.rate, len(recording.numbers)
        marked = read_labels(settings.labels, rate, channels) if settings.labels else None
        if isinstance(settings, DeclickSettings):
            from bsscli.restoration.click_repair import Declick

            repair: Repair = Declick(settings, rate)
        else:
            from bsscli.restoration.burst_repair import Inpaint

            repair = Inpaint(settings, rate, journal)
        restoration = Restoration(recording, repair, marked, journal)
        write_repairs(restoration, settings, targets, journal)
    return {
        "outputs": list(targets.values()),
        **restoration.summary(),
        "settings": recorded(settings),
    }


def _restore(request: Request, settings: Settings, path: str) -> int:
    request.require("output")
    if settings.labels:
        request.refuse_flags({"threshold": "has no effect with --labels"})
    names = "output", "removed", "save_labels"
    targets = {name: Path(getattr(settings, name)) for name in names if getattr(settings, name)}
    for audio in filter(None, (settings.output, settings.removed)):
        format_of(audio)
    if settings.report:
        targets["report"] = targets["output"].with_name("report.html")
    existing = [target for target in [targets["output"]] if target.exists()]
    return run_jobs([Job(path, partial(_work, settings, path, targets), existing.copy)], settings)


@command(DeclickSettings, INPUT)
def declick(request: Request, recording: str) -> int:
    """Find and repair clicks.

    Only the samples of each click change. The output keeps the rate, length and sample format of
    IN, which is an audio file, or - for standard input.
    """
    return _restore(request, DeclickSettings(**request.given), recording)


@command(InpaintSettings, INPUT)
def inpaint(request: Request, recording: str) -> int:
    """Find and repair beeps, chirps and glitches.

    Fits a robust low-rank model to the spectrogram, by default with a 32ms window, and lowers the
    bins that it cannot explain. The output keeps the rate, length and sample format of IN.
    """
    marked: Values = {"method": "weighted-nmf"} if "labels" in request.given else {}
    settings = InpaintSettings(**marked | request.given)
    check_frames(settings)
    if settings.method == "weighted-nmf" and not settings.labels:
        raise SettingsError("weighted-nmf must be told where the damage is. Give --labels.")
    if settings.method == "rpca":
        request.refuse_flags({"components": "is not used by rpca, which finds its own rank"})
    return _restore(request, settings, recording)
