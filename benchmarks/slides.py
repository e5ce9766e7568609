"""Repeat the experiments of Magron's slides on the corpus, and print their figures beside ours."""

import warnings

import numpy as np
from common import cases, heading, parser, read, row, scores
from phase_recovery import ROUGHNESS, STFT, magnitudes_of, problem
from scipy.signal import resample_poly

import bsscli
from bsscli.dsp.evaluation import score
from bsscli.dsp.spectra import with_magnitudes
from bsscli.dsp.stft import Stft, stft_near
from bsscli.phase.chain import run_chain
from bsscli.phase.sinusoids import onsets, rotations, unwrap_frames, widened
from bsscli.restoration.models import LAWS, LowRankModel
from bsscli.spectral.nmf import Factors, random_factors, run

RANDOM = np.random.default_rng(0)


def random_phases(magnitudes):
    return (magnitudes * np.exp(2j * np.pi * RANDOM.random(magnitudes.shape))).astype(np.complex64)


def blind_phases(audio, rate, stft):
    """SI-SDR of Griffin-Lim and of unwrapping, given the magnitudes and the onset phases."""
    true = stft.by_frame(audio)
    magnitudes, known = abs(true), widened(onsets(abs(true[0]), rate / stft.hop))[None]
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


def from_true_onsets(case, task):
    return run_chain(task, STFT.by_frame(case.sources)[:, None])[:, 0]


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
    row("notes: PU-Iter, mixture's onset phases", *measured(notes, "pu-iter"), 20.4, 27.1)
    row(
        "notes: PU-Iter, repetition model",
        *measured(notes, "pu-iter", onset_phase="repeated"),
        21.0,
        27.9,
    )
    row(
        "notes: PU-Iter, true onset phases",
        *measured(notes, "pu-iter", solve=from_true_onsets),
        22.6,
        29.8,
    )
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
    heading("Blind, on notes", "SDR", "SIR", "Slides: SDR", "SIR")
    for method, slides in {
        "nmf": (14.7, 18.5),
        "cnmf": (13.3, 19.6),
        "cnmf-phi": (14.6, 22.1),
    }.items():
        options = {"method": method} | ({"phase": "wiener"} if method == "nmf" else {})
        tables = [
            scores(case.sources, bsscli.separate(case.mix[0], case.rate, **options).stems)
            for case in cases(notes)
        ]
        row(
            method,
            *(np.mean([table[name] for table in tables]) for name in ("sdr", "sir")),
            *slides,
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
    run(model.iterate(), 200)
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
    for experiments in unwrapping, separation, inpainting:
        experiments(corpus)
