"""bss enhance"""

import os
from functools import partial
from pathlib import Path

from bsscli.base.errors import SettingsError
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim, Target, named_targets
from bsscli.outputs.layout import LOSSLESS, format_of
from bsscli.outputs.track_files import track_targets
from bsscli.settings.enhance_settings import EnhanceSettings, enhance_settings
from bsscli.settings.preset_files import recorded
from bsscli.settings.request import Request
lazy from bsscli.inputs.recording import read_example
lazy from bsscli.outputs.delivery import Delivery
lazy from bsscli.outputs.enhanced import write_enhanced
lazy from bsscli.outputs.placing import placed_whole
lazy from bsscli.pipelines.enhancement import Enhancement


def _work(settings: EnhanceSettings, paths: list[str], delivery: Delivery) -> Facts:
    recording = delivery.open_joined(paths, settings)
    noise = read_example(settings.noise, recording.rate) if settings.noise else None
    enhancement = Enhancement(recording, settings, delivery.journal, noise)
    placed = placed_whole(recording)._replace(channels=[enhancement.reference])
    write_enhanced(enhancement, placed, delivery)
    return {**enhancement.summary(), "settings": recorded(settings)}


def _paths(name: str, inputs: list[str]) -> list[Path]:
    """What -o or --removed means for each input."""
    if name.endswith(("/", os.sep)) or (name != "-" and Path(name).is_dir()):
        folder = True
    elif (folder := len(inputs) > 1) and (name == "-" or Path(name).suffix.lower() in LOSSLESS):
        raise SettingsError(
            f"{len(inputs)} inputs cannot all become {name}. Name a folder, "
            "or use --join if they are the microphones of one recording."
        )
    if folder:
        return [target.path for target in track_targets(inputs, name)]
    format_of(name)
    return [Path(name)]


def _targets(settings: EnhanceSettings, output: Path, removed: Path | None) -> list[Target]:
    if output == Path(settings.output):
        page = output.with_name("report.html") if settings.report else None
        return named_targets(named=output, audio=removed, report=page)
    page = output.with_suffix(".html") if settings.report else None
    return named_targets(audio=output) + named_targets(audio=removed, report=page)


@command(EnhanceSettings, path_argument("recordings", "IN...", many=True))
def enhance(request: Request, recordings: tuple[str, ...]) -> int:
    """Take noise and echo off one talker.

    Uses all the channels of IN, which is an audio file or - for standard input, and writes mono
    of the same rate, length and level. It finds the noise itself, follows its changes and removes
    mains hum. With several inputs, -o and --removed name folders.
    """
    request.require("output")
    settings = enhance_settings(request)
    groups = [list(recordings)] if settings.join else [[path] for path in recordings]
    firsts = [paths[0] for paths in groups]
    outputs = _paths(settings.output, firsts)
    removed = _paths(settings.removed, firsts) if settings.removed else [None for _ in firsts]
    jobs = [
        Job(Claim(settings, paths, _targets(settings, main, rest)), partial(_work, settings, paths))
        for paths, main, rest in zip(groups, outputs, removed, strict=True)
    ]
    return run_jobs(jobs, settings)
