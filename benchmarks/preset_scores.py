"""Each preset against the default, with the number of sources given, on one core.

A group is a name and a pattern of sets, such as: --group Music '*/sim-music2'
"""

import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import cases, heading, parser, row
from conversations import paired

import bsscli

PRESETS = None, "fast", "speech", "music", "best"


def measured(case):
    """The SDR improvement and the seconds of each preset."""
    options, results = {"sources": len(case.sources), "ref_mic": 1, "jobs": 1}, []
    bsscli.separate(case.mix[:, : 3 * case.rate], case.rate, **options)  # loads the kernels
    for preset in PRESETS:
        begun = time.process_time()
        stems = bsscli.separate(case.mix, case.rate, preset=preset, **options).stems
        seconds = time.process_time() - begun
        results.append((paired(case, stems[:, 0])[0].mean(), seconds))
    return results


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--group", nargs=2, action="append", required=True)
    arguments = arguments.parse_args()
    heading("Recordings", "Cases", "Default, dB", *(f"`{name}`" for name in PRESETS[1:]))
    for name, pattern in arguments.group:
        members = [case for path in sorted(arguments.corpus.glob(pattern)) for case in cases(path)]
        with ProcessPoolExecutor() as pool:
            gains, seconds = np.transpose(list(pool.map(measured, members)))
        changes, times = gains[1:] - gains[0], seconds.sum(axis=1)
        errors = changes.std(axis=1, ddof=1) / np.sqrt(len(members))
        cells = map("{:+.1f} ± {:.1f}".format, changes.mean(axis=1), errors, strict=True)
        row(name, len(members), gains[0].mean(), *cells)
        row("time against the default", "", "", *(times[1:] / times[0]))


if __name__ == "__main__":
    main()
