"""Time-frequency weights drawn from estimates of the sources, all (source, bin, frame)."""

import numpy as np

from bsscli.base.arrays import Floats, Indices, Spectrogram
from bsscli.kernels.elementary import ONE, ZERO, exp2, log2, single
from bsscli.kernels.jit import inline, kernel
from bsscli.kernels.rows import add_scaled, total

TINY = single(1e-16)


@inline
def add_power(gain: np.float32, row: Spectrogram, out: Floats) -> None:
    for t in range(len(out)):
        out[t] += gain * (row[t].real * row[t].real + row[t].imag * row[t].imag)


@inline
def _bin_power(spectrogram: Spectrogram, f: int, spill: np.float32, out: Floats) -> None:
    """Fill out (source + 1, frame) with bin f's power and `spill` of each neighbour's.

    The last row is the sum over sources.
    """
    sources, bins, _ = spectrogram.shape
    out.fill(TINY)
    for n in range(sources):
        add_power(ONE, spectrogram[n, f], out[n])
        if spill:
            add_power(spill, spectrogram[n, max(f - 1, 0)], out[n])
            add_power(spill, spectrogram[n, min(f + 1, bins - 1)], out[n])
        add_scaled(ONE, out[n], out[sources])


@kernel
def mask_by_share(start: int, stop: int, spectrogram: Spectrogram) -> None:
    """Scale each source by its share of the power."""
    sources, _, frames = spectrogram.shape
    power = np.empty((sources + 1, frames), np.float32)
    for f in range(start, stop):
        _bin_power(spectrogram, f, ZERO, power)
        for n in range(sources):
            for t in range(frames):
                share, value = power[n, t] / power[sources, t], spectrogram[n, f, t]
                spectrogram[n, f, t] = complex(share * value.real, share * value.imag)


@kernel
def guide_variances(
    start: int,
    stop: int,
    spectrogram: Spectrogram,
    spill: np.float32,
    leak: np.float32,
    floor: np.float32,
    out: Floats,
) -> None:
    """Power that is not trusted below `leak` of all sources', or `floor` of its own mean.

    Each row is scaled to a mean of about 1.
    """
    sources, _, frames = spectrogram.shape
    power = np.empty((sources + 1, frames), np.float32)
    for f in range(start, stop):
        _bin_power(spectrogram, f, spill, power)
        for n in range(sources):
            add_scaled(leak, power[sources], power[n])
            scale = single(frames) / total(power[n])
            for t in range(frames):
                out[n, f, t] = scale * power[n, t] + floor


@kernel
def blend_weights(
    start: int,
    stop: int,
    variances: Floats,
    weights: Floats,
    band_of_bin: Indices,
    share: np.float32,
) -> None:
    """variances <- (1 / variances)^(1 - share) weights^share"""
    sources, _, frames = variances.shape
    for n in range(sources):
        for f in range(start, stop):
            row, model = variances[n, f], weights[n, band_of_bin[f]]
            for t in range(frames):
                row[t] = exp2(share * log2(model[t]) - (ONE - share) * log2(row[t]))


@kernel
def shrink_and_return(
    start: int,
    stop: int,
    spectrogram: Spectrogram,
    errors: Spectrogram,
    leak: np.float32,
) -> None:
    """The Wiener estimate of sources seen through noise, given their sum.

    The noise has the power of `errors` around each bin, plus `leak` of all sources'.
    """
    sources, _, frames = spectrogram.shape
    power = np.empty((sources + 1, frames), np.float32)
    noise = np.empty((sources + 1, frames), np.float32)
    real, imag, whole = np.empty((3, frames), np.float32)
    for f in range(start, stop):
        _bin_power(spectrogram, f, ZERO, power)
        _bin_power(errors, f, ONE, noise)
        real.fill(ZERO)
        imag.fill(ZERO)
        whole.fill(ZERO)
        for n in range(sources):
            own, doubt, row = power[n], noise[n], spectrogram[n, f]
            add_scaled(leak, power[sources], doubt)
            for t in range(frames):
                doubt[t] /= doubt[t] + own[t]
            for t in range(frames):
                own[t] *= doubt[t]  # now the variance of what stays uncertain
            for t in range(frames):
                real[t] += doubt[t] * row[t].real
                imag[t] += doubt[t] * row[t].imag
            add_scaled(ONE, own, whole)
        for n in range(sources):
            row = spectrogram[n, f]
            for t in range(frames):
                kept, share = ONE - noise[n, t], power[n, t] / whole[t]
                row[t] = complex(
                    kept * row[t].real + share * real[t], kept * row[t].imag + share * imag[t]
                )
