"""NMF beside scikit-learn: time to reach the cost of its 200 iterations, from the same start.

Both work in float32 with all the cores, on a song's spectrogram of 2049 bins. Each start leads to
another local minimum, so a row is the median of several.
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
from bsscli.spectral.nmf import Factors, descend, hasten, pilot, random_factors

ITERATIONS = 200  # scikit-learn's default
PILOT_ITERATIONS, STARTS = 30, 5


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


def ours(law, data, start, goal, plain):
    factors = Factors(*(part.copy() for part in start))
    with threadpool_limits(1):
        begun, costs = time.perf_counter(), descend(law, data, factors)
        if not plain:
            pilot(law, data, factors, PILOT_ITERATIONS)
            costs = hasten(costs, factors)
        reached = any(cost <= goal for cost in islice(costs, 3 * ITERATIONS))
        return time.perf_counter() - begun if reached else np.inf


def compared(law, beta, data, rank, seed):
    """scikit-learn's seconds, and how many times as fast our two ways are."""
    start = random_factors(data.shape, rank, data.mean(), np.random.default_rng(seed))
    seconds, fitted = theirs(beta, data, start)
    goal = next(descend(law, data, fitted))
    return seconds, *(seconds / ours(law, data, start, goal, plain) for plain in (False, True))


def main():
    songs = [
        case.mix[0] / case.mix.std()
        for case in cases(parser(__doc__).parse_args().corpus / "songs")
    ]
    warnings.simplefilter("ignore")
    heading(
        "Cost",
        "Frames",
        "Rank",
        "scikit-learn, s",
        "Times as fast",
        "At worst",
        "With --plain's updates",
    )
    for name, beta in ("kl", 1), ("is", 0):
        law = laws.DIVERGENCES[name]
        for audio in songs[0], np.concatenate(songs):
            data = law.data(abs(Stft(4096, 1024).by_frame(audio)))
            for rank in 10, 30:
                runs = np.array([compared(law, beta, data, rank, seed) for seed in range(STARTS)])
                seconds, hasty, plain = np.median(runs, axis=0)
                ratios = (ratio or "never" for ratio in (hasty, runs[:, 1].min(), plain))
                row(name, len(data), rank, seconds, *ratios)


if __name__ == "__main__":
    main()
