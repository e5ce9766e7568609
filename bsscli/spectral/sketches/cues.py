"""What can be measured of each bin of a band's mix that bears on which layer it belongs to.

Most cues compare some part of the sound with the whole: 0 where the part is all of it, and
negative where it is less. None depends on the level.
"""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from bsscli.base.arrays import Floats, Spectrogram
from bsscli.dsp.medians import running_median
from bsscli.dsp.stft import Stft, stft_near
from bsscli.spectral.sketches.lines import Register, follow_line
from bsscli.spectral.sketches.pooling import joint_magnitudes

BASS = Register(30, 70, 200, 3, 8, 0.7, 0.004, 1, 0.5, 2)
STEADY_LEAD = Register(140, 380, 1100, 5, 16, 0.6, 0.008, 1, 0.3, 1.5)
WAVERING_LEAD = STEADY_LEAD._replace(slope=0.4, compression=0.6, glide_cost=0.1)
BASS_PARTIALS_HZ, LEAD_HZ = 220, 180
BRIEF_SECONDS = 0.15
HELD_SECONDS = 0.9
EARLIER_SECONDS = 0.16
BROAD_HZ, NARROW_BINS = 180, 7
LONG_WINDOWS = 4
LONG_BINS = 13
SHORT_WINDOWS = 3 / 16
SHORT_FRAMES = 35
REPEATS = 9
REPEATS_WITHIN, REPEATS_APART = 1024, 12  # frames
REGISTERS_HZ = 40, 80, 160, 320, 640, 1500, 5000
LEAST = np.float32(1e-6)  # of a magnitude, for audio of unit power


def _flat_part(audio: Floats, stft: Stft, windows: float, size: int, axis: int) -> Floats:
    """The audio that a running median leaves, when seen through another window."""
    other = stft_near(windows * stft.window)
    spectra = other.by_frame(audio)
    magnitudes = joint_magnitudes(spectra) + LEAST
    spectra *= np.minimum(running_median(magnitudes, size, axis) / magnitudes, 1)
    return other.from_frames(spectra, audio.shape[1])


def _repeated(magnitudes: Floats) -> Floats:
    """The median of the frames most like each one, from elsewhere in the music."""
    shapes = np.sqrt(magnitudes)
    shapes -= shapes.mean(axis=0)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + LEAST
    likeness, frames = shapes @ shapes.T, np.arange(len(shapes))
    likeness[abs(frames[:, None] - frames) < REPEATS_APART] = -2
    likeness -= 2 * (likeness < maximum_filter1d(likeness, 5))  # each repeat counts once
    repeats = magnitudes[np.argsort(-likeness)[:, :REPEATS].T]
    for rank in range(len(repeats) // 2 + 1):  # a partial sort, for all bins at once
        for other in repeats[rank + 1 :]:
            lower = np.minimum(repeats[rank], other)
            np.maximum(repeats[rank], other, out=other)
            repeats[rank] = lower
    median: Floats = repeats[len(repeats) // 2]
    return median


def measure_cues(spectra: Spectrogram, bin_hz: float) -> Iterator[tuple[str, Floats]]:
    """From (channel, frame, bin) at a hop of a quarter. Each broadcasts to (frame, bin)."""
    stft = Stft(2 * spectra.shape[2] - 2, (spectra.shape[2] - 1) // 2)
    whole, frame_rate = joint_magnitudes(spectra) + LEAST, 4 * bin_hz
    hz = (np.arange(stft.bins) * bin_hz + 1).astype(np.float32)

    def against(part: Floats) -> Floats:
        ratio: Floats = np.log((part + 0.1 * whole) / (whole + 0.1 * part))
        return ratio

    def lasting(seconds: float) -> Floats:
        return running_median(whole, seconds * frame_rate, 0)

    def below(corner: float, order: int = 4) -> Floats:
        gains: Floats = 1 / (1 + (hz / corner) ** order)
        return gains

    for index, register in enumerate(REGISTERS_HZ):
        near = np.interp(np.log(hz), np.log(REGISTERS_HZ), np.eye(len(REGISTERS_HZ))[index])
        yield f"near {register} Hz", near.astype(np.float32)
    power = np.square(whole).mean(axis=0)
    busy = np.log(power / power.sum() * np.maximum(hz, 40) / bin_hz + 0.05) / 2
    yield "busy band", busy.astype(np.float32)
    yield "mean", against(whole.mean(axis=0))
    yield "floor", against(np.sort(whole, axis=0)[len(whole) // 5])

    brief = lasting(BRIEF_SECONDS)
    yield "brief", against(brief)
    yield "held", against(lasting(HELD_SECONDS))
    earlier = np.maximum(np.arange(len(whole)) - round(EARLIER_SECONDS * frame_rate), 0)
    yield "earlier", against(whole[earlier])
    yield "wide", against(running_median(whole, NARROW_BINS, 1))
    stretches = np.array_split(whole, -(-len(whole) // REPEATS_WITHIN))
    yield "repeated", against(np.concatenate([_repeated(each) for each in stretches]))

    # A long window smears all but steady partials, and in a short one only strokes stand out.
    audio = stft.from_frames(spectra, (len(whole) - 1) * stft.hop + 1)
    unsteady = joint_magnitudes(stft.by_frame(_flat_part(audio, stft, LONG_WINDOWS, LONG_BINS, 1)))
    audio -= _flat_part(audio, stft, SHORT_WINDOWS, SHORT_FRAMES, 0)
    struck = joint_magnitudes(stft.by_frame(audio))
    yield "unsteady", (unsteadiness := against(unsteady))
    yield "struck", against(struck)

    bass = follow_line(np.minimum(brief, whole), bin_hz, BASS)
    low = np.minimum(bass.magnitudes * below(BASS_PARTIALS_HZ, 2), whole)
    yield "bass line", against(low)
    yield "octaves above it", np.clip(np.log2(hz / bass.hz), 0, 3)

    high = 1 - below(LEAD_HZ)
    peaks = np.maximum(whole - low - running_median(whole, BROAD_HZ / bin_hz, 1), 0)
    yield "steady lead", against(follow_line(peaks * high, bin_hz, STEADY_LEAD).magnitudes)
    wavering = np.maximum(np.minimum(unsteady, whole) - struck, 0)
    lead = follow_line(wavering * high, bin_hz, WAVERING_LEAD)
    yield "wavering lead", (sung := against(lead.magnitudes))
    yield "its partials", lead.lobes
    salience = uniform_filter1d(lead.salience, 5, axis=0)
    yield "its salience", lead.lobes * np.log(salience + np.float32(0.3))
    share = np.average(np.exp(sung), weights=np.square(whole) * high + LEAST**2)
    yield "unsteady, if sung", unsteadiness * np.float32(3 * share)
