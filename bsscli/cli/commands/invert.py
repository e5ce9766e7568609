"""bss invert"""

from functools import partial
from pathlib import Path

from bsscli.base.journal import Journal
from bsscli.cli.batch import Facts, Job, run_jobs
from bsscli.cli.options import command, path_argument
from bsscli.outputs.layout import format_of
from bsscli.outputs.staging import check_targets, staged
from bsscli.settings.phase_settings import InvertSettings, idle_phase_options
from bsscli.settings.request import Request, check_frames


def _work(settings: InvertSettings, path: str, journal: Journal) -> Facts:
    from bsscli.inputs.magnitudes import MagnitudeFile
    from bsscli.outputs.writer import Encoding, fitting_gain, writer
    from bsscli.pipelines import inversion

    target, format = Path(settings.output), format_of(settings.output)
    check_targets([target], [path])
    file = MagnitudeFile(path)
    with staged() as staging:
        temporary = staging.beside(target)
        audio = inversion.invert(file, settings, journal)
        encoding = Encoding(
            format, "PCM_24" if format == "FLAC" else "FLOAT", settings.rate, *audio.shape
        )
        gain = fitting_gain(float(abs(audio).max()), encoding.subtype, journal)
        with writer(temporary, encoding) as write:
            write(audio * gain)
        staging.publish({target: temporary})
    return {"outputs": [target], "gain": gain, "costs": journal.costs}


@command(InvertSettings, path_argument("magnitudes", "MAGNITUDE.npy"))
def invert(request: Request, magnitudes: str) -> int:
    """Make audio from a magnitude spectrogram alone.

    The array is laid out as abs(librosa.stft(y, n_fft=WINDOW, hop_length=HOP)). The window
    follows from its number of bins. The result is 32-bit float, or 24-bit in a .flac file.
    """
    settings = InvertSettings(**request.given)
    request.require("output", "rate")
    request.refuse_flags(idle_phase_options(settings.phase))
    check_frames(settings)
    format_of(settings.output)
    existing = [path for path in [Path(settings.output)] if path.exists()]
    return run_jobs(
        [Job(magnitudes, partial(_work, settings, magnitudes), existing.copy)], settings
    )
