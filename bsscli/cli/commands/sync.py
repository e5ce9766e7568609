"""bss sync"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from bsscli.base.errors import SettingsError
from bsscli.base.threads import CORES, limited_threads
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim
from bsscli.outputs.track_files import track_targets, write_tracks
from bsscli.settings.request import Request
from bsscli.settings.sync_settings import SyncSettings

if TYPE_CHECKING:
    from bsscli.outputs.delivery import Delivery

Block = TypeVar("Block")


def _ahead(blocks: Iterator[Block], threads: int) -> Iterator[Block]:
    """Make each block while the one before is being written, which takes about as long."""

    def make() -> Block | None:
        with limited_threads(threads):
            return next(blocks, None)

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(make)
        while (block := coming.result()) is not None:
            coming = pool.submit(make)
            yield block


def _work(cores: int, paths: tuple[str, ...], delivery: "Delivery") -> Facts:
    from bsscli.inputs.synced import SyncedFiles

    tracks = [delivery.open(path) for path in paths]
    synced = SyncedFiles(tracks, delivery.journal, strict=True)
    blocks = _ahead(synced.exact_blocks(), cores - 1) if cores > 1 else synced.exact_blocks()
    return {"results": write_tracks(synced, blocks, delivery)}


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
    return run_jobs([Job(claim, partial(_work, settings.jobs or CORES, tracks))], settings)
