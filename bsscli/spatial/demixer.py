"""Filters together with the audio that they act on, and their form apart from it."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Indices, Matrices
from bsscli.dsp.stft import Stft
from bsscli.spatial.covariances import adjoint, inverse
from bsscli.spatial.demixing import Filters, output_power, project_back, steering_vectors
from bsscli.spatial.whitening import Whitened, analyse


class Demixer(NamedTuple):
    data: Whitened
    filters: Filters

    def stems(self, channels: Indices) -> Floats:
        return project_back(self.data, self.filters, channels)

    def loudest_channels(self) -> Indices:
        """Where each source is heard best. A panned source may be absent from the first channel."""
        gains, power = abs(steering_vectors(*self)) ** 2, output_power(*self).mean(axis=2)
        channels: Indices = np.einsum("fcn,nf->cn", gains, power).argmax(axis=0)
        return channels

    def clearest(self) -> tuple[Indices, Floats]:
        channels = self.loudest_channels()
        return channels, self.stems(channels)


def _left_inverse(matrices: Matrices) -> Matrices:
    """By QR, which is several times faster than the SVD of numpy.linalg.pinv."""
    if matrices.shape[1] == matrices.shape[2]:
        return inverse(matrices)
    basis, triangle = np.linalg.qr(matrices)
    return np.asarray(np.linalg.solve(triangle, adjoint(basis)), np.complex128)


class RoomFilters(NamedTuple):
    """Filters as they act on the microphones, whatever those hear."""

    stft: Stft
    demixing: Matrices  # (bin, source, microphone)
    mixing: Matrices  # (bin, microphone, source)

    @staticmethod
    def of(demixer: Demixer, sources: int) -> RoomFilters:
        data, filters = demixer
        whitening = _left_inverse(data.colouring)
        return RoomFilters(
            data.stft,
            filters.demixing[:, :sources] @ whitening,
            data.colouring @ filters.mixing[..., :sources],
        )

    def on(self, audio: Floats, most: int | None = None) -> Demixer:
        """As they were learnt or, to be updated further, within the `most` strongest directions."""
        data = analyse(audio, self.stft, most)
        demixing = self.demixing @ data.colouring
        mixing = _left_inverse(demixing) if most else _left_inverse(data.colouring) @ self.mixing
        return Demixer(data, Filters(demixing, mixing, np.zeros(data.bins)))


FilterBank = list[RoomFilters]  # through one or more windows, whose stems are averaged
