"""Separation of mono recordings: blind, by each method, and from examples beside scikit-learn."""

import re
import tempfile
import warnings
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from common import cases, gain, heading, parser, read, row, scores, snr
from sklearn.decomposition import non_negative_factorization

import bsscli
from bsscli.dsp.spectra import shares
from bsscli.dsp.stft import Stft
from bsscli.settings.methods import METHODS, Needs

SETS = "notes", "duets", "songs"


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


def plain_scores(case, method, examples=()):
    options = {"method": method, "plain": True, "sources": len(case.sources), "example": examples}
    return scores(
        case.sources, bsscli.separate(case.mix[0], case.rate, **options).stems, case.mix[0]
    )


def scores_from_examples(case, method):
    """Spectra are learnt from the first half of each source, and the second half is separated."""
    with second_half(case) as (rest, examples):
        return plain_scores(rest, method, examples)


def blind(folders):
    heading("Blind", "Cases", "Mean", "Worst", "Grouping chosen")
    for folder in folders:
        kinds = defaultdict(list)
        for case in cases(folder):
            result = bsscli.separate(case.mix[0], case.rate, sources=len(case.sources))
            chosen = re.search(r"sketch by (\w+)", " ".join(result.notices))[1]
            kind = case.name.split("-")[0] if folder.name == "pairs" else ""
            kinds[kind].append((gain(case.sources, result.stems, case.mix[0]), chosen))
        for kind, results in kinds.items():
            gains, chosen = zip(*results, strict=True)
            counts = ", ".join(f"{name} {count}" for name, count in Counter(chosen).items())
            row(f"{folder.name} {kind}".strip(), len(gains), np.mean(gains), min(gains), counts)


def methods(corpus):
    heading(
        "With --plain", "notes, blind", "its SIR", "duets, from examples", "songs, from examples"
    )
    for method in (name for name, entry in METHODS.items() if entry.needs is Needs.ONE):
        notes, *others = (
            [scored(case, method) for case in cases(corpus / name)]
            for name, scored in zip(SETS, (plain_scores, *[scores_from_examples] * 2), strict=True)
        )
        columns = (notes, "sdr"), (notes, "sir"), *((tables, "sdr") for tables in others)
        row(
            method,
            *(np.mean([t[f"{name}_improvement"] for t in tables]) for tables, name in columns),
        )


def from_examples(corpus):
    heading("From examples", "bss", "scikit-learn, rank 10", "rank 30")
    for name in SETS[1:]:
        row(name, *np.mean([informed(case) for case in cases(corpus / name)], axis=0))


def known_noise(corpus):
    """The clean recording's SNR, in white noise of which another two seconds are the example."""
    heading("SNR in", *(levels := (0, 10, 25, 40)))
    for name in "speech", "piano", "guitar-2":
        (clean, *_), rate = read(corpus / "solo" / f"{name}.flac")
        clean -= clean.mean()  # an offset is shared among all the stems
        noise = np.random.default_rng(0).normal(0, clean.std(), len(clean) + 2 * rate)
        with tempfile.TemporaryDirectory() as folder:
            soundfile.write(path := Path(folder, "noise.wav"), noise[len(clean) :], rate, "FLOAT")
            mixes = (clean + noise[: len(clean)] * 10 ** (-level / 20) for level in levels)
            row(
                name,
                *(snr(clean, bsscli.separate(mix, rate, example=path).stems[1]) for mix in mixes),
            )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("more", type=Path, nargs="*", help="further sets to separate blindly")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    blind([*(given.corpus / name for name in SETS), *given.more])
    for table in from_examples, known_noise, methods:
        table(given.corpus)


if __name__ == "__main__":
    main()
