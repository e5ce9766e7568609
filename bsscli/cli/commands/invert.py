"""bss invert"""

from functools import partial
from pathlib import Path

from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.claims import Claim, named_targets
from bsscli.outputs.layout import format_of
from bsscli.settings.phase_settings import InvertSettings, idle_phase_options
from bsscli.settings.request import Request, check_frames
lazy from bsscli.inputs.magnitudes import MagnitudeFile
lazy from bsscli.outputs.delivery import Delivery, Sound
lazy from bsscli.outputs.writer import fine_encoding
lazy from bsscli.pipelines.inversion import Inversion


def _work(settings: InvertSettings, path: str, delivery: Delivery) -> Facts:
    inversion = Inversion(array := MagnitudeFile(path), settings, delivery.journal)
    target = Path(settings.output)
    sound = Sound(target, fine_encoding(target, settings.rate, array.channels, inversion.length))
    gain = delivery.audio([sound], ([block] for block in inversion.blocks()), fit=True)
    return {"gain": gain, "costs": delivery.journal.costs}


@command(InvertSettings, path_argument("magnitudes", "MAGNITUDE.npy"))
def invert(request: Request, magnitudes: str) -> int:
    """Make audio from a magnitude spectrogram alone.

    The array is laid out as abs(librosa.stft(y, n_fft=WINDOW, hop_length=HOP)). The window
    follows from its number of bins. With no mix to check it against, any other way of making it
    must be given. The result is 32-bit float, or 24-bit in a .flac file.
    """
    settings = InvertSettings(**request.given)
    request.require("output", "rate")
    request.refuse_flags(idle_phase_options(settings.phase))
    check_frames(settings)
    format_of(settings.output)
    claim = Claim(settings, [magnitudes], named_targets(named=settings.output))
    return run_jobs([Job(claim, partial(_work, settings, magnitudes))], settings)
