"""bss refine"""

from functools import partial
from typing import TYPE_CHECKING

from bsscli.base.errors import SettingsError
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim
from bsscli.outputs.layout import Layout, check_format, track_name
from bsscli.settings.common import MOST_SOURCES
from bsscli.settings.phase_settings import RefineSettings, idle_phase_options
from bsscli.settings.request import Request, check_frames

if TYPE_CHECKING:
    from bsscli.outputs.delivery import Delivery


def _work(
    settings: RefineSettings, mix: str, paths: tuple[str, ...], layout: Layout, delivery: "Delivery"
) -> Facts:
    from bsscli.inputs.magnitudes import MagnitudeFile, is_magnitudes
    from bsscli.outputs.stems import write_stems
    from bsscli.pipelines.rephasing import Estimate, Refinement

    recording = delivery.open([mix])
    estimates: list[Estimate] = [
        MagnitudeFile(path) if is_magnitudes(path) else delivery.open([path]) for path in paths
    ]
    refinement = Refinement(recording, estimates, settings, delivery.journal)
    return write_stems(refinement, layout, delivery)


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
    if len(estimates) > MOST_SOURCES:
        raise SettingsError(
            f"{len(estimates)} estimates are too many; the limit is {MOST_SOURCES}."
        )
    layout = Layout(settings, track_name(mix), settings.report)
    targets = layout.targets(len(estimates))
    claim = Claim(settings, [mix], targets, guides=estimates, leftovers=layout.leftovers)
    return run_jobs([Job(claim, partial(_work, settings, mix, estimates, layout))], settings)
