"""Speed of the spatial methods and of `bss eval`, as ratios to peers in the same run."""

import os
import sys
import tempfile
import warnings
from itertools import islice
from pathlib import Path

import mir_eval
import numpy as np
import pyroomacoustics as pra
import soundfile
from common import BSS, cases, fastest, heading, parser, row, run
from ssspy.bss.cacgmm import CACGMM
from threadpoolctl import threadpool_limits

from bsscli.dsp.evaluation import evaluate
from bsscli.dsp.stft import Stft
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.demixing import identity_filters, iterate
from bsscli.spatial.joint_diagonal import JointDiagonal
from bsscli.spatial.low_rank import LowRank
from bsscli.spatial.stationary import band_edges
from bsscli.spatial.whitening import analyse

STFT, RATE, RANDOM = Stft(4096, 1024), 16000, np.random.default_rng(0)


def mixture(channels, seconds):
    sources = RANDOM.laplace(size=(channels, seconds * RATE))
    return (RANDOM.normal(size=(channels, channels)) @ sources).astype(np.float32)


def ours(costs):
    next(costs)
    with threadpool_limits(1):
        return fastest(lambda: list(islice(costs, 10)), 7) / 10


def theirs(solve):
    """Seconds per iteration, without the set-up."""
    return (fastest(lambda: solve(7), 2) - fastest(lambda: solve(1), 2)) / 6


def ilrma(audio, **law):
    data = analyse(audio, STFT)
    model = LowRank(band_edges(data.bins, None), len(audio), data.frames, RANDOM, **law)
    return ours(iterate(data, identity_filters(data), model))


def per_iteration():
    heading("Per iteration", "Channels", "Seconds of audio", "ms", "Times the peer")
    for channels, seconds in (2, 60), (4, 30), (8, 30):
        audio = mixture(channels, seconds)
        values = STFT.forward(audio).T.astype(np.complex128)
        own = ilrma(audio)
        peer = theirs(lambda n, x=values: pra.bss.ilrma(x, n_iter=n, proj_back=False))
        row("ILRMA, against pyroomacoustics", channels, seconds, 1000 * own, peer / own)
    audio = mixture(2, 10)
    data, values = analyse(audio, STFT), STFT.forward(audio).astype(np.complex128)
    own = ours(iterate(data, identity_filters(data), JointDiagonal(data, 3, 8, RANDOM)))
    peer = theirs(lambda n: pra.bss.fastmnmf2(values.T, n_src=3, n_iter=n, n_components=8))
    row("FastMNMF, 3 sources, against its FastMNMF2", 2, 10, 1000 * own, peer / own)
    own = ours(AngularMixture(data.rows, np.full((3, data.bins, 1), 1 / 3, np.float32)).iterate())
    peer = theirs(
        lambda n: CACGMM(3, permutation_alignment=False, record_loss=False)(values, n_iter=n)
    )
    row("cACGMM, 3 sources, against ssspy", 2, 10, 1000 * own, peer / own)
    heading("Other laws, 2 channels, 60 s", "Time against Gaussian")
    audio = mixture(2, 60)
    for law in {"beta": 0.5}, {"beta": 0.7}, {"beta": 0.3, "domain": 2}, {"dof": 1}:
        row(
            ", ".join(f"{name} {value}" for name, value in law.items()),
            f"{ilrma(audio, **law) / ilrma(audio):.2f}",
        )


def best(*command):
    return min(run(*command)[0] for _ in range(5))


def whole_commands(corpus, folder):
    clip, peer = next(cases(corpus / "talk2")).mix, Path(__file__).with_name("peer_script.py")
    heading("Whole command", "Seconds", "Peer's iterations", "Times the peer")
    for repeats, options, iterations in (
        (1, ("--preset", "paper", "--bands", "all"), 200),
        (1, (), 100),
        (6, (), 100),
    ):
        soundfile.write(path := folder / "mix.wav", np.tile(clip, repeats).T, RATE)
        own = best(BSS, "separate", path, "-q", "--force", "-o", folder, *options)
        other = min(run(sys.executable, peer, path, folder, str(iterations))[0] for _ in range(2))
        row(f"{10 * repeats} s stereo {' '.join(options)}", f"{own:.2f}", iterations, other / own)
    row("bss --help", f"{best(BSS, '--help'):.2f}", "", "")
    clips = [folder / f"{index}.wav" for index in range(100)]
    for path in clips:
        soundfile.write(path, clip.T, RATE)
    alone, together = (
        run(BSS, "separate", *paths, "-q", "--force", "-o", folder)[0]
        for paths in (clips[:1], clips)
    )
    row("100 clips of 10 s, against 100 times one call", together, "", 100 * alone / together)
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "empty cache")
    row(
        "First run, which compiles",
        run(BSS, "separate", clips[0], "-q", "--force", "-o", folder)[0],
        "",
        "",
    )


def evaluation(corpus):
    heading("BSS Eval", "Times mir_eval", "Largest difference, dB")
    for name in "talk2", "talk4", "songs":
        sources = next(cases(corpus / name)).sources
        stems = (sources + 0.2 * np.roll(sources, 1, 0) + 0.1 * np.roll(sources, 900, 1))[::-1]
        results = {}
        own = fastest(lambda r=results, x=(sources, stems): r.update(evaluate(*x, None)))
        peer = fastest(
            lambda r=results, x=(sources, stems): r.update(
                peer=mir_eval.separation.bss_eval_sources(*x)
            ),
            1,
        )
        gap = abs(
            np.array([results[key] for key in ("sdr", "sir", "sar")]) - results["peer"][:3]
        ).max()
        row(name, peer / own, f"{gap:.0e}")


if __name__ == "__main__":
    corpus = parser(__doc__).parse_args().corpus
    warnings.simplefilter("ignore")
    per_iteration()
    evaluation(corpus)
    with tempfile.TemporaryDirectory() as temporary:
        whole_commands(corpus, Path(temporary))
