"""The blind quality estimate against true SDR, on good runs and on runs built to fail."""

import numpy as np
from common import cases, heading, parser, row
from conversations import paired
from scipy.signal import lfilter

import bsscli
from bsscli.spatial.overlaps import Overlaps, stem_power

CRIPPLED = {"preset": "paper", "beta": 0.5, "bands": "all", "iterations": 30}
SHORT_SECONDS = 20  # only clips are spoilt on purpose


def trials(case):
    """(kind, mix, options)"""
    count = len(case.sources)
    yield "default", case.mix, {}
    if case.mix.shape[1] > SHORT_SECONDS * case.rate:
        return
    if count == len(case.mix):
        yield "poor settings", case.mix, CRIPPLED | {"sources": count}
    if count > 2:
        yield "more talkers than asked for", case.mix[:2], {"sources": 2}
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal(case.mix.shape))
    yield "noise at 12 dB", case.mix + 0.25 * case.mix.std() * noise / noise.std(), {}


def measured(folders):
    """(kind, whether the Wiener filter ran, terms, estimate, true SDR, whether it warned)"""
    for case in (case for folder in folders for case in cases(folder)):
        for kind, mix, options in trials(case):
            result = bsscli.separate(mix, case.rate, ref_mic=1, **options)
            if result.quality is None:
                continue
            stems, said = result.stems[:, 0], " ".join(result.notices)
            power = stem_power(np.vstack([stems, mix[0] - stems.sum(axis=0)], dtype="f"), case.rate)
            terms = Overlaps.of_power(power, len(stems), 1).terms
            truth = paired(case, stems)[1].mean()
            yield kind, "Wiener" in said, terms, result.quality, truth, "poorly" in said


def main():
    arguments = parser(__doc__)
    arguments.add_argument("sets", nargs="+", help="patterns")
    arguments.add_argument("--fit", action="store_true", help="print the least-squares weights")
    arguments = arguments.parse_args()
    folders = [path for name in arguments.sets for path in sorted(arguments.corpus.glob(name))]
    kinds, wiener, terms, estimate, truth, warned = map(
        np.array, zip(*measured(folders), strict=True)
    )
    for these in (~wiener, wiener) if arguments.fit else ():
        print("weights:", np.linalg.lstsq(terms[these], truth[these])[0].round(2).tolist())
    heading("Runs", "Count", "True SDR", "Estimate", "Mean error", "Warned")
    for kind in dict.fromkeys(kinds):
        these = kinds == kind
        means = (values[these].mean() for values in (truth, estimate, abs(estimate - truth)))
        row(kind, these.sum(), *means, warned[these].sum())
    for label, these in ("under 3 dB", truth < 3), ("over 10 dB", truth > 10):
        print(f"Warned of {warned[these].sum()} of the {these.sum()} runs {label}.")


if __name__ == "__main__":
    main()
