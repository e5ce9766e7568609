"""Magnitude spectrograms, in memory or in .npy files, laid out as ([channel,] bin, frame)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError
from bsscli.dsp.stft import Stft
from bsscli.inputs.pipes import on_disk

LARGEST = 1e30


class Magnitudes:
    def __init__(self, name: str, array: Callable[[], NDArray[Any]]) -> None:
        self.name, self._array = name, array
        values = array()
        if values.dtype.kind not in "fiu":
            remedy = " Take abs() of it." if values.dtype.kind == "c" else ""
            raise BssError(f"{name}: expected real magnitudes, found {values.dtype.name}.{remedy}")
        if values.ndim not in (2, 3) or not values.size:
            raise BssError(f"{name}: expected ([channels,] bins, frames), found {values.shape}.")
        self.shape = values.shape
        self.channels, self.bins, self.frames = (1, *values.shape)[-3:]

    def _check(self, bins: int, frames: int, channels: int, reason: str) -> None:
        if (self.bins, self.frames) != (bins, frames):
            remedy = " Transpose it." if (self.frames, self.bins) == (bins, frames) else ""
            raise BssError(
                f"{self.name}: expected {bins} bins and {frames} frames {reason}, "
                f"found shape {self.shape}.{remedy}"
            )
        if self.channels not in (1, channels):
            raise BssError(
                f"{self.name}: expected {channels} channel(s), found shape {self.shape}."
            )

    def check_like(self, other: Magnitudes, channels: int) -> None:
        self._check(other.bins, other.frames, channels, f"like {other.name}")

    def check_shape(self, stft: Stft, channels: int, length: int) -> None:
        reason = f"for window {stft.window} and hop {stft.hop}"
        self._check(stft.bins, stft.librosa_frames(length), channels, reason)

    def read(self, first: int, count: int) -> Floats:
        """(channel, frame, bin). The frames at the ends stand in for any beyond them."""
        wanted = np.clip(np.arange(first, first + count), 0, self.frames - 1)
        part = self._array()[..., wanted[0] : wanted[-1] + 1].reshape(self.channels, self.bins, -1)
        if not (valid := (part >= 0) & (part < np.float64(LARGEST))).all():
            channel, bin_, frame = np.argwhere(~valid)[0]
            value = part[channel, bin_, frame]
            hint = " Decibels must be converted." if value < 0 else ""
            raise BssError(
                f"{self.name}: expected finite, non-negative magnitudes, found {value:g} "
                f"at bin {bin_}, frame {wanted[0] + frame}.{hint}"
            )
        frames: Floats = (
            np.asarray(part, np.float32).swapaxes(1, 2).take(wanted - wanted[0], axis=1)
        )
        return frames


class MagnitudeFile(Magnitudes):
    def __init__(self, path: str) -> None:
        super().__init__(path, partial(_mapped, path))


def _mapped(path: str) -> NDArray[Any]:
    """Mapped anew for each read, so that what was read does not stay in memory."""
    try:
        return np.lib.format.open_memmap(on_disk(path), mode="r")
    except OSError as error:
        raise BssError(f"{path}: {error.strerror}.") from None
    except ValueError, EOFError:
        raise BssError(f"{path}: cut short, or not an array of numbers from numpy.save.") from None
