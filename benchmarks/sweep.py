"""Time every command and method through the command line, start-up included, with peak memory."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
from common import BSS, cases, heading, parser, row, run

from bsscli.dsp.stft import Stft
from bsscli.settings.methods import METHODS, Needs
from bsscli.settings.phase_settings import WITH_MIXTURE


def prepare(corpus, folder, seconds):
    """Recordings played backwards, which nothing was tuned to, and repeated at changing levels."""

    def stretched(audio, rate):
        repeats = [
            audio[..., ::-1] * (0.6 + 0.4 * np.cos(n))
            for n in range(seconds * rate // audio.shape[-1] + 1)
        ]
        return np.concatenate(repeats, axis=-1)[..., : seconds * rate].astype(np.float32)

    talk, song = list(cases(corpus / "talk2"))[-2], list(cases(corpus / "songs"))[-1]
    soundfile.write(folder / "talk.wav", stretched(talk.mix, talk.rate).T, talk.rate)
    sources = stretched(np.array([song.sources[:3].sum(axis=0), song.sources[3]]), song.rate)
    soundfile.write(folder / "song.wav", sources.sum(axis=0), song.rate, "FLOAT")
    for index, source in enumerate(sources):
        soundfile.write(folder / f"{index}.wav", source, song.rate, "FLOAT")
        np.save(folder / f"{index}.npy", abs(Stft(4096, 1024).forward(source)))


def commands(folder):
    song = folder / "song.wav"
    out = ("-q", "-o", folder / "out")
    fixed = ("-q", "-o", folder / "fixed.wav")
    for name, entry in METHODS.items():
        mix = song if entry.needs is Needs.ONE else folder / "talk.wav"
        yield f"separate -m {name}", ("separate", mix, "-m", name, *out)
    yield "separate --report", ("separate", folder / "talk.wav", "--report", *out)
    for name in WITH_MIXTURE:
        yield (
            f"refine --phase {name}",
            ("refine", song, folder / "0.npy", folder / "1.npy", "--phase", name, *out),
        )
    yield "invert", ("invert", folder / "0.npy", "--rate", "44100", *fixed)
    yield "enhance", ("enhance", folder / "talk.wav", *fixed)
    yield "debleed", ("debleed", folder / "talk.wav", "-q", "-o", folder / "debled")
    yield "declick", ("declick", song, *fixed)
    yield "inpaint", ("inpaint", song, *fixed)
    stems = folder / "0.wav", folder / "1.wav"
    yield "eval", ("eval", "-r", *stems, "-e", *stems, "--mix", song)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seconds", type=int, nargs="+", default=[5, 60, 600])
    arguments, table = arguments.parse_args(), {}
    for seconds in arguments.seconds:
        with tempfile.TemporaryDirectory() as temporary:
            prepare(arguments.corpus, folder := Path(temporary), seconds)
            for label, command in commands(folder):
                if label not in table:
                    run(BSS, *command)  # may compile
                table.setdefault(label, []).append(
                    "{:.1f} s, {:.0f} MB".format(*run(BSS, *command))
                )
    heading("Command", *(f"{seconds} s" for seconds in arguments.seconds))
    for label, cells in table.items():
        row(f"`{label}`", *cells)


if __name__ == "__main__":
    main()
