"""Dereverberation by weighted prediction error (Nakatani, Yoshioka and others, 2010).

In each bin, what the frames more than 50 ms ago predict of this frame is late echo. The fit is
least squares, weighted by the inverse of the power that is left, so it learns from the decays.

The filter sizes itself. Made orthogonal in order of age, each lag explains a share of the
present, and chance alone would explain a known share. Each lag is shrunk by the ratio of the two,
as James and Stein would, and the filter grows or ends where the evidence does.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bsscli.base.arrays import Doubles, Floats, Matrices, Spectrogram
from bsscli.base.sizes import fast_size
from bsscli.base.threads import in_parallel
from bsscli.dsp.channels import Channels, Moments
from bsscli.dsp.levels import power_level
from bsscli.dsp.powers import shrinkage, smoothed
from bsscli.dsp.stft import Stft
from bsscli.spatial.covariances import adjoint, traces

WINDOW_SECONDS, HOP_SECONDS = 0.036, 0.011
DELAY = 5  # frames
# Many channels cancel nearly all, so a sharp cut and deep decays count for more than a fine filter.
MANY_CHANNELS, SHARP_WINDOW = 4, 0.032
BAND = 8  # bins that share one size and one shrinkage
FIRST_TAPS = 48
MOST_TAPS = 84
AMPLE_LAGS = 16
FRAMES_PER_TAP = 6
LOW_BANDS, HIGH_EFFORT = 20, 0.7  # above 4.5 kHz, air soon stills a room: fewer taps and passes do
FEWEST_FRAMES = 120  # in fewer, a held vowel cannot be told from a room
GROWTH = 1.5
CONVERSATION_RANK = 6
PASSES, PILOT_FRAMES = 4, 800  # all but the last pass learn from about so many frames
CHANCE = 1.25  # a lag's share counts as nothing up to this multiple of what chance gives
# Some of even a dry voice can be predicted, as its vowels last; in a short clip, more.
OWN_SHARE, OWN_FRAMES = 0.01, 6
# A room rings in most of the bands up to 2.5 kHz, and a held pitch in one or two.
VOICE_BANDS, FEW_BANDS = 11, 1.7
# No frame counts as quieter than this share of the mean, plus the echo that stays in it. Few
# channels leave much of the echo, and many next to none.
LEAST_FLOOR, ECHO_FLOOR = 0.01, 3.0
LOADING, SILENT = 5e-5, 1e-12


def echo_stft(rate: int, channels: int) -> Stft:
    window = fast_size((SHARP_WINDOW if channels > MANY_CHANNELS else WINDOW_SECONDS) * rate)
    return Stft(window, min(max(round(HOP_SECONDS * rate), 1), window // 2))


def planes(values: Spectrogram) -> Floats:
    """(bin, channel, frame) to (bin, channel and part, frame), for real matrix products."""
    return np.stack([values.real, values.imag], axis=2).reshape(len(values), -1, values.shape[2])


def strongest_directions(band: Spectrogram, count: int) -> Spectrogram:
    """Principal components at unit power. Close microphones differ too little for float32."""
    exact = band.astype(np.complex128)
    values, vectors = np.linalg.eigh(exact @ adjoint(exact) / band.shape[2])
    scales = np.sqrt(values[:, None, -count:] + 1e-9 * values[:, None, -1:] + SILENT)
    rotation = adjoint(vectors[..., -count:] / scales)
    components: Spectrogram = rotation.astype(np.complex64) @ band
    return components


def past_frames(rows: Floats) -> Floats:
    """A view of (bin, row, frame) as (bin, lag, row, frame), youngest first."""
    padded = np.pad(rows, ((0, 0), (0, 0), (DELAY + MOST_TAPS - 1, 0)))
    shifts = sliding_window_view(padded, rows.shape[2], axis=2)
    return shifts[:, :, MOST_TAPS - 1 :: -1].swapaxes(1, 2)


def frame_weights(dry: Floats, floor: float) -> Floats:
    """The inverse of the power that is left around each (bin, frame)."""
    variance = smoothed(np.einsum("fct,fct->ft", dry, dry), 1, 1)
    variance += floor * variance.mean(axis=1, keepdims=True)
    weights: Floats = np.reciprocal(variance + SILENT)
    return weights


def weighted_products(past: Floats, present: Floats, weights: Floats) -> Matrices:
    """sum_t weight z z^H in each bin, where z stacks the past on the present."""
    bins, lags, rows, frames = past.shape
    stacked = np.empty((lags * rows + present.shape[1], frames), np.float32)
    products = np.empty((bins, len(stacked), len(stacked)), np.float32)
    for f, root in enumerate(np.sqrt(weights)):
        np.multiply(past[f], root, out=stacked[: lags * rows].reshape(lags, rows, frames))
        np.multiply(present[f], root, out=stacked[lags * rows :])
        np.matmul(stacked, stacked.T, out=products[f])  # NumPy does only one triangle of this
    real, imaginary = products[:, ::2].astype(np.float64), products[:, 1::2]
    return real[..., ::2] + imaginary[..., 1::2] + 1j * (imaginary[..., ::2] - real[..., 1::2])


def shrunk_filters(
    products: Matrices, lags: int, rank: int, frames: int
) -> tuple[Matrices, Doubles]:
    """Filters as (bin, channel, tap), and each lag's share as a multiple of chance."""
    taps = lags * rank
    among, cross = products[:, :taps, :taps], products[:, :taps, taps:]
    loading = LOADING * traces(among) / taps + SILENT
    factor = np.linalg.cholesky(among + loading[:, None, None] * np.eye(taps))
    explained = np.linalg.solve(factor, cross)
    shares = (abs(explained) ** 2).sum(axis=2)
    left = traces(products[:, taps:, taps:]) - shares.sum(axis=1)
    chance = np.maximum(left, SILENT)[:, None] / (frames - taps)
    evidence = (shares / chance).reshape(-1, lags, rank).mean(axis=(0, 2))
    explained *= np.repeat(shrinkage(evidence, CHANCE), rank)[:, None]
    filters = np.linalg.solve(adjoint(factor), explained).astype(np.complex128)
    return adjoint(filters), evidence


def predicted(filters: Matrices, past: Floats) -> Floats:
    """filters @ past in each bin, as planes."""
    bins, channels, taps = filters.shape
    real = np.empty((bins, channels, 2, taps, 2), np.float32)
    real[:, :, 0, :, 0] = real[:, :, 1, :, 1] = filters.real
    real[:, :, 1, :, 0], real[:, :, 0, :, 1] = filters.imag, -filters.imag
    return np.stack(
        [real[f].reshape(-1, 2 * taps) @ past[f].reshape(2 * taps, -1) for f in range(bins)]
    )


def supported_lags(evidence: Doubles) -> int:
    """The length that gains most over chance, and room to find more."""
    lags = int(np.argmax(np.r_[0, np.cumsum(evidence - CHANCE)]))
    return lags and int(GROWTH * lags) + 1


def band_echo(band: Spectrogram, rank: int, effort: float) -> tuple[Spectrogram, float]:
    """The late echo in a few bins, as (bin, channel, frame), and how sure that is, up to 1."""
    frames = band.shape[2]
    present, past = planes(band), past_frames(planes(strongest_directions(band, rank)))
    spare = max(frames - FEWEST_FRAMES, 0)
    most = min(int(effort * max(MOST_TAPS // rank, AMPLE_LAGS)), spare // (FRAMES_PER_TAP * rank))
    lags, echo, share = FIRST_TAPS // rank, np.zeros_like(present), 0.0
    energy = float(np.vdot(present, present)) + SILENT
    least = LEAST_FLOOR * min(MANY_CHANNELS / band.shape[1], 1) ** 2
    passes = int(effort * PASSES)
    for step in range(passes):
        if not (lags := min(lags, most)) or (step > 1 and share < OWN_SHARE / 2):
            return np.zeros_like(band), 0
        stride = 1 if step == passes - 1 else max(frames // PILOT_FRAMES, 1)
        some = np.s_[..., step % stride :: stride]
        weights = frame_weights(present - echo, least + ECHO_FLOOR * share / rank**3)[some]
        products = weighted_products(past[:, :lags][some], present[some], weights)
        filters, evidence = shrunk_filters(products, lags, rank, weights.shape[1])
        echo = predicted(filters, past[:, :lags])
        lags, share = supported_lags(evidence), float(np.vdot(echo, echo)) / energy
    sure = float(shrinkage(share, OWN_SHARE + OWN_FRAMES / frames))
    result: Spectrogram = echo[:, ::2] + 1j * echo[:, 1::2]
    result *= sure
    return result, sure


def keep_late_echo(spectrogram: Spectrogram, rank: int) -> None:
    """Replace (channel, bin, frame) values in `echo_stft` by their late echo."""
    starts = range(0, spectrogram.shape[1] - 1, BAND)
    bands = np.split(spectrogram.swapaxes(0, 1), starts[1:])
    sure = np.zeros(len(bands))
    # Low bands ring longest. In this order, every thread gets its share of them.
    order = np.argsort(np.arange(len(bands)) * 0.618 % 1)

    def work(start: int, stop: int) -> None:
        for index in order[start:stop]:
            effort = 1 if index < LOW_BANDS else HIGH_EFFORT
            bands[index][:], sure[index] = band_echo(bands[index], rank, effort)

    in_parallel(work, len(bands), 10 * spectrogram.size)
    spectrogram *= np.float32(np.clip(sure[:VOICE_BANDS].sum() / FEW_BANDS - 1, 0, 1))


def dereverberate(audio: Floats, rate: int, rank: int = CONVERSATION_RANK) -> Floats:
    """(channel, sample) audio with only the direct sound and its first 50 ms, at the same level.

    The echo is predicted from the `rank` strongest directions of each bin.
    """
    channels = Channels(Moments.of(np.array_split(audio, audio.size // 2**20 + 1, axis=1)))
    if not channels.kept:
        return audio.copy()
    own, stft = channels.independent(audio), echo_stft(rate, len(channels.kept))
    own /= (level := power_level(own))
    spectrogram = stft.forward(own)
    del own
    keep_late_echo(spectrogram, min(rank, len(spectrogram)))
    expansion = level * channels.expansion.astype(np.float32)
    return audio - expansion @ stft.inverse(spectrogram, audio.shape[1])
