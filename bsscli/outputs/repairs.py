"""Write a repaired recording in its own sample format, and the files that go with it."""

from bsscli.inputs.labels import labels_text
from bsscli.inputs.recording import FileRecording
from bsscli.outputs.claims import STDOUT, Sort
from bsscli.outputs.delivery import Delivery, Sound
from bsscli.outputs.placing import Placed
from bsscli.outputs.writer import fine_encoding, own_encoding
from bsscli.pipelines.repairing import Restoration
from bsscli.settings.preset_files import recorded
from bsscli.settings.repair_settings import RepairFiles
lazy from bsscli.outputs.report import Shown, report_html


def write_repairs(
    restoration: Restoration[FileRecording], files: RepairFiles, delivery: Delivery
) -> None:
    recording, noun, journal = restoration.recording, restoration.repair.noun, delivery.journal
    paths = {target.sort: target.path for target in delivery.targets}
    output, removed, placed = paths[Sort.NAMED], paths.get(Sort.AUDIO), Placed(recording)
    main = own_encoding(recording.files[0], output, restoration.length, journal)
    sounds = [Sound(output, main, placed)]
    if removed:
        rest = fine_encoding(removed, main.rate, main.channels, main.length)
        sounds.append(Sound(removed, rest, placed))
    elif files.report:
        sounds.append(Sound(delivery.scratch(), main))
    delivery.audio(sounds, restoration.blocks())
    if labels := paths.get(Sort.LABELS):
        delivery.write(labels, labels_text(restoration.regions, main.rate, main.channels, noun))
    if page := paths.get(Sort.REPORT):
        shown = [
            Shown("Repaired", delivery.written(output), None if output == STDOUT else output),
            Shown("Removed", delivery.written(sounds[1].path), removed),
        ]
        about = recorded(files) | restoration.summary()
        delivery.write(page, report_html(recording, main.length, shown, page, about, journal))
