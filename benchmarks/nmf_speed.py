"""Milliseconds per NMF iteration beside scikit-learn, both in float32 on 2049 bins."""

import warnings

import numpy as np
from common import fastest, heading, row
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

from bsscli.spectral import laws
from bsscli.spectral.nmf import descend, random_factors, run

ITERATIONS = 30


def ours(law, magnitudes, rank):
    data = law.data(magnitudes)
    start = data.shape, rank, 1, np.random.default_rng(0)
    with threadpool_limits(1):
        return fastest(lambda: run(descend(law, data, random_factors(*start)), ITERATIONS), 5)


def theirs(beta, magnitudes, rank):
    options = {
        "solver": "mu",
        "init": "random",
        "tol": 0,
        "max_iter": ITERATIONS,
        "beta_loss": beta,
    }
    return fastest(lambda: non_negative_factorization(magnitudes, n_components=rank, **options))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    heading(
        "Frames",
        "Rank",
        "KL, ms",
        "Times scikit-learn",
        "IS, ms",
        "Times scikit-learn",
        "Lévy / KL",
        "Cauchy / KL",
    )
    for frames, rank in (430, 10), (430, 30), (2600, 10), (2600, 30):
        data = np.random.default_rng(0).rayleigh(size=(frames, 2049)).astype(np.float32)
        kl, itakura, levy, cauchy = (
            ours(law, data, rank) for law in (laws.KL, laws.IS, laws.LEVY["mm"], laws.CAUCHY)
        )
        peers = theirs(1, data, rank) / kl, theirs(0, data, rank) / itakura
        scale = 1000 / ITERATIONS
        row(
            frames,
            rank,
            kl * scale,
            peers[0],
            itakura * scale,
            peers[1],
            f"{levy / kl:.2f}",
            f"{cauchy / kl:.2f}",
        )
