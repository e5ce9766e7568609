"""Filters together with the audio that they act on, and their form apart from it."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats, Indices, Matrices
from bsscli.dsp.stft import Stft
from bsscli.recipes.task import Learnt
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
        return np.asarray(np.linalg.inv(matrices), np.complex128)
    basis, triangle = np.linalg.qr(matrices)
    return np.asarray(np.linalg.solve(triangle, basis.conj().swapaxes(1, 2)), np.complex128)


def learnt_from(demixers: list[Demixer]) -> Learnt:
    """The filters as they act on the microphones, whatever those hear."""
    learnt: Learnt = {
        "frames": np.array([(data.stft.window, data.stft.hop) for data, _ in demixers])
    }
    for index, (data, filters) in enumerate(demixers):
        whitening = _left_inverse(data.colouring)
        learnt[f"demixing{index}"] = filters.demixing @ whitening
        learnt[f"mixing{index}"] = data.colouring @ filters.mixing
    return learnt


def windows_of(learnt: Learnt) -> list[int]:
    return [int(window) for window, _ in learnt.get("frames", [])]


def restored(learnt: Learnt, audio: Floats, most: int | None = None) -> list[Demixer]:
    """As they were learnt or, to be updated further, within the `most` strongest directions."""
    demixers = []
    for index, (window, hop) in enumerate(learnt["frames"]):
        data = analyse(audio, Stft(int(window), int(hop)), most)
        demixing = learnt[f"demixing{index}"] @ data.colouring
        mixing = (
            _left_inverse(demixing)
            if most
            else _left_inverse(data.colouring) @ learnt[f"mixing{index}"]
        )
        demixers.append(Demixer(data, Filters(demixing, mixing, np.zeros(data.bins))))
    return demixers
