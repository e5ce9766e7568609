"""The samples of a measured tone: its overtones, and the ramp at each end."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Matrices
from bsscli.kernels.ramps import ORDER, fit_ramp
from bsscli.restoration.tones import Tone, remeasured

RAMP_REACH_SECONDS, LONGEST_RAMP_SECONDS = 0.008, 0.06
SIGNIFICANT = 10  # times the power that chance would give


def locked_partials(signal: Doubles, tone: Tone, ratios: Doubles) -> Matrices:
    """The amplitude of what keeps step with the tone at each ratio; 0 if chance explains it."""
    looks = min(max(round(tone.looks), 4), 32)
    size = (tone.stop - tone.start) // looks
    samples = tone.start + np.arange(looks * size)
    phases, taper = tone.phase(samples).reshape(looks, size), np.hanning(size + 2)[1:-1]
    pieces = signal[samples].reshape(looks, size) - (tone.amplitude * np.exp(1j * phases)).real
    pieces *= 2 * taper / taper.sum()
    values = np.array(
        [(pieces * np.exp(-1j * ratio * phases)).sum(axis=1) for ratio in ratios], complex
    )
    values = values.reshape(len(ratios), looks)
    middles = np.median(values.real, axis=1) + 1j * np.median(values.imag, axis=1)
    chance = 2 * np.median(abs(values - middles[:, None]) ** 2, axis=1) / looks
    amplitudes: Matrices = middles * (abs(middles) ** 2 > SIGNIFICANT * chance)
    return amplitudes


class Rendered(NamedTuple):
    start: int
    samples: Doubles
    ramp: float  # the longer one, in samples


def _with_ramps(signal: Doubles, rate: int, tone: Tone, overtones: Matrices) -> Rendered:
    """The tone with its overtones, from the second on, and with the ramps that fit the signal."""
    reach = round(RAMP_REACH_SECONDS * rate) + 1
    outer = reach + round(LONGEST_RAMP_SECONDS * rate / 2) + 2 * ORDER
    side = outer + min(outer, (tone.stop - tone.start) // 2)
    samples = np.arange(tone.start - outer, tone.stop + outer)
    turns = np.exp(1j * tone.phase(samples))
    wave = np.polyval(np.append(overtones[::-1], tone.amplitude), turns)
    wave, ramps, widths = (wave * turns).real, np.empty((2, side)), []
    for ramp, way in zip(ramps, (1, -1), strict=True):
        heard, own = (part[::way][:side].copy() for part in (signal[samples], wave))
        widths.append(fit_ramp(heard, own, np.hanning(side), outer, reach, ramp))
    wave[:side] *= ramps[0]
    wave[::-1][:side] *= ramps[1]
    first, last = ((ramp == 0).sum() for ramp in ramps)
    return Rendered(int(samples[first]), wave[first : len(wave) - last], max(widths))


def rendered(signal: Doubles, rate: int, tone: Tone, overtones: Matrices) -> Rendered:
    """The ramps skewed the first measure of the tone, so measure what it leaves and start again."""
    start, wave, _ = _with_ramps(signal, rate, tone, overtones)
    tone = remeasured(tone, start, signal[start : start + len(wave)] - wave, rate)
    return _with_ramps(signal, rate, tone, overtones)
