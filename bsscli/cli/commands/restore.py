"""bss declick and bss inpaint"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bsscli.base.errors import SettingsError
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim, named_targets
from bsscli.outputs.layout import format_of
from bsscli.settings.declaration import Values
from bsscli.settings.preset_files import recorded
from bsscli.settings.repair_settings import DeclickSettings, InpaintSettings
from bsscli.settings.request import Request, check_frames

if TYPE_CHECKING:
    from bsscli.outputs.delivery import Delivery

Settings = DeclickSettings | InpaintSettings
INPUT = path_argument("recording", "IN")


def _work(settings: Settings, path: str, delivery: "Delivery") -> Facts:
    from bsscli.inputs.labels import read_labels
    from bsscli.outputs.repairs import write_repairs
    from bsscli.pipelines.repairing import Repair, Restoration

    recording = delivery.open([path])
    rate, channels = recording.rate, len(recording.numbers)
    marked = read_labels(settings.labels, rate, channels) if settings.labels else None
    if isinstance(settings, DeclickSettings):
        from bsscli.restoration.click_repair import Declick

        repair: Repair = Declick(settings, rate)
    else:
        from bsscli.restoration.burst_repair import Inpaint

        repair = Inpaint(settings, rate, delivery.journal)
    restoration = Restoration(recording, repair, marked, delivery.journal)
    write_repairs(restoration, settings, delivery)
    return {**restoration.summary(), "settings": recorded(settings)}


def _restore(request: Request, settings: Settings, path: str) -> int:
    request.require("output")
    if settings.labels:
        request.refuse_flags({"threshold": "has no effect with --labels"})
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
