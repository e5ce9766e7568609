"""Phase recovery: quality from true and from rough magnitudes, and speed beside librosa."""

import tempfile
from pathlib import Path

import librosa
import numpy as np
import soundfile
from common import BSS, cases, fastest, heading, parser, read, row, run
from scipy.ndimage import uniform_filter1d
from sklearn.decomposition import non_negative_factorization

from bsscli.base.journal import Journal
from bsscli.dsp.evaluation import score
from bsscli.dsp.spectra import with_magnitudes
from bsscli.dsp.stft import Stft
from bsscli.phase.chain import recover, run_chain
from bsscli.phase.problem import Problem
from bsscli.settings.phase_settings import PhaseSettings

STFT = Stft(4096, 1024)
SETS = "songs", "notes", "duets"
CHAINS = "anisotropic-wiener", "consistent-wiener", "pu-iter", "misi", "pu-iter,misi", "auto"


def low_rank(magnitudes, rank=10):
    options = {"beta_loss": 1, "solver": "mu", "init": "random", "random_state": 0, "tol": 0}
    activations, bases, _ = non_negative_factorization(
        magnitudes, n_components=rank, max_iter=100, **options
    )
    return activations @ bases


def noisy(magnitudes, decibels):
    return magnitudes * 10 ** (np.random.default_rng(0).normal(0, decibels / 20, magnitudes.shape))


ROUGHNESS = {
    "true": lambda true: true,
    "rank-10 NMF": lambda true: np.array([low_rank(source) for source in true]),
    "noise of 1 dB": lambda true: noisy(true, 1),
    "noise of 6 dB": lambda true: noisy(true, 6),
    "smoothed over 5 frames": lambda true: abs(uniform_filter1d(true, 5, axis=1)),
    "leak of -14 dB": lambda true: true + 0.2 * (true.sum(axis=0) - true),
}


def with_mixture_phase(case):
    values = with_magnitudes(abs(STFT.by_frame(case.sources)), STFT.by_frame(case.mix))
    return STFT.from_frames(values, case.mix.shape[1])


WAVEFORMS = {
    "true, with artefacts": lambda case: case.sources + 0.15 * np.roll(case.sources, 30000, axis=1),
    "true, with leaks": lambda case: 0.9 * case.sources + 0.1 * np.roll(case.sources, 1, axis=0),
    "true magnitudes, mixture's phase": with_mixture_phase,
}


def magnitudes_of(case, roughen=ROUGHNESS["true"]):
    return roughen(abs(STFT.by_frame(case.sources / case.mix.std()))).astype(np.float32)


def problem(case, magnitudes, chain, iterations=None, **options):
    settings = PhaseSettings(phase=tuple(chain.split(",")), **options)
    return Problem(
        case.mix / case.mix.std(),
        magnitudes[:, None],
        case.rate,
        STFT,
        settings,
        iterations,
        Journal(),
    )


def sdr(case, magnitudes, chain):
    return (
        score(case.sources, recover(problem(case, magnitudes, chain))[:, 0]).sdr.diagonal().mean()
    )


def quality(corpus, quick):
    heading("Magnitudes", "Set", "Wiener SDR", *CHAINS)
    for label, roughen in ROUGHNESS.items():
        chains = CHAINS if label in ("true", "rank-10 NMF") and not quick else CHAINS[-1:]
        for name in SETS:
            rough = [(case, magnitudes_of(case, roughen)) for case in cases(corpus / name)]
            means = {
                chain: np.mean([sdr(*pair, chain) for pair in rough])
                for chain in ("wiener", *chains)
            }
            gains = (
                f"{means[chain] - means['wiener']:+.1f}" if chain in means else ""
                for chain in CHAINS
            )
            row(label, name, means["wiener"], *gains)


def waveforms(corpus):
    """Estimates as audio, through the command, which sees their phases."""
    heading("Waveform estimates, songs", "SDR as given", "After refine", "After --phase wiener")
    for label, spoil in WAVEFORMS.items():
        row(
            label,
            *np.mean([refined(case, spoil(case)) for case in cases(corpus / "songs")], axis=0),
        )


def refined(case, estimates):
    results = [estimates]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.wav") for index in range(len(estimates) + 1)]
        for path, audio in zip(paths, [case.mix[0], *estimates], strict=True):
            soundfile.write(path, audio, case.rate, "FLOAT")
        for chain in "auto", "wiener":
            run(BSS, "refine", *paths, "-q", "-o", folder, "--phase", chain)
            results.append(
                np.array([read(path)[0][0] for path in sorted(Path(folder).glob("0/source*"))])
            )
    return [
        score(case.sources, stems.astype(np.float32)).sdr.diagonal().mean() for stems in results
    ]


def speed(corpus):
    song = next(cases(corpus / "songs"))
    magnitudes = magnitudes_of(song)
    heading("Method, 4 sources at 44.1 kHz", "Times real time")
    for chain in CHAINS:
        seconds = fastest(lambda chain=chain: recover(problem(song, magnitudes, chain)), 2)
        row(chain, song.mix.shape[1] / song.rate / seconds)


def inversion(corpus):
    song = next(cases(corpus / "songs"))
    heading("Griffin-Lim, 32 iterations", "Times librosa's speed", "Inconsistency, dB", "librosa's")
    for path in sorted(corpus.glob("solo/*.flac")):
        row(path.stem, *against_librosa(song._replace(mix=read(path)[0][:1])))


def against_librosa(case):
    frames = {"n_fft": STFT.window, "hop_length": STFT.hop}
    target, results = abs(librosa.stft(case.mix[0], **frames)), {}
    noise = case._replace(mix=np.random.default_rng(0).standard_normal(case.mix.shape, np.float32))

    def ours():
        task = problem(noise, target.T.copy()[None], "unwrap,griffin-lim", 32)
        results["ours"] = task.resynthesise(run_chain(task))[0, 0]

    def theirs():
        results["theirs"] = librosa.griffinlim(
            target, n_iter=32, length=case.mix.shape[1], rng=0, **frames
        )

    ratio = fastest(theirs) / fastest(ours)
    errors = [
        ((abs(librosa.stft(results[who], **frames)) - target) ** 2).sum()
        for who in ("ours", "theirs")
    ]
    return ratio, *(10 * np.log10(error / (target**2).sum()) for error in errors)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--quick", action="store_true", help="only auto against Wiener")
    arguments.add_argument("--speed", action="store_true", help="the timings instead")
    arguments = arguments.parse_args()
    if arguments.speed:
        speed(arguments.corpus)
        inversion(arguments.corpus)
    else:
        waveforms(arguments.corpus)
        quality(arguments.corpus, arguments.quick)
