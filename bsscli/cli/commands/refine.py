"""bss refine"""

from contextlib import ExitStack
from functools import partial

from bsscli.base.errors import SettingsError
from bsscli.base.journal import Journal
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.cli.stem_jobs import check_stdin, deliver, finished_stems
from bsscli.outputs.layout import Layout, check_format, track_name
from bsscli.settings.common import MOST_SOURCES, Excerpt
from bsscli.settings.phase_settings import RefineSettings, idle_phase_options
from bsscli.settings.request import Request, check_frames


def _work(
    settings: RefineSettings, mix: str, paths: tuple[str, ...], layout: Layout, journal: Journal
) -> Facts:
    from bsscli.inputs.magnitudes import MagnitudeFile, is_magnitudes
    from bsscli.inputs.recording import FileRecording
    from bsscli.pipelines.rephasing import Estimate, Refinement

    with ExitStack() as stack:
        recording = FileRecording([mix], Excerpt(), stack)
        estimates: list[Estimate] = [
            MagnitudeFile(path) if is_magnitudes(path) else FileRecording([path], Excerpt(), stack)
            for path in paths
        ]
        refinement = Refinement(recording, estimates, settings, journal)
        return deliver(refinement, layout, settings, [mix, *paths], {})


@command(
    RefineSettings,
    path_argument("mix", "MIX"),
    path_argument("estimates", "ESTIMATE...", many=True),
)
def refine(request: Request, mix: str, estimates: tuple[str, ...]) -> int:
    """Turn source estimates into stems, by phase recovery.

    Each ESTIMATE is an audio file as long as MIX, or a .npy array laid out as
    abs(librosa.stft(y, n_fft=WINDOW, hop_length=HOP)). The window defaults to 93ms, which is 4096
    samples at 44.1 kHz. Stems keep the estimates' order, and sum to MIX.
    """
    settings = RefineSettings(**request.given)
    request.refuse_flags(idle_phase_options(settings.phase))
    check_frames(settings)
    check_format(settings)
    check_stdin([mix, *estimates])
    if len(estimates) > MOST_SOURCES:
        raise SettingsError(
            f"{len(estimates)} estimates are too many; the limit is {MOST_SOURCES}."
        )
    layout = Layout(settings, track_name(mix))
    work = partial(_work, settings, mix, estimates, layout)
    return run_jobs([Job(mix, work, partial(finished_stems, layout, len(estimates)))], settings)
