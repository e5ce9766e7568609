"""Write a set of stems and the files that go with it."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

from bsscli.outputs import log
from bsscli.outputs.claims import Sort
from bsscli.outputs.delivery import Delivery, Sound
from bsscli.outputs.layout import Layout
from bsscli.outputs.placing import Opened, placed_whole
from bsscli.outputs.turn_files import audacity_labels, rttm
from bsscli.outputs.writer import Encoding
from bsscli.pipelines.stem_stream import StemStream
from bsscli.settings.common import StemFiles
from bsscli.settings.declaration import Values
lazy from bsscli.outputs.report import Shown, report_html

SUBTYPES = {"16": "PCM_16", "24": "PCM_24", "32f": "FLOAT"}


def _report(stream: StemStream, stems: list[Path], page: Path, delivery: Delivery) -> bytes:
    shown = [Shown(path.name, delivery.written(path), path) for path in stems]
    if stream.turns is not None:
        for source in range(stream.sources):
            own = [turn for turn in stream.turns if turn.source == source]
            shown[source] = shown[source]._replace(turns=own)
    inputs = {"Input": stream.outputs[0].channels}
    about = stream.summary() | stream.preset()
    return report_html(stream.recording, stream.length, shown, page, about, stream.journal, inputs)


def _encoding(stream: StemStream, files: StemFiles) -> Encoding:
    subtype = SUBTYPES[files.bits or ("24" if files.format == "flac" else "32f")]
    shape = stream.recording.rate, len(stream.outputs[0].channels), stream.length
    return Encoding(files.format.upper(), subtype, *shape)


def write_stems(
    stream: StemStream, layout: Layout, delivery: Delivery, model: Callable[[], bytes] = bytes
) -> Values:
    """Returns what --json says of them. `model` is asked once the stems are made."""
    placed = placed_whole(cast(Opened, stream.recording))
    turn_files = stream.turn_files and stream.turns is not None
    targets = layout.targets(stream.sources, stream.residual, turn_files)
    delivery.settle(targets, stream.preset)
    stems = [target.path for target in targets if target.sort is Sort.STEM]
    encoding = _encoding(stream, layout.files)
    sounds = [
        Sound(path, encoding, placed._replace(channels=output.channels))
        for path, output in zip(stems, stream.outputs, strict=True)
    ]
    gain = delivery.audio(sounds, stream.blocks(), fit=True, order=stream.order)
    delivery.write(layout.log, log.convergence_csv(stream.journal.costs))
    if turn_files and stream.turns is not None:
        contents = rttm(stream.turns, layout.track), audacity_labels(stream.turns)
        for path, content in zip(layout.turns, contents, strict=True):
            delivery.write(path, content)
    for path, sort, _ in targets:
        if sort is Sort.MODEL:
            delivery.write(path, model())
        elif sort is Sort.REPORT:
            delivery.write(path, _report(stream, stems, path, delivery))
    return {
        "stems": stems[: stream.sources],
        "residual": stems[-1] if stream.residual else None,
        "gain": gain,
        **stream.summary(),
        "settings": stream.preset(),
    }
