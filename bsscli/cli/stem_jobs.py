"""The parts of a job that `separate` and `refine` share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from bsscli.base.errors import SettingsError
from bsscli.cli.batch import Facts
from bsscli.outputs.layout import Layout
from bsscli.settings import preset_files
from bsscli.settings.common import Reporting
from bsscli.settings.declaration import declared
from bsscli.settings.separate_settings import SeparateSettings

if TYPE_CHECKING:
    from bsscli.pipelines.stem_stream import StemStream


def check_stdin(inputs: list[str]) -> None:
    if inputs.count("-") > 1:
        raise SettingsError("standard input ('-') can be read only once.")


def finished_stems(layout: Layout, sources: int = 0) -> list[Path]:
    """Stems and preset.yaml, if all are there. That file knows how many stems a separation made."""
    if not layout.preset.is_file():
        return []
    sources = sources or preset_files.load(str(layout.preset), declared(SeparateSettings)).get(
        "sources", 1
    )
    stems = [layout.stem(index + 1) for index in range(sources)]
    return [*stems, layout.preset] if all(path.is_file() for path in stems) else []


def deliver(
    stream: "StemStream",
    layout: Layout,
    running: Reporting,
    inputs: list[str],
    extras: dict[Path, Callable[[], bytes]],
) -> Facts:
    from bsscli.outputs.stems import write_stems

    paths, gain = write_stems(stream, layout, running, inputs, extras)
    return {
        "outputs": paths,
        "stems": paths[: stream.sources],
        "residual": paths[stream.sources] if stream.residual else None,
        "gain": gain,
        **stream.summary(),
        "settings": stream.preset(),
    }
