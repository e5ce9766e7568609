"""Magnitude spectrograms in .npy files, laid out as librosa gives them: ([channel,] bin, frame)."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bsscli.base.arrays import Floats
from bsscli.base.errors import BssError
from bsscli.dsp.stft import Stft
from bsscli.inputs.pipes import on_disk

LARGEST = 1e30


def is_magnitudes(path: str) -> bool:
    return Path(path).suffix.lower() == ".npy"


def _librosa_frames(length: int, window: int, hop: int) -> int:
    return (length - window % 2) // hop + 1


def _fitting_frames(bins: int, frames: int, length: int) -> str:
    """Flags under which audio of this length has that shape, if there are any."""
    window = 2 * (bins - 1)
    hops = range(length // frames + 1, min(length // max(frames - 1, 1), window // 2) + 1)
    if not hops:
        return ""
    hop = max(hops, key=lambda hop: (window % hop == 0, hop & -hop))  # the roundest
    return f"--window {window} --hop {hop}"


class MagnitudeFile:
    def __init__(self, path: str) -> None:
        self.path = path
        values = self._mapped()
        if values.dtype.kind not in "fiu":
            remedy = " Save abs() of it." if values.dtype.kind == "c" else ""
            raise BssError(f"{path}: expected real magnitudes, found {values.dtype.name}.{remedy}")
        if values.ndim not in (2, 3) or not values.size:
            raise BssError(f"{path}: expected ([channels,] bins, frames), found {values.shape}.")
        self.shape = values.shape
        self.channels, self.bins, self.frames = (1, *values.shape)[-3:]

    def _mapped(self) -> NDArray[Any]:
        """Mapped anew for each read, so that what was read does not stay in memory."""
        try:
            return np.lib.format.open_memmap(on_disk(self.path), mode="r")
        except OSError as error:
            raise BssError(f"{self.path}: {error.strerror}.") from None
        except (ValueError, EOFError):
            raise BssError(
                f"{self.path}: cut short, or not an array of numbers from numpy.save."
            ) from None

    def check_shape(self, stft: Stft, channels: int, length: int) -> None:
        expected = stft.bins, _librosa_frames(length, stft.window, stft.hop)
        if (self.bins, self.frames) == expected and self.channels in (1, channels):
            return
        if (self.bins, self.frames) == expected:
            remedy = f"The mix has {channels} channel{'s' * (channels > 1)}."
        elif (self.frames, self.bins) == expected:
            remedy = "Transpose it."
        elif flags := _fitting_frames(self.bins, self.frames, length):
            remedy = f"It would fit {flags}."
        else:
            remedy = f"It has --window {2 * (self.bins - 1)}, but no hop fits {length} samples."
        shape = (channels, *expected) if len(self.shape) > 2 else expected
        raise BssError(
            f"{self.path}: expected shape {shape} for window {stft.window} and hop {stft.hop}, "
            f"found {self.shape}. {remedy}"
        )

    def read(self, first: int, count: int) -> Floats:
        """(channel, frame, bin). The last frame stands in for any beyond it."""
        part = self._mapped()[..., first : first + count].reshape(self.channels, self.bins, -1)
        if not (valid := (part >= 0) & (part < np.float64(LARGEST))).all():
            channel, bin_, frame = np.argwhere(~valid)[0]
            value = part[channel, bin_, frame]
            hint = " Decibels must be converted." if value < 0 else ""
            raise BssError(
                f"{self.path}: expected finite, non-negative magnitudes, found {value:g} "
                f"at bin {bin_}, frame {first + frame}.{hint}"
            )
        values = np.array(part.swapaxes(1, 2), np.float32, order="C")
        return np.pad(values, ((0, 0), (0, count - values.shape[1]), (0, 0)), "edge")
