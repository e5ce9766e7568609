"""Take beeps and chirps out of one channel, and leave its notes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Matrices
from bsscli.restoration.region import Region
from bsscli.restoration.ridges import OVERLAP, WINDOW_SECONDS, Ridge, Ridges
from bsscli.restoration.tones import FAIR, SPARE_SECONDS, Tone, Track, fit_tone
from bsscli.restoration.waveforms import locked_partials, rendered

LONGEST_SECONDS, SLOWEST_RAMP_SECONDS = 2.2, 0.035
NOTE_RATIOS, LOUDEST_PARTIAL = np.array([2, 3, 1 / 2, 3 / 2, 2 / 3]), 0.05
# No voice or instrument is PURE. A tone that is only FAIR must last, for a log-likelihood of
# EVIDENCE, and be not much less pure than the sound around it would make a perfect one.
PURE = 1500
EVIDENCE = 85
ALLOWANCE = 10
LEAST_CONTRAST = 10
LEAST_REST = 1e-3  # of the energy. If less is left, the tones are the recording.
MOST_PEAKS = 6
MOST_PARTIALS = 40
TOGETHER_SECONDS = 0.01
MARKED_EXCESS = 6
MARKED_EVIDENCE = 30
MARKED_PURE = 100
RIDGE_BONUS = 0.1
AROUND_SECONDS, LOUD_QUANTILE = 2, 0.9  # of the sound beside a label


class Beep(NamedTuple):
    region: Region
    amplitude: float
    pure: bool  # else it may decay or waver
    sweeps: bool


class Remainder:
    """A signal as tones leave it. Its samples, and the tones', count from `spare` before it."""

    def __init__(self, signal: Doubles, rate: int) -> None:
        self.rate, self.spare = rate, round(SPARE_SECONDS * rate) + 256
        self.samples = np.pad(signal, self.spare)
        self.rest, self.ridges = self.samples[self.spare : -self.spare], Ridges(self.samples, rate)

    def unmistakable(self, tone: Tone) -> bool:
        lasting = np.log(tone.purity) * (tone.looks - tone.degree) > EVIDENCE
        least = min(max(FAIR, tone.contrast / ALLOWANCE), PURE) if lasting else PURE
        if tone.purity < least or tone.contrast < LEAST_CONTRAST:
            return False
        partials = locked_partials(self.samples, tone, NOTE_RATIOS)
        return bool(abs(partials).max() < LOUDEST_PARTIAL * abs(tone.amplitude))

    def subtract(self, tone: Tone, label: Region | None) -> list[Beep]:
        """A marked tone goes with its overtones. An unmarked one stays if it swells as notes do."""
        hz = tone.phase.deriv()(np.linspace(tone.start, tone.stop, 9)) * self.rate / (2 * np.pi)
        overtones: Matrices = np.empty(0, complex)
        if label:
            top = min(label.band[1] if label.band else np.inf, self.rate / 2) / max(hz.max(), 1)
            overtones = locked_partials(self.samples, tone, np.arange(2, min(top, MOST_PARTIALS)))
            overtones = np.trim_zeros(overtones, "b")
        start, wave, ramp = rendered(self.samples, self.rate, tone, overtones)
        if not label and ramp > SLOWEST_RAMP_SECONDS * self.rate:
            return []
        start, within = start - self.spare, label[:2] if label else (0, len(self.rest))
        first, end = np.clip([start, start + len(wave)], *within).tolist()
        self.rest[first:end] -= wave[first - start : end - start]
        low = hz.min() - 2 / WINDOW_SECONDS
        high = hz.max() * (1 + len(overtones)) + 2 / WINDOW_SECONDS
        region = Region(first, end, (max(float(low), 0), min(float(high), self.rate / 2)))
        sweeps = bool(np.ptp(hz) > 4 / WINDOW_SECONDS)  # further than its own skirts
        return [Beep(region, abs(tone.amplitude), tone.purity > MARKED_PURE, sweeps)]


def without_unmarked(signal: Doubles, rate: int) -> tuple[Doubles, list[Beep]]:
    """What is left of the signal, and the tones."""
    remainder, found = Remainder(signal, rate), []
    for ridge in remainder.ridges.found:
        track = remainder.ridges.track(ridge)
        if track.stop - track.start > LONGEST_SECONDS * rate or remainder.ridges.has_company(ridge):
            continue
        tone = fit_tone(remainder.samples, rate, track)
        if (
            tone
            and tone.stop - tone.start < LONGEST_SECONDS * rate
            and remainder.unmistakable(tone)
        ):
            found += remainder.subtract(tone, None)
    if remainder.rest @ remainder.rest < LEAST_REST * (signal @ signal):
        return signal, []
    return remainder.rest, found


def _peaks(remainder: Remainder, label: Region) -> Iterator[Track]:
    """Steady tones that the label has and its surroundings lack, however faint, strongest first.

    Each is sought in what the caller has left of the signal.
    """
    samples, rate, size = remainder.samples, remainder.rate, label.stop - label.start
    start, stop = label.shifted(remainder.spare)[:2]
    taper, points = np.hanning(size) ** 0.5, 1 << (2 * size).bit_length()
    reach, (low, high) = 2 * points // size, label.band or (0, rate)
    sides = samples[max(start - size, 0) : start][::-1], samples[stop : stop + size]
    around = np.mean(
        [abs(np.fft.rfft(each * taper[: len(each)], points)) ** 2 for each in sides], 0
    )
    around = np.convolve(around, np.ones(2 * reach + 1) / (2 * reach + 1), "same")
    hz = np.fft.rfftfreq(points, 1 / rate)
    allowed = (hz >= low - rate / size) & (hz <= high + rate / size)
    for _ in range(MOST_PEAKS):
        power = abs(np.fft.rfft(samples[start:stop] * taper, points)) ** 2
        power *= allowed & (power > MARKED_EXCESS * around)
        if not power[peak := int(np.argmax(power))]:
            return
        allowed[max(peak - reach, 0) : peak + reach] = False
        yield Track(start, stop, np.array([peak / points]), marked=True)


def _sweep(remainder: Remainder, label: Region) -> Track:
    """Through the bin of each frame that stands out most from the sound around the label."""
    stft, magnitudes = remainder.ridges.stft, remainder.ridges.magnitudes
    start, stop = label.shifted(remainder.spare)[:2]
    first, end = -(-start // stft.hop) + 1, stop // stft.hop
    reach = round(AROUND_SECONDS * remainder.rate / stft.hop)
    before = magnitudes[max(first - OVERLAP - reach, 0) : max(first - OVERLAP, 0)]
    around = np.vstack([before, magnitudes[end + OVERLAP :][:reach], magnitudes[:1]])
    loud = np.quantile(around, LOUD_QUANTILE, axis=0)
    hz = np.arange(stft.bins) * remainder.rate / stft.window
    low, high = label.band or (0, remainder.rate)
    excess = (magnitudes[first : max(end, first + 2)] - 2 * loud) * ((low <= hz) & (hz <= high))
    cycles = excess.argmax(axis=1) / stft.window
    return Track(first * stft.hop, (first + len(cycles) - 1) * stft.hop, cycles)


def _fills(tone: Tone, label: Region, others: list[Tone], rate: int) -> bool:
    """Whether it lasts through most of the label, and comes and goes with any other that does."""
    apart = [max(abs(tone.start - each.start), abs(tone.stop - each.stop)) for each in others[:1]]
    long = 2 * (tone.stop - tone.start) > label.stop - label.start
    evident = tone.purity * tone.looks > MARKED_EVIDENCE
    return long and evident and max(apart, default=0) < TOGETHER_SECONDS * rate


def _overlap(tone: Tone, label: Region) -> float:
    """The time that they share, against the time that either spans."""
    first, second, third, fourth = sorted([tone.start, tone.stop, label.start, label.stop])
    return (third - second) / (fourth - first)


def _lines_in(
    remainder: Remainder, label: Region, ridges: list[tuple[Ridge, Track]]
) -> list[tuple[Ridge | None, Track]]:
    """Those that hold a tone. The sound's own notes may be as pure, but fit the label less well."""
    rate, slack = remainder.rate, 2 * remainder.ridges.stft.window
    place = label.shifted(remainder.spare)
    low, high = np.array(label.band or (0, rate)) / rate
    lines: list[tuple[Ridge | None, Track]] = [
        (ridge, track)
        for ridge, track in ridges
        if place.start - slack < track.start and track.stop < place.stop + slack
        if low <= np.median(track.cycles) <= high
    ]
    # Music may hide the ends that show a ridge. A steady tone is then found by `_peaks`.
    sweep = _sweep(remainder, label)
    if np.ptp(np.quantile(sweep.cycles, (0.25, 0.75))) > 1 / remainder.ridges.stft.window:
        lines.append((None, sweep))
    fits = ((fit_tone(remainder.samples, rate, line[1]), line) for line in lines)
    # A ridge's track is the more exact, and wins unless it fits clearly worse.
    ranked = [
        (_overlap(tone, place) + RIDGE_BONUS * bool(line[0]), line) for tone, line in fits if tone
    ]
    return [line for _, line in sorted(ranked, key=lambda each: -each[0])]


def _clear(remainder: Remainder, label: Region, ridges: list[tuple[Ridge, Track]]) -> list[Beep]:
    rate, found, filling = remainder.rate, list[Beep](), list[Tone]()
    for ridge, track in _lines_in(remainder, label, ridges):
        if not (tone := fit_tone(remainder.samples, rate, track)):
            continue
        if tone.purity > FAIR and _fills(tone, label, filling, rate):
            filling.append(tone)
        elif (
            filling
            or not ridge
            or remainder.ridges.has_company(ridge)
            or not remainder.unmistakable(tone)
        ):
            continue
        found += remainder.subtract(tone, label)
    for track in _peaks(remainder, label) if filling or not found else ():
        # Any more must show by their own ends that they belong to the first.
        tone = fit_tone(remainder.samples, rate, track._replace(marked=not filling))
        if tone and _fills(tone, label, filling, rate):
            filling.append(tone)
            found += remainder.subtract(tone, label)
        elif filling:
            break
    return found


def without_marked(
    signal: Doubles, rate: int, labels: list[Region]
) -> tuple[Doubles, list[list[Beep]]]:
    """What is left of the signal, and the tones that each label held."""
    remainder, tones = Remainder(signal, rate), []
    ridges = [(ridge, remainder.ridges.track(ridge)) for ridge in remainder.ridges.found]
    for label in labels:
        part = label._replace(start=max(label.start, 0), stop=min(label.stop, len(signal)))
        long = part.stop - part.start > remainder.ridges.stft.window / 2
        tones.append(_clear(remainder, part, ridges) if long else [])
    return remainder.rest, tones
