"""bss sync"""

from functools import partial

from bsscli.base.errors import SettingsError
from bsscli.base.threads import one_ahead
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim
from bsscli.outputs.track_files import track_targets, write_tracks
from bsscli.settings.request import Request
from bsscli.settings.sync_settings import SyncSettings
lazy from bsscli.inputs.synced import SyncedFiles
lazy from bsscli.outputs.delivery import Delivery


def _work(paths: tuple[str, ...], delivery: Delivery) -> Facts:
    tracks = [delivery.open(path) for path in paths]
    synced = SyncedFiles(tracks, delivery.journal, strict=True)
    return {"results": write_tracks(synced, one_ahead(synced.exact_blocks()), delivery)}


@command(SyncSettings, path_argument("tracks", "TRACK...", many=True))
def sync(request: Request, tracks: tuple[str, ...]) -> int:
    """Put separate recorders on one clock.

    Finds each TRACK's offset, drift and dropped buffers from the sound that it shares with the
    others, and writes it as synced/NAME.wav: on the first one's clock, at the highest of the rates,
    from the earliest start to the latest end. Nothing is cut, and gaps are silence.
    """
    settings = SyncSettings(**request.given)
    if len(tracks) < 2:
        raise SettingsError("one track has nothing to be synced with. Give two or more.")
    claim = Claim(settings, tracks, track_targets(tracks, settings.output))
    return run_jobs([Job(claim, partial(_work, tracks))], settings)
