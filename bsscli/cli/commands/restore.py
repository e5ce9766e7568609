"""bss declick and bss inpaint"""

from functools import partial
from pathlib import Path

from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim, named_targets
from bsscli.outputs.layout import format_of
from bsscli.settings.preset_files import recorded
from bsscli.settings.repair_settings import (
    DeclickSettings,
    InpaintSettings,
    RepairSettings,
    repair_settings,
)
from bsscli.settings.request import Request
lazy from bsscli.inputs.labels import read_labels
lazy from bsscli.outputs.delivery import Delivery
lazy from bsscli.outputs.repairs import write_repairs
lazy from bsscli.pipelines.repairing import Restoration

INPUT = path_argument("recording", "IN")


def _work(settings: RepairSettings, path: str, delivery: Delivery) -> Facts:
    recording = delivery.open(path)
    rate, channels = recording.rate, len(recording.numbers)
    marked = read_labels(settings.labels, rate, channels) if settings.labels else None
    restoration = Restoration(recording, settings, marked, delivery.journal)
    write_repairs(restoration, settings, delivery)
    return {**restoration.summary(), "settings": recorded(settings)}


def _restore(kind: type[RepairSettings], request: Request, path: str) -> int:
    request.require("output")
    settings = repair_settings(kind, request, marked="labels" in request.given)
    for audio in filter(None, (settings.output, settings.removed)):
        format_of(audio)
    targets = named_targets(
        named=settings.output,
        audio=settings.removed,
        labels=settings.save_labels,
        report=Path(settings.output).with_name("report.html") if settings.report else None,
    )
    return run_jobs(
        [Job(Claim(settings, [path], targets), partial(_work, settings, path))], settings
    )


@command(DeclickSettings, INPUT)
def declick(request: Request, recording: str) -> int:
    """Find and repair clicks and crackle.

    Only the samples of each click change. The output keeps the rate, length and sample format of
    IN, which is an audio file, or - for standard input.
    """
    return _restore(DeclickSettings, request, recording)


@command(InpaintSettings, INPUT)
def inpaint(request: Request, recording: str) -> int:
    """Find and repair beeps, chirps and glitches.

    Subtracts tones of up to two seconds. Then fits a robust low-rank model to the spectrogram, by
    default with a 32ms window, and lowers the bins that it cannot explain. A label may mark up to
    ten seconds. The output keeps the rate, length and sample format of IN.
    """
    return _restore(InpaintSettings, request, recording)
