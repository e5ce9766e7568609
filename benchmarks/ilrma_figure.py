"""Redraw figure 1 of Ikeshita and Kawaguchi on the talk2/liverec recordings."""

from pathlib import Path

import numpy as np
from common import cases, gain, heading, parser, row
from matplotlib.figure import Figure

import bsscli

BETAS, BANDS = np.arange(1, 11) / 10, (1, 2, 8, 32, 128, "all")
STARTS = {"random start": {}, "warm start": {"warm_start": 100, "iterations": 100}}


def gains(recordings, **options):
    stems = (
        bsscli.separate(case.mix, case.rate, preset="paper", plain=True, ref_mic=1, **options).stems
        for case in recordings
    )
    return [
        gain(case.sources, found[:, 0], case.mix[0])
        for case, found in zip(recordings, stems, strict=True)
    ]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--output", type=Path, default=Path("ilrma-figure.png"))
    arguments = arguments.parse_args()
    recordings = list(cases(arguments.corpus / "talk2", "liverec-*"))
    figure = Figure((11, 4.6), layout="constrained")
    grid = figure.subplots(2, len(BANDS), sharex=True, sharey=True)
    heading("Start", "d", "β", *(f"{bands} bands" for bands in BANDS))
    for panels, (start, options) in zip(grid, STARTS.items(), strict=True):
        for domain in 1, 2:
            table = np.array(
                [
                    [
                        gains(recordings, beta=beta, domain=domain, bands=bands, **options)
                        for bands in BANDS
                    ]
                    for beta in BETAS
                ]
            )
            for index in 4, 9:
                row(start, domain, BETAS[index], *table[index].mean(axis=1))
            for axes, bands, values in zip(panels, BANDS, table.swapaxes(0, 1), strict=True):
                axes.errorbar(
                    BETAS + 0.015 * (2 * domain - 3),
                    values.mean(axis=1),
                    values.std(axis=1),
                    marker=".",
                    elinewidth=0.5,
                    label=f"d = {domain}",
                )
                axes.set_title(f"bands: {bands}; {start}", size=9)
    grid[0, 0].legend()
    figure.supxlabel("β")
    figure.supylabel("SDR improvement, dB")
    figure.savefig(arguments.output, dpi=90)


if __name__ == "__main__":
    main()
