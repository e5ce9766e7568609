"""One output for each track, under the track's own name, as `sync` and `debleed` write them."""

import os
from collections.abc import Sequence
from pathlib import Path

from bsscli.outputs.claims import Sort, Target
from bsscli.outputs.layout import track_name
from bsscli.settings.declaration import Values
lazy from bsscli.inputs.synced import SyncedFiles
lazy from bsscli.outputs.delivery import Blocks, Delivery, Sound
lazy from bsscli.outputs.placing import placed_tracks
lazy from bsscli.outputs.writer import own_encoding


def track_targets(paths: Sequence[str], folder: str) -> list[Target]:
    """Tracks of one name get as many of their folders' names in front as tell them apart."""
    parts = [(*Path(os.path.abspath(path)).parent.parts[1:], track_name(path)) for path in paths]  # noqa: PTH100
    names = [own[-1] for own in parts]
    for depth in range(2, max(map(len, parts)) + 1):
        folded = [name.casefold() for name in names]
        for index, own in enumerate(parts):
            rivals = [
                other for other, name in zip(parts, folded, strict=True) if name == folded[index]
            ]
            if len({other[:-1] for other in rivals}) > 1:
                names[index] = "-".join(own[-depth:])
    return [
        Target(Path(folder, f"{name}.wav"), Sort.AUDIO, path)
        for name, path in zip(names, paths, strict=True)
    ]


def write_tracks(synced: SyncedFiles, blocks: Blocks, delivery: Delivery) -> list[Values]:
    """Into the claim's first targets, in each track's sample format. Returns --json's results.

    Each block holds a (channel, sample) array for each track.
    """
    targets, sounds = delivery.targets[: len(synced.files)], []
    for file, placed, target in zip(synced.files, placed_tracks(synced), targets, strict=True):
        encoding = own_encoding(file, target.path, synced.length, delivery.journal)
        sounds.append(Sound(target.path, encoding._replace(rate=synced.rate), placed))
    delivery.audio(sounds, blocks)
    return [
        {"input": target.input, "outputs": [target.path], **synced.timing(index)}
        for index, target in enumerate(targets)
    ]
