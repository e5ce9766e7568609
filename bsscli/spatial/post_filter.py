"""Mask what linear filters leave of the other sources, and keep the stems' sum."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.threads import in_parallel
from bsscli.dsp.stft import Stft
from bsscli.kernels.masks import shrink_and_return

# Estimates from two windows share most of their error, so their difference understates it.
ERROR_PER_DIFFERENCE = np.float32(1.5)
LEAK, LONE_LEAK = 0.005, 0.03
PIECE_VALUES, LEAST_WINDOWS = 1 << 20, 32


def _filter_piece(estimates: list[Floats], whole: Floats, stft: Stft) -> Floats:
    """Average one or two estimates (source, sample), masking most where they disagree.

    What they leave of the whole competes as one more source, and is not returned.
    """
    first, last = estimates[0], estimates[-1]
    mean = (first + last) * np.float32(0.5)
    spectrogram = stft.forward(np.vstack([mean, whole - mean.sum(axis=0)]))
    errors, leak = np.zeros(spectrogram.shape, np.complex64), LONE_LEAK
    if len(estimates) > 1:
        stft.forward((first - last) * ERROR_PER_DIFFERENCE, out=errors[:-1])
        np.sum(errors[:-1], axis=0, out=errors[-1])
        leak = LEAK
    arguments = spectrogram, errors, np.float32(leak)
    in_parallel(shrink_and_return, stft.bins, spectrogram.size, *arguments)
    return stft.inverse(spectrogram[:-1], len(whole))


def post_filter(estimates: list[Floats], whole: Floats, stft: Stft) -> Floats:
    """In pieces, to save memory. A window's margin makes the result that of a single piece."""
    out, margin = np.empty_like(estimates[0]), stft.window
    size = max(PIECE_VALUES // (len(out) + 1) // margin, LEAST_WINDOWS) * margin
    for start in range(0, len(whole), size):
        span = slice(max(start - margin, 0), start + size + margin)
        piece = _filter_piece([each[:, span] for each in estimates], whole[span], stft)
        out[:, start : start + size] = piece[:, start - span.start :][:, :size]
    return out
