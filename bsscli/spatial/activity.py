"""When each known place sounds.

A mixture of the places and the noise is given weights that change in time but are shared by all
bins (Ito, Araki and Nakatani, 2013). Those weights are the activity, and leave no bins to align.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Flags, Floats, Matrices
from bsscli.dsp.smoothing import interpolated, running_mean, widened
from bsscli.spatial.angular_mixture import AngularMixture
from bsscli.spatial.covariances import inverse, loaded, transformed
from bsscli.spatial.full_rank import FullRank
from bsscli.spatial.noise_floor import excess, noise_covariance
from bsscli.spatial.onsets import onset_weights
from bsscli.spatial.persons import Cast
from bsscli.spatial.places import above_noise, heard_microphones, listening_frames, telling_bins
from bsscli.spatial.whitening import Whitened, analyse

ITERATIONS = 4
SMOOTHING_SECONDS = 0.1
SURE, LIKELY = 0.25, 0.1  # shares of a frame's sounding bins
FEWEST_BINS = 0.1  # a frame with fewer that sound counts as if the noise had the rest of these
LEAD_SECONDS, ECHO_SECONDS = 0.2, 0.4
LEAST_PRIOR, FADE_FRAMES = np.float32(0.03), 2
CROWDED_SECONDS = 3
BANG = 0.5  # share of the bins; a voice begins only at its partials


def frame_shares(rows: Floats, shapes: Matrices, sounding: Floats) -> Floats:
    """(class, frame), of the bins that stand above the noise by `sounding` (bin, frame)."""
    bins, classes = shapes.shape[:2]
    flat = np.ones((classes, bins, 1), np.float32)
    likelihoods = AngularMixture(rows, flat, shapes).posteriors_and_variances()[0]
    shares, amount = np.ones((classes, rows.shape[3]), np.float32), sounding.sum(axis=0)
    for _ in range(ITERATIONS):
        evidence = np.einsum("kft,kt->ft", likelihoods, shares) + np.float32(1e-20)
        shares *= np.einsum("kft,ft->kt", likelihoods, sounding / evidence)
        shares += np.float32(1e-4)
    shares /= np.maximum(amount, FEWEST_BINS * bins)
    return shares


def active(shares: Floats, frame_rate: float) -> Flags:
    """(place, frame). Errs towards yes, so that no word loses its start or its echo."""
    smooth = running_mean(shares, round(SMOOTHING_SECONDS * frame_rate))
    second = round(frame_rate)
    likely = (smooth > LIKELY) & widened(smooth > SURE, second, second)
    return widened(likely, round(LEAD_SECONDS * frame_rate), round(ECHO_SECONDS * frame_rate))


class TurnGuide(NamedTuple):
    """What is known of one segment before any method runs. Only those who sound in it count."""

    persons: list[int]  # of the cast
    groups: list[list[int]]  # the places of each, numbered from 0 in that order
    active: Flags  # (place, frame). After the persons' places there may be one for stray bangs.
    frame_rate: float
    data: Whitened
    mixture: AngularMixture  # of the places and then the noise, with their activity as priors

    def stems(self) -> Floats:
        """Of each place, at the first channel."""
        model = FullRank.of_clusters(self.data, self.mixture)
        return model.stems(np.zeros(len(self.active), np.intp))

    def by_person(self, values: Floats) -> Floats:
        return np.array([values[group].sum(axis=0) for group in self.groups])

    def by_place(self, stems: Floats) -> Floats:
        """Share each person's stem among the places that are active."""
        gates = self.in_samples(self.active, stems.shape[1])
        for stem, group in zip(stems, self.groups, strict=True):
            gates[group] *= stem / np.maximum(gates[group].sum(axis=0), 1)
        gates[sum(map(len, self.groups)) :] = 0
        return gates

    def speaking(self) -> Flags:
        """(person, frame)"""
        return np.array([self.active[group].any(axis=0) for group in self.groups])

    def crowded(self) -> Flags:
        """Frames in long stretches in which everyone, and more than one, is speaking."""
        reach = round(CROWDED_SECONDS * self.frame_rate / 2)
        everyone = self.speaking().sum(axis=0) >= max(len(self.persons), 2)
        return widened(~widened(~everyone, reach, reach), reach, reach)

    def in_samples(self, flags: Flags, length: int) -> Floats:
        """Gains that fade between 0 and 1."""
        gains = running_mean(flags.astype(np.float32), FADE_FRAMES)
        step = self.data.stft.hop * length / self.data.length
        return np.array([interpolated(row, step, 0, length) for row in gains])


def bangs(shares: Floats, power: Floats, frame_rate: float) -> Flags:
    """Frames of sounds that begin in most bins at once, and that the last class explains best."""
    starts = (onset_weights(power).mean(axis=0) > BANG) & (shares.argmax(axis=0) == len(shares) - 1)
    return widened(starts, 1, round(ECHO_SECONDS * frame_rate))


def find_guide(audio: Floats, rate: int, cast: Cast) -> TurnGuide | None:
    """None if nobody sounds."""
    stft, microphones = listening_frames(rate), heard_microphones(len(audio))
    data, frame_rate = analyse(audio[microphones], stft), rate / stft.hop
    noise = noise_covariance(data.rows, rate / stft.window, frame_rate)
    sounds = np.stack([cast.places[place].sound for own in cast.persons for place in own], axis=1)
    anywhere = np.broadcast_to(np.eye(len(microphones)), noise.shape)
    shapes = loaded(transformed(sounds, inverse(data.colouring)), 1e-3)
    shapes = np.concatenate([shapes, anywhere[:, None], noise[:, None]], axis=1)
    telling = telling_bins(rate, len(microphones))
    few = np.ascontiguousarray(data.rows[telling])
    ratios = excess(few, noise[telling])
    shares = frame_shares(few, shapes[telling], above_noise(ratios))[:-1]
    stray = bangs(shares, ratios, frame_rate)
    shares[-1] *= stray
    flags = np.vstack([active(shares[:-1], frame_rate), stray])
    present = flags.sum(axis=1) > 0
    owners = np.repeat(range(len(cast.persons)), list(map(len, cast.persons)))[present[:-1]]
    if not owners.size:
        return None
    flags, shares = flags[present], shares[present]
    priors = flags * (running_mean(shares, 1) + LEAST_PRIOR) + np.float32(1e-8)
    priors = np.vstack([priors, np.maximum(1 - shares.sum(axis=0), LEAST_PRIOR)])
    mixture = AngularMixture(data.rows, priors[:, None].copy(), shapes[:, np.append(present, True)])
    persons = np.unique(owners).tolist()
    groups = [np.flatnonzero(owners == person).tolist() for person in persons]
    return TurnGuide(persons, groups, flags, frame_rate, data, mixture)
