"""bss refine"""

from functools import partial
from pathlib import Path

from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim
from bsscli.outputs.layout import Layout, check_format, track_name
from bsscli.settings.phase_settings import RefineSettings, idle_refine_options
from bsscli.settings.request import Request, check_frames
lazy from bsscli.inputs.magnitudes import MagnitudeFile
lazy from bsscli.outputs.delivery import Delivery
lazy from bsscli.outputs.stems import write_stems
lazy from bsscli.pipelines.rephasing import Estimate, Rephasing


def _is_array(path: str) -> bool:
    return Path(path).suffix.lower() == ".npy"


def _work(
    settings: RefineSettings, mix: str, paths: tuple[str, ...], layout: Layout, delivery: Delivery
) -> Facts:
    recording = delivery.open(mix)
    estimates: list[Estimate] = [
        MagnitudeFile(path) if _is_array(path) else delivery.open(path) for path in paths
    ]
    return write_stems(
        Rephasing(recording, estimates, settings, delivery.journal), layout, delivery
    )


@command(
    RefineSettings,
    path_argument("mix", "MIX"),
    path_argument("estimates", "ESTIMATE...", many=True),
)
def refine(request: Request, mix: str, estimates: tuple[str, ...]) -> int:
    """Turn source estimates into stems, by phase recovery.

    Each ESTIMATE is an audio file as long as MIX, or a .npy array of magnitudes laid out as
    ([channel,] bin, frame). How the arrays were made (rate, window, hop, padding) is found by
    holding them against MIX, and so is checked if it is given. For audio the window defaults to
    93ms, which is 4096 samples at 44.1 kHz. Stems keep the estimates' order, and sum to MIX.
    """
    settings = RefineSettings(**request.given)
    request.refuse_flags(idle_refine_options(settings.phase, any(map(_is_array, estimates))))
    check_frames(settings)
    check_format(settings)
    layout = Layout(settings, track_name(mix), settings.report)
    targets = layout.targets(len(estimates))
    claim = Claim(settings, [mix], targets, guides=estimates, leftovers=layout.leftovers)
    return run_jobs([Job(claim, partial(_work, settings, mix, estimates, layout))], settings)
