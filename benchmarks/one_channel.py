"""Separation of mono recordings: blind, by each method, and from examples beside scikit-learn."""

import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from common import cases, gain, heading, parser, read, row, scores
from sklearn.decomposition import non_negative_factorization

import bsscli
from bsscli.dsp.spectra import shares
from bsscli.dsp.stft import Stft
from bsscli.settings.methods import METHODS, Needs

SETS = "notes", "duets", "songs"


def mean_scores(folder, **options):
    tables = []
    for case in cases(folder):
        stems = bsscli.separate(case.mix[0], case.rate, sources=len(case.sources), **options).stems
        tables.append(scores(case.sources, stems, case.mix[0]))
    return {name: np.mean([table[name] for table in tables]) for name in tables[0]}


def scikit_learn(examples, mix, rank):
    stft, options = Stft(4096, 1024), {"beta_loss": 1, "solver": "mu", "random_state": 0}
    fits = (
        non_negative_factorization(
            abs(stft.by_frame(one)), n_components=rank, init="random", **options
        )
        for one in examples
    )
    spectra, mixture = np.array([fit[1] for fit in fits]), stft.by_frame(mix)
    known = spectra.reshape(-1, stft.bins)
    activations = non_negative_factorization(
        abs(mixture), H=known, n_components=len(known), update_H=False, **options
    )[0]
    models = np.array(np.hsplit(activations, len(examples))) @ spectra
    return stft.from_frames(shares(models**2) * mixture, len(mix))


@contextmanager
def second_half(case):
    """That half as a case, and files of each source's first half."""
    half = case.mix.shape[1] // 2
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.wav") for index in range(len(case.sources))]
        for path, source in zip(paths, case.sources, strict=True):
            soundfile.write(path, source[:half], case.rate, "FLOAT")
        yield case._replace(mix=case.mix[:, half:], sources=case.sources[:, half:]), paths


def informed(case):
    """Ours, scored in the examples' order, then scikit-learn at ranks 10 and 30."""
    with second_half(case) as (rest, paths):
        sources, mix, examples = rest.sources, rest.mix[0], [read(path)[0][0] for path in paths]
        ours = bsscli.separate(mix, case.rate, example=paths).stems
    in_order = np.mean(
        [gain(source[None], stem[None], mix) for source, stem in zip(sources, ours, strict=True)]
    )
    return in_order, *(gain(sources, scikit_learn(examples, mix, rank), mix) for rank in (10, 30))


def main():
    corpus = parser(__doc__).parse_args().corpus
    warnings.simplefilter("ignore")
    heading("Blind", *SETS, "notes, SIR")
    for method in "auto", *(name for name, entry in METHODS.items() if entry.needs is Needs.ONE):
        tables = [mean_scores(corpus / name, method=method) for name in SETS]
        row(method, *(table["sdr_improvement"] for table in tables), tables[0]["sir_improvement"])
    heading("From examples", "bss", "scikit-learn, rank 10", "rank 30")
    for name in SETS[1:]:
        row(name, *np.mean([informed(case) for case in cases(corpus / name)], axis=0))


if __name__ == "__main__":
    main()
