"""Write tracks without their bleed, and the files that go with them."""

from functools import partial

import numpy as np

from bsscli.inputs.synced import SyncedFiles
from bsscli.outputs.claims import Sort
from bsscli.outputs.delivery import Delivery
from bsscli.outputs.layout import track_name
from bsscli.outputs.track_files import write_tracks
from bsscli.outputs.turn_files import audacity_labels, rttm
from bsscli.pipelines.bleed_removal import BleedRemoval
from bsscli.settings.debleed_settings import DebleedSettings
from bsscli.settings.declaration import Values
from bsscli.settings.preset_files import recorded
lazy from bsscli.outputs.report import Shown, report_html


def write_debled(
    synced: SyncedFiles, settings: DebleedSettings, delivery: Delivery
) -> list[Values]:
    """Returns what --json says of each track."""
    removal = BleedRemoval(synced, settings, delivery.journal)
    blocks = removal.blocks(map(np.concatenate, synced.exact_blocks()))
    cuts = [rows.start for rows in synced.rows[1:]]
    results = write_tracks(
        synced, map(partial(np.split, indices_or_sections=cuts), blocks), delivery
    )
    paths = {sort: [t.path for t in delivery.targets if t.sort is sort] for sort in Sort}
    if settings.turns:
        turns, name = removal.turns(), track_name(delivery.targets[0].path.name)
        contents = rttm(turns, name), audacity_labels(turns)
        for path, content in zip(paths[Sort.SIDECAR], contents, strict=True):
            delivery.write(path, content)
    removed = removal.removed_db()
    for page in paths[Sort.REPORT]:
        shown = [Shown(path.name, delivery.written(path), path) for path in paths[Sort.AUDIO]]
        about = recorded(settings) | {"removed, in dB of each channel": removed}
        inputs = {
            f"{each.title}, as it came": list(range(rows.start, rows.stop))
            for each, rows in zip(shown, synced.rows, strict=True)
        }
        html = report_html(synced, synced.length, shown, page, about, delivery.journal, inputs)
        delivery.write(page, html)
    others = paths[Sort.SIDECAR] + paths[Sort.REPORT]
    return [
        result | {"removed_db": removed[rows], "shared_outputs": others}
        for result, rows in zip(results, synced.rows, strict=True)
    ]
