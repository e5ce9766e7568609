"""NMF beside scikit-learn: time to reach the cost of its 200 iterations, from the same start.

Both work in float32 with all the cores, on a song's spectrogram of 2049 bins.
"""

import time
import warnings
from itertools import islice

import numpy as np
from common import cases, heading, parser, row
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

from bsscli.dsp.stft import Stft
from bsscli.spectral import laws
from bsscli.spectral.nmf import Factors, descend, hasten, random_factors

ITERATIONS = 200  # scikit-learn's default


def theirs(beta, data, start):
    options = {
        "solver": "mu",
        "init": "custom",
        "tol": 0,
        "max_iter": ITERATIONS,
        "beta_loss": beta,
    }
    activations, spectra = (part.copy() for part in start)
    begun = time.perf_counter()
    found = non_negative_factorization(data, activations, spectra, len(spectra), **options)
    return time.perf_counter() - begun, Factors(*map(np.ascontiguousarray, found[:2]))


def ours(law, data, start, goal, hastened):
    factors = Factors(*(part.copy() for part in start))
    costs = (
        hasten(descend(law, data, factors), factors) if hastened else descend(law, data, factors)
    )
    begun = time.perf_counter()
    with threadpool_limits(1):
        reached = any(cost <= goal for cost in islice(costs, 3 * ITERATIONS))
    return time.perf_counter() - begun if reached else np.inf


def main():
    songs = [
        case.mix[0] / case.mix.std()
        for case in cases(parser(__doc__).parse_args().corpus / "songs")
    ]
    warnings.simplefilter("ignore")
    heading("Cost", "Frames", "Rank", "scikit-learn, s", "Times as fast", "With --plain's updates")
    for name, beta in ("kl", 1), ("is", 0):
        law = laws.DIVERGENCES[name]
        for audio in songs[0], np.concatenate(songs):
            data = law.data(abs(Stft(4096, 1024).by_frame(audio)))
            for rank in 10, 30:
                start = random_factors(data.shape, rank, data.mean(), np.random.default_rng(0))
                seconds, fitted = theirs(beta, data, start)
                goal = next(descend(law, data, fitted))
                times = (ours(law, data, start, goal, hastened) for hastened in (True, False))
                row(name, len(data), rank, seconds, *(seconds / each for each in times))


if __name__ == "__main__":
    main()
