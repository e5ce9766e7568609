"""Write the talker that `enhance` leaves, and the files that go with it."""

from bsscli.outputs.claims import STDOUT, Sort
from bsscli.outputs.delivery import Delivery, Sound
from bsscli.outputs.placing import Placed
from bsscli.outputs.writer import fine_encoding
from bsscli.pipelines.enhancement import Enhancement
from bsscli.settings.preset_files import recorded
lazy from bsscli.outputs.report import Shown, report_html


def write_enhanced(enhancement: Enhancement, placed: Placed, delivery: Delivery) -> None:
    """The targets are the result, perhaps what was removed, and perhaps a report."""
    recording, length = enhancement.recording, enhancement.length
    paths = [target.path for target in delivery.targets if target.sort is not Sort.REPORT]
    pages = [target.path for target in delivery.targets if target.sort is Sort.REPORT]
    sounds = [Sound(path, fine_encoding(path, recording.rate, 1, length), placed) for path in paths]
    if pages and not sounds[1:]:
        sounds.append(Sound(delivery.scratch(), sounds[0].encoding))
    delivery.audio(sounds, enhancement.blocks(), fit=True)
    for page in pages:
        shown = [
            Shown(title, delivery.written(path), path if path in paths and path != STDOUT else None)
            for title, (path, *_) in zip(("Enhanced", "Removed"), sounds, strict=True)
        ]
        about = recorded(enhancement.settings) | enhancement.summary()
        heard = {"Input": [enhancement.reference]}
        html = report_html(recording, length, shown, page, about, delivery.journal, heard)
        delivery.write(page, html)
