"""Mean improvement over microphone 1 on the spatial sets, with only the number of sources given."""

import numpy as np
import pyroomacoustics as pra
from common import cases, heading, parser, row, scores
from scipy.signal import resample_poly
from ssspy.bss.fdica import AuxLaplaceFDICA

import bsscli
from bsscli.dsp.stft import stft_near
from bsscli.settings.methods import METHODS

SETS = "talk2", "talk3", "talk4", "music2", "over", "under", "panned"
VARIANTS = [
    *({"preset": name} for name in ("fast", "speech", "music", "best")),
    {"method": "ilrma", "beta": 0.5},
    {"post_filter": False},
    {"refine": False},
    {"align": False},
    {"robust_start": False},
    *({"method": name} for name in ("t-ilrma", "auxiva", "fdica", "cacgmm", "fastmnmf")),
]


def ours(case, **options):
    count, method = len(case.sources), options.get("method", "ilrma")
    linear_only = options.keys() - {"preset", "seed", "refine"}
    if linear_only and not METHODS[method].suits(len(case.mix), count):
        return None
    return bsscli.separate(case.mix, case.rate, sources=count, ref_mic=1, **options).stems[:, 0]


def at_48k(case):
    fast = case._replace(mix=resample_poly(case.mix, 48000, case.rate, axis=1), rate=48000)
    return resample_poly(ours(fast), case.rate, 48000, axis=1)[:, : case.mix.shape[1]]


def peer(name, case):
    """With our window, and the outer microphones if there are spare ones."""
    count, stft = len(case.sources), stft_near(0.256 * case.rate)
    values = stft.forward(case.mix).astype(np.complex128)
    square = values[np.linspace(0, len(values) - 1, count).astype(int)]
    pra.random.seed(0)
    np.random.seed(0)
    if count > len(values):
        return None
    if name == "ILRMA":
        stems = pra.bss.ilrma(square.T, n_iter=100).T
    else:
        stems = AuxLaplaceFDICA(record_loss=False)(square, n_iter=50)
    return stft.inverse(np.nan_to_num(stems).astype(np.complex64), case.mix.shape[1])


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
    arguments.add_argument("parts", nargs="*", help="any of: variants, seeds, peers")
    arguments = arguments.parse_args()
    folders = [folder for name in SETS for folder in arguments.corpus.glob(f"*{name}")]
    sets = {folder.name: list(cases(folder)) for folder in folders}
    heading("SDR improvement, dB", *sets)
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
    for options in VARIANTS if "variants" in arguments.parts else ():
        label = ", ".join(
            f"{name.replace('_', '-')}: {value}".lower() for name, value in options.items()
        )
        report(label, sets, lambda case, options=options: ours(case, **options))
    for name in ("ILRMA", "FDICA") if "peers" in arguments.parts else ():
        report(
            ("ssspy " if name == "FDICA" else "pyroomacoustics ") + name,
            sets,
            lambda case, n=name: peer(n, case),
        )


if __name__ == "__main__":
    main()
