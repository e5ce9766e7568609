"""Write a repaired recording in its own sample format, and the files that go with it."""

from contextlib import ExitStack
from pathlib import Path

import soundfile

from bsscli.base.journal import Journal
from bsscli.inputs.labels import labels_text
from bsscli.outputs.layout import format_of
from bsscli.outputs.staging import staged
from bsscli.outputs.writer import INTEGER_BITS, Encoding, writer
from bsscli.pipelines.repairing import Restoration
from bsscli.settings.preset_files import recorded
from bsscli.settings.repair_settings import RepairFiles

FLOATS = "FLOAT", "DOUBLE"
# For each subtype that can be written back unchanged, others that hold the same values.
EQUIVALENTS = dict.fromkeys((*INTEGER_BITS, *FLOATS), ()) | {
    "PCM_U8": ("PCM_S8",), "PCM_S8": ("PCM_U8",), "ULAW": ("PCM_16",), "ALAW": ("PCM_16",)
}  # fmt: skip


def _encoding(restoration: Restoration, path: Path) -> Encoding:
    source, format = restoration.recording.files[0], format_of(str(path))
    format = source.format if format == "WAV" and source.format in ("WAVEX", "RF64") else format
    # Encoding a lossy format again would change every sample.
    exact = (source.subtype, *EQUIVALENTS[source.subtype]) if source.subtype in EQUIVALENTS else ()
    subtype = next(
        name for name in (*exact, "FLOAT", "PCM_24") if soundfile.check_format(format, name)
    )
    return Encoding(format, subtype, source.rate, source.channels, restoration.length)


def write_repairs(
    restoration: Restoration, files: RepairFiles, targets: dict[str, Path], journal: Journal
) -> None:
    """`targets` holds the path of each file that was asked for, by the name of its option."""
    recording, noun = restoration.recording, restoration.repair.noun
    main = _encoding(restoration, targets["output"])
    if main.subtype != (subtype := recording.files[0].subtype):
        journal.notice(f"wrote {main.subtype} samples, as {subtype} cannot be kept here.")
    with staged() as staging:
        paths = {name: staging.beside(target) for name, target in targets.items()}
        removed = targets.get("removed", targets["output"].with_suffix(".wav"))
        if files.report and "removed" not in paths:
            paths["removed"] = staging.beside(removed)
        format = format_of(str(removed))
        rest = main._replace(format=format, subtype="PCM_24" if format == "FLAC" else "FLOAT")
        with ExitStack() as stack:
            encodings = {"output": main, "removed": rest}
            writers = [
                stack.enter_context(writer(paths[name], encodings[name]))
                for name in encodings
                if name in paths
            ]
            for parts in restoration.blocks():
                for write, part in zip(writers, parts, strict=False):
                    write(part)
        summary = restoration.summary()
        journal.notice(
            f"repaired {summary['regions']} {noun}{'s' * (summary['regions'] != 1)}: "
            f"{summary['samples']} samples, {summary['percent']:.3g}% of the audio."
        )
        if "save_labels" in paths:
            paths["save_labels"].write_bytes(
                labels_text(restoration.regions, main.rate, main.channels, noun)
            )
        if "report" in paths:
            from bsscli.outputs.report import Shown, report_html

            shown = [
                Shown("Repaired", paths["output"], targets["output"]),
                Shown("Removed", paths["removed"], targets.get("removed")),
            ]
            about = recorded(files) | summary
            paths["report"].write_bytes(
                report_html(recording, restoration.length, shown, targets["report"], about, journal)
            )
        # The main file comes last, so that it stands for a complete set.
        staging.publish({targets[name]: paths[name] for name in reversed(targets)})
