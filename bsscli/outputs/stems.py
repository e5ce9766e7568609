"""Write a set of stems and the files that go with it."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bsscli.outputs import log
from bsscli.outputs.layout import FORMATS, Layout
from bsscli.outputs.staging import Staging, check_targets, is_among, staged
from bsscli.outputs.turn_files import audacity_labels, rttm
from bsscli.outputs.writer import Encoding, fitting_gain, is_ours, read_back, writer
from bsscli.pipelines.stem_stream import StemStream
from bsscli.settings.common import MOST_SOURCES, Reporting, StemFiles

SUBTYPES = {"16": "PCM_16", "24": "PCM_24", "32f": "FLOAT"}


def _write_floats(stream: StemStream, encoding: Encoding, paths: list[Path]) -> float:
    """Returns the peak."""
    peak = 0.0
    with ExitStack() as stack:
        writers = [stack.enter_context(writer(path, encoding)) for path in paths]
        for block in stream.blocks():
            peak = max(peak, float(block.max(initial=0)), -float(block.min(initial=0)))
            for index, write in enumerate(writers):
                write(block[index])
            del block  # before the next one is made
    return peak


def _write_audio(
    stream: StemStream, encoding: Encoding, staging: Staging, targets: list[Path]
) -> tuple[list[Path], float]:
    """Temporaries in the stems' final order, and their gain. Both are known only at the end."""
    paths = [staging.beside(target) for target in targets]
    peak = _write_floats(stream, encoding._replace(format="WAV", subtype="FLOAT"), paths)
    paths[: stream.sources] = [paths[index] for index in stream.order()]
    gain = fitting_gain(peak, encoding.subtype, stream.journal)
    if encoding.subtype != "FLOAT":
        for index, floats in enumerate(paths):
            paths[index] = staging.beside(targets[index])
            with writer(paths[index], encoding) as write:
                for block in read_back(floats):
                    write(block * np.float64(gain))
            floats.unlink()
    return paths, gain


def _remove_stale(layout: Layout, stream: StemStream, inputs: list[str]) -> None:
    """Stems of an earlier run that this one has no counterpart for, known by their software tag."""
    surplus = range(stream.sources + 1, MOST_SOURCES + 1)
    for extension in FORMATS:
        paths = [layout.stem(index, extension) for index in surplus]
        for path in paths + [layout.residual(extension)] * (not stream.residual):
            if is_ours(path) and not is_among(path, inputs):
                path.unlink()
    if log.is_report(layout.report):
        layout.report.unlink()


def _report(stream: StemStream, stems: dict[Path, Path], page: Path) -> bytes:
    from bsscli.outputs.report import Shown, report_html

    shown = [Shown(target.name, temporary, target) for target, temporary in stems.items()]
    about = stream.summary() | stream.preset()
    return report_html(stream.recording, stream.length, shown, page, about, stream.journal)


def _encoding(stream: StemStream, files: StemFiles) -> Encoding:
    subtype = SUBTYPES[files.bits or ("24" if files.format == "flac" else "32f")]
    shape = stream.recording.rate, len(stream.outputs[0].channels), stream.length
    (encoding := Encoding(files.format.upper(), subtype, *shape)).check()
    return encoding


def write_stems(
    stream: StemStream,
    layout: Layout,
    running: Reporting,
    inputs: list[str],
    extras: dict[Path, Callable[[], bytes]],
) -> tuple[list[Path], float]:
    """Returns the written paths and the stems' gain. `extras` are made once the stems are."""
    encoding, stems = _encoding(stream, layout.files), dict[Path, Path]()
    audio = [layout.stem(index + 1) for index in range(stream.sources)]
    audio += [layout.residual()] * stream.residual
    makers = [*extras.items(), (layout.log, lambda: log.convergence_csv(stream.journal.costs))]
    if (turns := stream.turns) is not None:
        makers.append((layout.sidecar("turns.rttm"), lambda: rttm(turns, layout.track)))
        makers.append((layout.sidecar("turns.txt"), lambda: audacity_labels(turns)))
    if running.report:
        log.check_report(layout.report)
        makers.append((layout.report, lambda: _report(stream, stems, layout.report)))
    makers.append((layout.preset, lambda: log.preset_yaml(stream.preset())))
    targets = audio + [target for target, _ in makers]
    check_targets(targets, inputs)
    log.check_preset(layout.preset, layout.log)
    if running.no_clobber:  # what an unfinished run of ours left may go
        check_targets([*(path for path in audio if not is_ours(path)), *extras], [], True)
    with staged() as staging:
        others = {target: staging.beside(target) for target, _ in makers}  # so as to fail early
        temporaries, gain = _write_audio(stream, encoding, staging, audio)
        stems.update(zip(audio, temporaries, strict=True))
        for target, make in makers:
            staging.current = target
            others[target].write_bytes(make())
        layout.preset.unlink(missing_ok=True)
        _remove_stale(layout, stream, inputs)
        staging.publish(stems | others)
    return targets, gain
