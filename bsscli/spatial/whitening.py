"""A recording as the spatial methods see it: with each bin's channels decorrelated."""

from dataclasses import dataclass

import numpy as np

from bsscli.base.arrays import Floats, Matrices, Spectrogram
from bsscli.base.threads import in_parallel
from bsscli.dsp.stft import Stft
from bsscli.kernels.decorrelation import whiten_bins
from bsscli.kernels.projection import filter_bins
from bsscli.spatial.covariances import adjoint

# The power of an empty bin. Audio reaches this package scaled to unit power.
SILENCE = 1e-14


@dataclass(frozen=True)
class Whitened:
    """The microphones' spectrogram is colouring @ rows in each bin."""

    stft: Stft
    length: int
    rows: Floats  # (bin, channel, real or imaginary part, frame)
    colouring: Matrices  # (bin, microphone, channel)

    @property
    def bins(self) -> int:
        return len(self.rows)

    @property
    def channels(self) -> int:
        return int(self.rows.shape[1])

    @property
    def frames(self) -> int:
        return int(self.rows.shape[3])

    def filtered(self, filters: Matrices) -> Spectrogram:
        """Apply (bin, output, channel) filters to the rows."""
        out = np.empty((filters.shape[1], self.bins, self.frames), np.complex64)
        in_parallel(filter_bins, self.bins, out.size, self.rows, np.ascontiguousarray(filters), out)
        return out

    def resynthesise(self, spectrogram: Spectrogram) -> Floats:
        return self.stft.inverse(spectrogram, self.length)


def whiten_spectrogram(spectrogram: Spectrogram) -> tuple[Floats, Matrices]:
    channels, bins, frames = spectrogram.shape
    colouring = np.zeros((bins, channels, channels), np.complex128)
    rows = np.empty((bins, channels, 2, frames), np.float32)
    in_parallel(whiten_bins, bins, rows.size, spectrogram, SILENCE, rows, colouring)
    return rows, colouring


def analyse(
    audio: Floats, stft: Stft, most: int | None = None, bins: int | None = None
) -> Whitened:
    """Of more than `most` channels, each bin keeps only its strongest directions.

    With spare outputs, two of them would tend to settle on one source and its echo. Only the lowest
    `bins` are kept, if that is given.
    """
    data = Whitened(
        stft,
        audio.shape[1],
        *whiten_spectrogram(np.ascontiguousarray(stft.forward(audio)[:, :bins])),
    )
    if most is None or most >= data.channels:
        return data
    rotation = np.empty((data.bins, most, data.channels), np.complex128)

    def strongest(start: int, stop: int) -> None:
        colouring = data.colouring[start:stop]
        vectors = np.linalg.eigh(adjoint(colouring) @ colouring)[1]
        rotation[start:stop] = adjoint(vectors[..., : -most - 1 : -1])

    in_parallel(strongest, data.bins, 50 * data.colouring.size)
    rows, colouring = whiten_spectrogram(data.filtered(rotation))
    return Whitened(stft, data.length, rows, data.colouring @ adjoint(rotation) @ colouring)
