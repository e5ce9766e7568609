"""The places from which sound comes in a recording, learnt where each is heard alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Flags, Floats, Matrices
from bsscli.base.sizes import fast_size
from bsscli.dsp.stft import Stft
from bsscli.spatial.covariances import (
    adjoint,
    traces,
    transformed,
    weighted_covariances,
)
from bsscli.spatial.event_groups import (
    Solo,
    best_heard,
    find_solos,
    group_events,
    in_turns,
)
from bsscli.spatial.noise_floor import floor_power
from bsscli.spatial.onsets import find_events, low_quantile, onset_weights
from bsscli.spatial.voices import Voice
from bsscli.spatial.whitening import whiten_spectrogram

WINDOW_SECONDS = 0.064
LOWEST_HZ = 125
HIGHEST_HZ = 5000
ABOVE_NOISE = 3
MOST_MICROPHONES = 8


def heard_microphones(channels: int) -> list[int]:
    """More would take longer, and tell places apart no better."""
    count = min(channels, MOST_MICROPHONES)
    return [index * channels // count for index in range(count)]


def listening_frames(rate: int) -> Stft:
    window = fast_size(WINDOW_SECONDS * rate)
    return Stft(window, window // 2)


def telling_bins(rate: int, channels: int) -> slice:
    """Where speech shows its direction. With more channels, every second bin is enough."""
    bin_hz = rate / listening_frames(rate).window
    return slice(
        round(LOWEST_HZ / bin_hz), round(min(HIGHEST_HZ, 0.45 * rate) / bin_hz), 1 + (channels > 3)
    )


def above_noise(ratios: Floats) -> Floats:
    """From the power over the noise's: 0 in the noise, and near 1 far above it."""
    weights: Floats = np.maximum(1 - ABOVE_NOISE / ratios, 0)
    return weights


@dataclass
class Place:
    """Its covariances are (bin, microphone, microphone) sums of directions, and add up."""

    onsets: Matrices  # in the telling bins
    amounts: Doubles  # of those onsets, by bin
    sound: Matrices  # echo included, in all bins
    voice: Voice
    solos: list[tuple[float, float]]  # seconds

    def joined(self, other: Place) -> Place:
        sums = self.onsets + other.onsets, self.amounts + other.amounts, self.sound + other.sound
        return Place(*sums, self.voice.joined(other.voice), sorted(self.solos + other.solos))


class Hearing(NamedTuple):
    """Of one stretch of a recording."""

    places: list[Place]
    event_times: Doubles  # seconds into it
    in_turns: Flags  # which of the events lie within someone's turn
    noise_share: float  # of the power
    spread: Matrices  # the covariance of everything, in the telling bins


def _directions(rows: Floats, colouring: Matrices, weights: Floats) -> Matrices:
    norms = np.einsum("fcpt,fcpt->ft", rows, rows) + np.float32(1e-9)
    return transformed(weighted_covariances(rows, (weights / norms)[None]), colouring)[:, 0]


def listen(audio: Floats, rate: int, start: float) -> Hearing:
    """To a minute or two of unit-power audio, which lies `start` seconds into the recording."""
    stft, telling = listening_frames(rate), telling_bins(rate, len(audio))
    bin_hz, frame_rate = rate / stft.window, rate / stft.hop
    spectrogram = stft.forward(audio)
    power = sum((abs(channel) ** 2 for channel in spectrogram[1:]), abs(spectrogram[0]) ** 2)
    rows, colouring = whiten_spectrogram(np.ascontiguousarray(spectrogram[:, telling]))
    onsets, quiet = onset_weights(power[telling]), low_quantile(power, 0.1) + np.float32(1e-9)
    events = find_events(rows, onsets)
    groups = group_events(events, frame_rate)
    solos = find_solos(events, groups, frame_rate)

    def place(own: list[Solo]) -> Place:
        frames = np.concatenate([np.arange(solo.start, solo.stop) for solo in own])
        sounding = above_noise(power[:, frames] / (2 * quiet) + np.float32(1e-9))
        return Place(
            _directions(rows.take(frames, axis=3), colouring, onsets[:, frames]),
            onsets[:, frames].sum(axis=1, dtype=np.float64),
            _directions(*whiten_spectrogram(spectrogram.take(frames, axis=2)), sounding),
            Voice.of(power[:, frames], bin_hz),
            [(start + solo.start / frame_rate, start + solo.stop / frame_rate) for solo in own],
        )

    spread = colouring @ adjoint(colouring)
    floor = floor_power(rows, colouring, bin_hz * telling.step, frame_rate)
    return Hearing(
        list(map(place, best_heard(events, groups, solos, frame_rate))),
        events.frames / frame_rate,
        in_turns(events, solos, frame_rate),
        floor / float(traces(spread).sum()),
        spread,
    )
