"""bss debleed"""

from functools import partial
from pathlib import Path

from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim, Sort, Target, named_targets
from bsscli.outputs.track_files import track_targets
from bsscli.settings.debleed_settings import DebleedSettings
from bsscli.settings.request import Request
lazy from bsscli.inputs.synced import SyncedFiles
lazy from bsscli.outputs.debled import write_debled
lazy from bsscli.outputs.delivery import Delivery


def _work(settings: DebleedSettings, paths: tuple[str, ...], delivery: Delivery) -> Facts:
    synced = SyncedFiles([delivery.open(path) for path in paths], delivery.journal)
    return {"results": write_debled(synced, settings, delivery)}


@command(DebleedSettings, path_argument("tracks", "TRACK...", many=True))
def debleed(request: Request, tracks: tuple[str, ...]) -> int:
    """Leave each close microphone with only its own source.

    Writes each TRACK as debled/NAME.wav, at its own level and in its own sample format, without
    what it hears of the sources at the other microphones. Room tone stays. Every channel counts as
    a microphone, so one multichannel file will do. Separate recorders are put on one clock, as by
    `bss sync`.
    """
    settings = DebleedSettings(**request.given)
    folder = Path(settings.output)
    targets = track_targets(tracks, settings.output)
    if settings.turns:
        targets += [Target(folder / name, Sort.SIDECAR) for name in ("turns.rttm", "turns.txt")]
    targets += named_targets(report=folder / "report.html" if settings.report else None)
    claim = Claim(settings, tracks, targets)
    return run_jobs([Job(claim, partial(_work, settings, tracks))], settings)
