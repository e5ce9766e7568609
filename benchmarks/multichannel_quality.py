"""Mean improvement over microphone 1 on the spatial sets, with only the number of sources given."""

from functools import partial

import numpy as np
from common import cases, heading, parser, row, scores
from scipy.signal import resample_poly
from ssspy.bss.fdica import AuxLaplaceFDICA
from ssspy.bss.ilrma import GaussILRMA
from ssspy.transform import pca

import bsscli
from bsscli.dsp.stft import stft_near
from bsscli.settings.methods import METHODS

SETS = "talk2", "talk3", "talk4", "music2", "over", "under", "panned"
VARIANTS = [
    {"method": "ilrma", "beta": 0.5},
    *({stage: False} for stage in ("post_filter", "refine", "align", "robust_start")),
]
ALONE = [
    *({"method": "ilrma", "bands": bands} for bands in (8, "all")),
    *({"method": "ilrma", "bands": bands, "beta": 0.5} for bands in (8, "all")),
    *({"method": name} for name in ("t-ilrma", "auxiva", "fdica", "cacgmm", "fastmnmf")),
]
PLAIN = {"plain": True, "iterations": 100}


def ours(case, **options):
    count, method = len(case.sources), options.get("method", "ilrma")
    linear_only = options.keys() - {"seed", "refine"}
    if linear_only and not METHODS[method].suits(len(case.mix), count):
        return None
    return bsscli.separate(case.mix, case.rate, sources=count, ref_mic=1, **options).stems[:, 0]


def at_48k(case):
    fast = case._replace(mix=resample_poly(case.mix, 48000, case.rate, axis=1), rate=48000)
    return resample_poly(ours(fast), case.rate, 48000, axis=1)[:, : case.mix.shape[1]]


def peer(name, case):
    """With our window. Spare microphones become principal components, as they do for us."""
    count, stft = len(case.sources), stft_near(0.256 * case.rate)
    values = stft.forward(case.mix).astype(np.complex128)
    if count > len(values):
        return None
    square = pca(values)[:count] if count < len(values) else values
    if name == "ILRMA":
        method, iterations = GaussILRMA(2, record_loss=False, rng=np.random.default_rng(0)), 100
    else:
        method, iterations = AuxLaplaceFDICA(record_loss=False), 50
    stems = np.nan_to_num(method(square, n_iter=iterations))
    if count < len(values):  # back to microphone 1, by least squares
        rows = stems.swapaxes(0, 1)
        gains = np.linalg.pinv(rows.swapaxes(1, 2)) @ values[0, :, :, None]
        stems = (gains * rows).swapaxes(0, 1)
    return stft.inverse(stems.astype(np.complex64), case.mix.shape[1])


def report(label, sets, separate, measures=("sdr",)):
    tables = []
    for members in sets.values():
        pairs = [(case, separate(case)) for case in members]
        tables.append(
            [scores(case.sources, stems, case.mix[0]) for case, stems in pairs if stems is not None]
        )
    for measure in measures:
        means = ([one[f"{measure}_improvement"] for one in table] for table in tables)
        suffix = "" if measure == "sdr" else ", " + measure.upper().replace("_", "-")
        row(label + suffix, *(np.mean(values) if values else "" for values in means))
    return tables


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "parts", nargs="+", help="any of: default, seeds, variants, plain, peers"
    )
    arguments = arguments.parse_args()
    folders = [folder for name in SETS for folder in arguments.corpus.glob(f"*{name}")]
    sets = {folder.name: list(cases(folder)) for folder in folders}
    heading("SDR improvement, dB", *sets)
    if "default" in arguments.parts:
        report("default", sets, ours, ("sdr", "si_sdr", "sir"))
    if "seeds" in arguments.parts:
        report("resampled to 48 kHz", sets, at_48k)
        runs = [
            report(f"seed {seed}", sets, lambda case, s=seed: ours(case, seed=s))
            for seed in range(1, 5)
        ]
        worst = (
            min(one["sdr_improvement"] for table in tables for one in table)
            for tables in zip(*runs, strict=True)
        )
        row("worst case at those seeds", *worst)
    for part, rows, shared in ("variants", VARIANTS, {}), ("plain", ALONE, PLAIN):
        for options in rows if part in arguments.parts else ():
            label = ", ".join(
                f"{name.replace('_', '-')}: {value}" for name, value in options.items()
            )
            report(label.lower(), sets, partial(ours, **options, **shared))
    for name in ("ILRMA", "FDICA") if "peers" in arguments.parts else ():
        report(f"ssspy {name}", sets, partial(peer, name))


if __name__ == "__main__":
    main()
