"""Listen towards one talker: a multichannel Wiener filter, from generalised eigenvectors.

The directions that diagonalise the covariances of the recording and of its noise are independent
channels, each with its own ratio of talker to noise. The best is kept whole, and the others as
far as they are as clean, so that a talker who moves or a room that rings loses nothing.
"""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Doubles, Floats, Matrices, Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.dsp.noise_tracking import noise_power
from bsscli.dsp.powers import power, smoothed
from bsscli.dsp.stft import Stft, stft_near
from bsscli.spatial.covariances import adjoint, inverse, loaded, traces

# The window should hold the early echoes many times over, and leave frames enough to learn from.
SHORTEST_WINDOW = 0.032
LONGEST_WINDOW = 0.256
FRAMES_PER_CHANNEL = 20
NOISE_ALONE, CLEAN = 1.3, 10.0  # an eigenvalue without the talker; its excess for half the gain
REFINED_HZ = 4000  # above, a second fit gains next to nothing
LOADING, BINS_AT_ONCE = 1e-5, 32


class Directions(NamedTuple):
    """In each bin, the best last."""

    ratios: Doubles  # (bin, direction): of all power to that of the noise
    filters: Matrices  # (bin, direction, channel)
    patterns: Matrices  # (bin, channel, direction): the inverse of the filters


def covariances(spectra: Spectrogram, weights: Floats) -> Matrices:
    """sum_t weight x x^H for (bin, channel, frame) spectra."""
    weighted = spectra.conj()
    weighted *= weights[:, None]
    return (spectra @ weighted.swapaxes(1, 2)).astype(np.complex128)


def diagonalised(total: Matrices, noise: Matrices) -> Directions:
    factor = np.linalg.cholesky(loaded(noise, LOADING))
    whitening = inverse(factor.astype(np.complex128))
    ratios, vectors = np.linalg.eigh(whitening @ total @ adjoint(whitening))
    return Directions(ratios, adjoint(vectors) @ whitening, factor @ vectors)


def wiener_filters(directions: Directions, heard: Doubles) -> Matrices:
    """As (bin, 1, channel), for the talker as the mix of channels `heard` has them."""
    excess = np.maximum(directions.ratios - NOISE_ALONE, 0)
    excess[:, -1] += 1e-3
    gains = excess / (excess + CLEAN)
    gains /= gains[:, -1:]
    filters: Matrices = (gains * (heard @ directions.patterns))[:, None] @ directions.filters
    return filters


def fitted_filters(
    spectra: Spectrogram, sample: Spectrogram | None, voice: Floats, noise: Floats, heard: Doubles
) -> tuple[Matrices, Matrices]:
    """Those of the best direction, and the Wiener filters, given the power of all and of noise."""
    quiet = np.minimum(noise / (voice + 1e-30), 1)
    total = covariances(spectra, 1 / (noise * noise.shape[1]))
    rest = covariances(spectra, np.divide(quiet, noise * quiet.sum(axis=1, keepdims=True)))
    if sample is not None:
        known = covariances(sample, np.ones_like(sample[:, 0].real))
        rest = (rest + known * (traces(rest) / (traces(known) + 1e-30))[:, None, None]) / 2
    directions = diagonalised(total, rest)
    return directions.filters[:, -1:], wiener_filters(directions, heard)


def beam_stft(channels: int, length: int, rate: int) -> Stft:
    affordable = 4 * length / (FRAMES_PER_CHANNEL * channels)
    return stft_near(min(max(affordable, SHORTEST_WINDOW * rate), LONGEST_WINDOW * rate))


def beamform(
    audio: Floats, rate: int, heard: Doubles, sample: Floats | None = None
) -> tuple[Floats, Floats | None]:
    """(channel, sample) to (sample,), for the audio and for any `sample` of its noise."""
    stft = beam_stft(len(audio), audio.shape[1], rate)
    spectra = stft.forward(audio).swapaxes(0, 1)
    known = None if sample is None else stft.forward(sample).swapaxes(0, 1)
    filters = np.empty((stft.bins, 1, len(audio)), np.complex64)
    powers = np.array([power(row).sum(axis=0) for row in spectra])
    bands = [slice(first, first + BINS_AT_ONCE) for first in range(0, stft.bins, BINS_AT_ONCE)]

    def fit(start: int, stop: int, voice: Floats, noise: Floats) -> None:
        for band in bands[start:stop]:
            own = None if known is None else known[band]
            best, filters[band] = fitted_filters(
                spectra[band], own, voice[band], noise[band], heard
            )
            powers[band] = power(best.astype(np.complex64) @ spectra[band])[:, 0]

    # The second time, the best direction tells when the talker sounds.
    for width, hz in (8, rate), (0, REFINED_HZ):
        count = min(int(hz * stft.window / rate) // BINS_AT_ONCE + 1, len(bands))
        powers = powers[: count * BINS_AT_ONCE]
        noise = noise_power(powers, stft, rate)
        noise = np.maximum(noise, 0.01 * noise.mean(axis=1, keepdims=True))
        in_parallel(fit, count, spectra.size, smoothed(powers, width, 1), noise)

    def filtered(values: Spectrogram, length: int) -> Floats:
        return stft.inverse((filters @ values)[:, 0], length)

    left = None if sample is None or known is None else filtered(known, sample.shape[1])
    return filtered(spectra, audio.shape[1]), left
