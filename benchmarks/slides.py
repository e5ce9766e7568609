"""Repeat the experiments of Magron's slides on the corpus, and print their figures beside ours."""

import warnings
from itertools import islice

import numpy as np
from common import cases, heading, parser, read, row, scores
from one_channel import plain_scores, scores_from_examples
from phase_recovery import ROUGHNESS, STFT, magnitudes_of, problem
from scipy.signal import resample_poly

from bsscli.base.journal import run_unlogged
from bsscli.dsp.evaluation import score
from bsscli.dsp.spectra import with_magnitudes
from bsscli.dsp.stft import Stft, stft_near
from bsscli.phase.chain import run_chain
from bsscli.phase.repetition import onset_phasors
from bsscli.phase.sinusoids import attacks, onsets, rotations, unwrap_frames
from bsscli.restoration.models import LAWS, LowRankModel
from bsscli.spectral.laws import LEVY
from bsscli.spectral.nmf import Factors, descend, random_factors

RANDOM = np.random.default_rng(0)


def random_phases(magnitudes):
    return (magnitudes * np.exp(2j * np.pi * RANDOM.random(magnitudes.shape))).astype(np.complex64)


def blind_phases(audio, rate, stft):
    """SI-SDR of Griffin-Lim and of unwrapping, given the magnitudes and the onset phases."""
    true = stft.by_frame(audio)
    magnitudes, known = abs(true), attacks(onsets(abs(true[0]), rate / stft.hop))[None]
    unwrapped, iterated = true.copy(), random_phases(magnitudes)
    unwrap_frames(unwrapped, magnitudes, rotations(magnitudes, stft), known, true[0], 0)
    for _ in range(100):
        iterated[known] = true[known]
        iterated = with_magnitudes(
            magnitudes, stft.by_frame(stft.from_frames(iterated, audio.shape[1]))
        )
    return [
        score(audio, stft.from_frames(values, audio.shape[1])).si_sdr.item()
        for values in (iterated, unwrapped)
    ]


def unwrapping(corpus):
    heading(
        "SI-SDR, true onset phases",
        "Griffin-Lim",
        "Unwrapping",
        "Slides: Griffin-Lim",
        "Unwrapping",
    )
    for name, slides in {
        "piano": (0.4, 5.8),
        "guitar-1": (-0.5, 2.2),
        "speech": (1.1, -1.8),
    }.items():
        audio, rate = read(corpus / "solo" / f"{name}.flac")
        row(name, *blind_phases(audio[:1] / audio.std(), rate, stft_near(0.093 * rate)), *slides)
    audio, rate = read(corpus / "solo" / "piano.flac")
    heading("Window", *(windows := [512 << doublings for doublings in range(6)]))
    row(
        "Unwrapping, piano",
        *(blind_phases(audio[:1] / audio.std(), rate, stft_near(size))[1] for size in windows),
    )


def from_random(case, task):
    """PU-Iter as if every frame were an onset, of random phase."""
    magnitudes = task.magnitudes[:, 0].copy()
    values, everywhere = random_phases(magnitudes), np.ones(magnitudes.shape[:2], bool)
    unwrap_frames(values, magnitudes, values, everywhere, task.mixture[0], 50)
    return values


def from_onsets(phases):
    """PU-Iter as the slides have it: all bins of a source start afresh in its onset frames."""

    def solve(case, task):
        magnitudes, mixture = task.magnitudes[:, 0].copy(), task.mixture[0]
        found = np.array([onsets(each, case.rate / STFT.hop) for each in magnitudes])
        values, frames = np.array([mixture] * len(found)), found.any(axis=0)
        if phases == "true":
            values = STFT.by_frame(case.sources)
        if phases == "repeated":
            values[:, frames] = onset_phasors(mixture[frames], magnitudes[:, frames])
        unwrap_frames(values, magnitudes, rotations(magnitudes, STFT), found, mixture, 50)
        return values

    return solve


def measured(
    folder, chain, rough="true", solve=lambda case, task: run_chain(task)[:, 0], **options
):
    tables = []
    for case in cases(folder):
        task = problem(case, magnitudes_of(case, ROUGHNESS[rough]), chain, **options)
        values = solve(case, task)
        tables.append(scores(case.sources, task.resynthesise(values)))
    return (np.mean([table[name] for table in tables]) for name in ("sdr", "sir"))


def separation(corpus):
    songs, notes = corpus / "songs", corpus / "notes"

    heading("Magnitudes given", "SDR", "SIR", "Slides: SDR", "SIR")
    row(
        "notes: PU-Iter from random phases",
        *measured(notes, "pu-iter", solve=from_random),
        "3.5 lower",
        "7.5 lower",
    )
    for phases, slides in {
        "mixture": (20.4, 27.1),
        "repeated": (21.0, 27.9),
        "true": (22.6, 29.8),
    }.items():
        figures = measured(notes, "pu-iter", solve=from_onsets(phases))
        row(f"notes: PU-Iter, {phases} onset phases", *figures, *slides)
    row("songs: Wiener", *measured(songs, "wiener"), 9.1, 16.4)
    row(
        "songs: anisotropic Wiener",
        *measured(songs, "anisotropic-wiener", kappa=1.6),
        "9.0*",
        "16.7*",
    )
    row("songs: consistent Wiener", *measured(songs, "consistent-wiener"), 11.1, 19.7)
    row("songs: PU-Iter", *measured(songs, "pu-iter"), "11.0; 10.0*", "22.3; 20.5*")
    row(
        "songs, NMF magnitudes: anisotropic Wiener",
        *measured(songs, "anisotropic-wiener", "rank-10 NMF"),
        "7.4*",
        "13.9*",
    )
    row(
        "songs, NMF magnitudes: PU-Iter",
        *measured(songs, "pu-iter", "rank-10 NMF"),
        "5.3*",
        "15.0*",
    )
    print("\n* From another table of the slides, comparable only with each other.")


def complex_nmf(corpus):
    heading("With --plain", "SDR", "SIR", "Slides: SDR", "SIR")
    for name, scored, slides in (
        ("notes", plain_scores, ((14.7, 18.5), (13.3, 19.6), (14.6, 22.1))),
        ("songs", scores_from_examples, ((1.9, 10.2), (1.4, 10.9), (1.7, 12.2))),
    ):
        for method, figures in zip(("nmf", "cnmf", "cnmf-phi"), slides, strict=True):
            tables = [scored(case, method) for case in cases(corpus / name)]
            means = (np.mean([table[measure] for table in tables]) for measure in ("sdr", "sir"))
            row(f"{name}: {method}", *means, *figures)


def levy_costs(law, seed, safe_steps):
    """On 50 by 50 draws from the Lévy model of rank 5."""
    random = np.random.default_rng(seed)
    scales = (random.random((50, 5)) ** 2 @ random.random((5, 50)) ** 2) ** 2
    data = (scales / random.normal(size=scales.shape) ** 2).astype(np.float32)
    factors = random_factors(data.shape, 5, float(np.median(data)) ** 0.5, random)
    run_unlogged(descend(LEVY["mm"], data, factors), safe_steps)
    return np.array(list(islice(descend(law, data, factors), 401))) / data.size


def levy_rules(corpus):
    heading(
        "Lévy data: median cost per value", "After 10", "50", "400", "Runs in which it ever rose"
    )
    for name, safe_steps in ("mm", 0), ("me", 0), ("naive", 0), ("naive", 1):
        costs = np.array([levy_costs(LEVY[name], seed, safe_steps) for seed in range(20)])
        rose = (np.diff(costs) > 1e-5).any(axis=1).sum()
        medians = np.median(costs, axis=0)[np.array([10, 50, 400]) - safe_steps]
        row(
            name + ", after one mm step" * safe_steps,
            *(f"{cost:.3f}" for cost in medians),
            f"{rose} of 20",
        )


def inpainted(name, clean, seed):
    """The log of the KL divergence from the clean magnitudes, after a tenth were raised."""
    random = np.random.default_rng(seed)
    draw = random.random(clean.shape, np.float32)
    damaged = np.where(draw >= 0.9, np.maximum(clean, draw * clean.max()), clean)
    weights = (draw < 0.9).astype(np.float32) if name == "weighted-nmf" else None
    law = LAWS.get(name)
    start = law and Factors(
        *random_factors(clean.shape, 30, float(np.median(damaged) ** law.model_power), random)
    )
    model = LowRankModel(name, damaged, start, weights)
    run_unlogged(model.iterate(), 200)
    estimate = model.estimate().astype(float) + 1e-12
    return np.log10((estimate * np.log(estimate / (clean + 1e-12)) - estimate + clean).sum())


def inpainting(corpus):
    guitars = [read(path) for path in sorted(corpus.glob("solo/guitar*"))]
    spectrograms = [
        abs(Stft(1000, 250).by_frame(resample_poly(audio[0], 8000, rate)))
        for audio, rate in guitars
    ]
    heading("Inpainting: log KL, lower is better", "Ours", "Slides")
    slides = {
        "is-nmf": 9.0,
        "kl-nmf": 6.2,
        "weighted-nmf": "3.8 (IS; ours is KL)",
        "rpca": 3.6,
        "cauchy-nmf": 3.4,
        "levy-nmf": 3.2,
    }
    for name, figure in slides.items():
        row(
            name,
            np.mean([inpainted(name, clean, seed) for seed, clean in enumerate(spectrograms)]),
            figure,
        )


if __name__ == "__main__":
    corpus = parser(__doc__).parse_args().corpus
    warnings.simplefilter("ignore")
    for experiments in unwrapping, separation, complex_nmf, levy_rules, inpainting:
        experiments(corpus)
