"""Fit the weights of the cues in `spectral/sketches/layers.py`, and score them on songs left out.

Each folder holds cases whose sources are bass, drums, chords and lead, in that order. Clips are
remixed from them at other pitches, levels and tones, so that no weight can rest on one song's key.
"""

import argparse
from pathlib import Path

import numpy as np
import soxr
from common import cases, gain, heading, read, row
from scipy.optimize import minimize
from scipy.special import softmax

import bsscli
from bsscli.dsp.stft import Stft
from bsscli.spectral.sketches import layers
from bsscli.spectral.sketches.cues import measure_cues

RATE, STFT = 16538, Stft(2 * layers.HIGHEST_BIN, layers.HIGHEST_BIN // 2)
HZ = np.arange(STFT.bins) * RATE / STFT.window + 1
CLIPS, LENGTH, BINS_PER_CLIP, RIDGE = 240, 7 * RATE, 1500, 2e-4
RANDOM = np.random.default_rng(0)


def pick(choices):
    return choices[RANDOM.integers(len(choices))]


def excerpt(audio, rate, semitones, place):
    needed = round(LENGTH * rate / RATE * 2 ** (semitones / 12)) + 10
    first = int(place * max(len(audio) - needed, 0))
    return soxr.resample(np.resize(audio[first:], needed), needed, LENGTH + 1)[:LENGTH]


def remix(index, songs, sampled, solos):
    """The spectra of four layers, and the names of the songs that they came from."""
    base = songs[index % 8] if index % 8 < len(songs) else pick(sampled)
    shift, place, used, parts = RANDOM.uniform(-4, 4), RANDOM.random(), {base.name}, []
    for layer in range(4):
        part = base.sources[layer], base.rate, shift, place
        if RANDOM.random() < (0.3 if layer in solos else 0.2):
            other = pick(songs if RANDOM.random() < 0.45 else sampled)
            own = other.sources[layer], other.rate
            used.add(other.name)
            own = pick(solos[layer]) if layer in solos and RANDOM.random() < 0.4 else own
            part = *own, RANDOM.uniform(-3, 4), RANDOM.random()
        parts.append(excerpt(*part))
    if index % 8 >= len(songs) and RANDOM.random() < 0.5:  # low, overdriven chords
        low = excerpt(
            base.sources[layers.CHORDS], base.rate, shift - 12 * RANDOM.integers(2), place
        )
        parts[layers.CHORDS] = np.tanh(3 * low / low.std())
    spectra = STFT.by_frame(np.array(parts, np.float32))
    for own in spectra:
        own *= 10 ** (
            np.interp(np.log(HZ), np.log(50 * 3.0 ** np.arange(5)), RANDOM.normal(0, 3, 5)) / 20
        )
        own *= 10 ** (RANDOM.normal(0, 2) / 20) / (own.std() + 1e-9)
    return spectra, used


def sample(spectra):
    """Cues, ideal masks and the weight of each layer's error, in bins drawn by their energy."""
    mix = spectra.sum(axis=0)
    # Without the tilt, the cymbals' band would hardly ever be drawn.
    energy = (abs(mix) ** 2 * np.maximum(HZ / 2000, 1) ** 2).ravel()
    drawn = np.unravel_index(
        RANDOM.choice(mix.size, BINS_PER_CLIP, p=energy / energy.sum()), mix.shape
    )
    cues = {
        name: np.broadcast_to(cue, mix.shape)[drawn]
        for name, cue in measure_cues(mix[None], HZ[1] - 1)
    }
    weights = np.minimum(mix.var() / (spectra.var(axis=(1, 2)) + 1e-9), 30)
    ideal = (spectra[:, *drawn] / mix[drawn]).real
    return (
        list(cues),
        np.array(list(cues.values())),
        ideal,
        np.outer(weights, np.ones(BINS_PER_CLIP)),
    )


def fit(samples):
    """The least squared error of the stems, each against its own energy."""
    names, *arrays = zip(*samples, strict=True)
    cues, ideal, weights = (np.hstack(each).astype(np.float32) for each in arrays)
    weights /= weights.size

    def cost(flat):
        masks = softmax(flat.reshape(4, -1).astype(np.float32) @ cues, axis=0)
        slope = 2 * weights * (masks - ideal)
        slope = masks * (slope - (slope * masks).sum(axis=0))
        error = (weights * masks * (masks - 2 * ideal)).sum(dtype=float)
        return error + RIDGE * flat @ flat, (slope @ cues.T).ravel() + 2 * RIDGE * flat

    found = minimize(cost, np.zeros(4 * len(cues)), jac=True, method="L-BFGS-B").x.reshape(4, -1)
    return {name: tuple(own.round(2).tolist()) for name, own in zip(names[0], found.T, strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, text in {
        "songs": "folders of recorded songs",
        "sampled": "folders of groups from sampled.py",
        "chords": "recordings of instruments that play chords",
        "leads": "recordings of voices and melodies",
    }.items():
        parser.add_argument(f"--{name}", type=Path, nargs="+", required=True, help=text)
    given = parser.parse_args()
    songs, sampled = (
        [case for folder in folders for case in cases(folder)]
        for folders in (given.songs, given.sampled)
    )
    solos = {
        layer: [(audio[0], rate) for audio, rate in map(read, paths)]
        for layer, paths in ((layers.CHORDS, given.chords), (layers.LEAD, given.leads))
    }
    remixes = (remix(index, songs, sampled, solos) for index in range(CLIPS))
    clips = [(sample(spectra), used) for spectra, used in remixes]
    print("WEIGHTS =", fit([drawn for drawn, _ in clips]))
    heading("Left out of the fit", "SDR improvement")
    for song in songs:
        layers.WEIGHTS = fit([drawn for drawn, used in clips if song.name not in used])
        stems = bsscli.separate(song.mix[0], song.rate, sources=4, grouping="layers").stems
        row(song.name, gain(song.sources, stems, song.mix[0]))


if __name__ == "__main__":
    main()
