"""Take out mains hum, its harmonics and other steady tones, and leave the voice on top of them.

A notch would cut the voice as well. Instead each tone's amplitude and phase are averaged from the
moments around at which little else sounds in its bin, and that tone is subtracted. A tone is
accepted, and the span of its average chosen, by how well it predicts frames that it has not seen.
"""

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Indices, Spectrogram
from bsscli.dsp.powers import power, smoothed
from bsscli.dsp.stft import Stft, stft_near

WINDOW_SECONDS = 0.128  # gives harmonics 50 Hz apart their own bins
SPANS = 0.3, 1.2, 5.0  # seconds; the higher a harmonic, the faster its phase wanders
UNSEEN = 3  # frames to each side that share samples with a frame
BLOCK = 128  # frames over which even a wandering tone holds its phase, roughly
LEAST_PEAK, LEAST_GAIN = 0.08, 0.25  # share of a bin's phases that agree; drop in log power
LOWEST_HZ = 35  # below lie offsets and rumble
TINY = 1e-20


def candidates(spectrum: Spectrogram) -> tuple[Indices, Doubles]:
    """The bins whose phase turns steadily, and by how many cycles in a frame."""
    size = min(BLOCK, spectrum.shape[1])
    blocks = spectrum[:, : spectrum.shape[1] // size * size].reshape(len(spectrum), -1, size)
    turned = np.fft.fft(blocks / (abs(blocks) + TINY), 2 * size, norm="forward")  # stays single
    shares = 4 * power(np.asarray(turned, np.complex64)).mean(axis=1).max(axis=1)
    count = blocks.shape[1]
    chance = 2.5 / size * (1 + 4 / count**0.5 + 4 / count)  # the most that noise reaches, roughly
    bins = np.flatnonzero(shares > max(LEAST_PEAK, chance))
    phases = spectrum[bins] / (abs(spectrum[bins]) + TINY)
    fine = 4 * spectrum.shape[1]
    return bins, abs(np.fft.fft(phases, fine)).argmax(axis=1) / fine


def bell_means(values: Spectrogram, weights: Floats, span: float, unseen: int = -1) -> Spectrogram:
    """Weighted means along the frames under a bell of `span` frames, with a hole in its middle."""
    frames = values.shape[-1]
    size = 1 << (2 * frames).bit_length()
    distances = np.minimum(np.arange(size), size - np.arange(size))
    bell = np.fft.fft(np.exp(-0.5 * (distances / span) ** 2) * (distances > unseen))
    sums, totals = (
        np.fft.ifft(np.fft.fft(each.astype(np.complex128), size) * bell)[..., :frames]
        for each in (values * weights, weights)
    )
    means: Spectrogram = (sums / (totals.real + 1e-9 * weights.mean())).astype(np.complex64)
    return means


def tone(still: Spectrogram, frame_rate: float) -> Spectrogram | None:
    """What stays in one bin's (channel, frame) values, which have been turned to stand still."""

    def left(estimate: Spectrogram | float) -> Floats:
        powers: Floats = smoothed(power(still - estimate).mean(axis=0, keepdims=True), 0, 2)[0]
        powers += 1e-5 * powers.mean() + TINY
        return powers

    def weights_of(powers: Floats) -> Floats:
        weights: Floats = 1 / (powers + np.quantile(powers, 0.25))
        weights /= weights.mean()
        return weights

    before = left(0)
    weights = weights_of(before)
    weights = weights_of(left(bell_means(still, weights, SPANS[1] * frame_rate, UNSEEN)))
    trials = [left(bell_means(still, weights, span * frame_rate, UNSEEN)) for span in SPANS]
    costs = [np.log(after / before).mean() for after in trials]
    best = int(np.argmin(costs))
    if costs[best] > -LEAST_GAIN - 30 / len(before):
        return None
    return bell_means(still, weights_of(trials[best]), SPANS[best] * frame_rate)


def without_hum(audio: Floats, rate: int) -> tuple[Floats, list[int]]:
    """(channel, sample) audio, and the frequencies in Hz of the tones that were taken out."""
    stft = stft_near(WINDOW_SECONDS * rate)
    spectrum = stft.forward(audio[0])
    spectrum[: round(LOWEST_HZ * stft.window / rate)] = 0
    bins, turns = candidates(spectrum)
    if not len(bins):
        return audio, []
    values = np.array([stft.forward(channel)[bins] for channel in audio]).swapaxes(0, 1)
    found = {}
    for f, turn, own in zip(bins, turns, values, strict=True):
        carrier = np.exp(2j * np.pi * turn * np.arange(own.shape[1])).astype(np.complex64)
        if (steady := tone(own * carrier.conj(), rate / stft.hop)) is not None:
            found[int(f)] = steady * carrier, frequency(int(f), turn, stft, rate)
    if not found:
        return audio, []
    result, spectrum[:] = audio.copy(), 0
    for channel in range(len(audio)):
        spectrum[list(found)] = [tones[channel] for tones, _ in found.values()]
        result[channel] -= stft.inverse(spectrum, audio.shape[1])
    return result, sorted({round(hz) for _, hz in found.values()})


def frequency(f: int, turn: float, stft: Stft, rate: int) -> float:
    """Of all that turn so far in a hop, the nearest to bin `f`."""
    return (turn + round(f * stft.hop / stft.window - turn)) * rate / stft.hop
