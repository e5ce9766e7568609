"""`refine` on spectrograms made in other programs' ways, of which it is told nothing."""

import librosa
import numpy as np
from common import cases, heading, parser, row, snr

from bsscli import BssError
from bsscli.api.phase_recovery import refine

WAYS = {  # the rate, the exponent, and what librosa.stft is told
    "librosa.stft": (None, 1, {}),
    "librosa.load first": (22050, 1, {}),
    "torch.stft, no window": (None, 1, {"window": "boxcar", "pad_mode": "reflect"}),
    "torch.stft, Hann": (None, 1, {"pad_mode": "reflect"}),
    "center=False": (None, 1, {"center": False}),
    "win_length=1200": (None, 1, {"win_length": 1200}),
    "Powers, Hamming, hop 441": (None, 2, {"window": "hamming", "hop_length": 441}),
    "16 kHz, 25 ms in 512, hop 160": (
        16000,
        1,
        {"n_fft": 512, "win_length": 400, "hop_length": 160},
    ),
}


def arrays_of(case, rate, power, options, noise):
    sources = librosa.resample(case.sources, orig_sr=case.rate, target_sr=rate or case.rate)
    true = abs(librosa.stft(sources, **options))
    return (true * 10 ** (np.random.default_rng(0).normal(0, noise / 20, true.shape))) ** power


def score(case, way, noise):
    try:
        result = refine(case.mix[0], arrays_of(case, *way, noise), case.rate, jobs=1)
    except BssError as error:
        print(case.name, error)
        return np.nan
    if arguments.verbose:
        print(case.name, *result.notices)
    return np.mean([snr(*pair) for pair in zip(case.sources, result.stems, strict=True)])


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", default="duets,songs")
    arguments.add_argument("--cases", default="*")
    arguments.add_argument("--verbose", action="store_true", help="show what was recognised")
    arguments = arguments.parse_args()
    sets = {
        name: list(cases(arguments.corpus / name, arguments.cases))
        for name in arguments.sets.split(",")
    }
    columns = [(name, noise) for name in sets for noise in (0, 3)]
    heading(
        "SNR, dB", *(f"{name}, noise of {noise} dB" if noise else name for name, noise in columns)
    )
    for label, way in WAYS.items():
        row(
            label,
            *(np.mean([score(case, way, noise) for case in sets[name]]) for name, noise in columns),
        )
