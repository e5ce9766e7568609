"""Calibrate the blind quality estimate against true SDR, on good runs and on runs built to fail."""

import numpy as np
from common import cases, heading, parser, read, row
from scipy.optimize import linear_sum_assignment

import bsscli
from bsscli.dsp.evaluation import score
from bsscli.recipes import quality

SPATIAL_SETS = "*talk[234]", "*music2", "*over", "*under", "*panned"
CRIPPLED = {"preset": "paper", "beta": 0.5, "bands": "all", "iterations": 30}


def true_sdr(sources, stems):
    stems = stems + 1e-9 * np.random.default_rng(0).standard_normal(stems.shape, np.float32)
    sdr = score(sources, stems).sdr
    return sdr[linear_sum_assignment(sdr, maximize=True)].mean()


def trials(folder):
    """(kind, case, mix, sources, options)"""
    for case in cases(folder):
        count = len(case.sources)
        yield "default", case, case.mix, case.sources, {"sources": count}
        if count > 2:
            yield "more talkers than asked for", case, case.mix[:2], case.sources, {"sources": 2}
        if count == len(case.mix):
            yield "poor settings", case, case.mix, case.sources, CRIPPLED
        if count == len(case.mix) == 2:
            image = read(folder / case.name / "source1.flac")[0]
            yield "one source", case, image, None, {}
            later = np.roll(image, image.shape[1] // 2, axis=1)
            yield "coincident sources", case, image + later, np.array([image[0], later[0]]), {}


def measured(corpus):
    """(kind, features, true SDR, verdict) of each trial."""
    for folder in (folder for pattern in SPATIAL_SETS for folder in sorted(corpus.glob(pattern))):
        for kind, case, mix, sources, options in trials(folder):
            result = bsscli.separate(mix, case.rate, ref_mic=1, **options)
            stems = result.stems[:, 0]
            truth = np.nan if sources is None else true_sdr(sources, stems)
            warned = any("Try" in notice for notice in result.notices)
            yield kind, quality.signs(stems, case.rate)[0], truth, warned


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--fit", action="store_true", help="print the least-squares weights")
    arguments = arguments.parse_args()
    kinds, signs, truth, warned = map(np.array, zip(*measured(arguments.corpus), strict=True))
    known, estimate = ~np.isnan(truth), signs @ quality.WEIGHTS
    if arguments.fit:
        print("weights:", np.linalg.lstsq(signs[known], truth[known])[0].round(2).tolist())
    heading("Runs", "Count", "True SDR", "Estimate", "Mean error", "Warned")
    for kind in dict.fromkeys(kinds):
        these = kinds == kind
        means = (values[these].mean() for values in (truth, estimate, abs(estimate - truth)))
        row(kind, these.sum(), *means, warned[these].sum())
    print(f"\nCorrelation: {np.corrcoef(estimate[known], truth[known])[0, 1]:.2f}.")
    for label, these in ("under 3 dB", truth < 3), ("over 10 dB", truth > 10):
        print(f"Warned of {warned[these].sum()} of the {these.sum()} runs {label}.")


if __name__ == "__main__":
    main()
