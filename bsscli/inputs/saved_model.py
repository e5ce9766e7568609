"""What --save-model keeps: a NumPy .npz archive of plain arrays."""

import io
import zipfile
from dataclasses import dataclass

import numpy as np

from bsscli.base.errors import BssError
from bsscli.recipes.task import Learnt
from bsscli.settings.methods import METHODS

FORMAT = 1
MOST_BYTES = 1 << 31
_NUMBERS, _LISTS = ("rate", "window", "hop", "channels"), ("kept", "order")
_LEARNT = "learnt/"


@dataclass(frozen=True)
class SavedModel:
    method: str
    rate: int
    window: int
    hop: int
    channels: int
    kept: list[int]  # the independent channels, from 0
    order: list[int]  # the method's output for each stem
    learnt: Learnt

    def encoded(self) -> bytes:
        file = io.BytesIO()
        header = {name: getattr(self, name) for name in ("method", *_NUMBERS, *_LISTS)}
        arrays = {_LEARNT + name: values for name, values in self.learnt.items()}
        np.savez(file, allow_pickle=False, bss_model=FORMAT, **header, **arrays)
        return file.getvalue()

    @staticmethod
    def read(path: str) -> "SavedModel":
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise BssError(f"{path}: a model holds at most {MOST_BYTES >> 30} GiB.")
            with np.load(path, allow_pickle=False) as arrays:
                return _decoded(dict(arrays), path)
        except OSError as error:
            raise BssError(f"{path}: {error.strerror}.") from None
        except (zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError):
            raise BssError(
                f"{path}: damaged, or not a model. Make one with --save-model."
            ) from None


def _decoded(arrays: Learnt, path: str) -> SavedModel:
    if int(arrays["bss_model"]) > FORMAT:
        raise BssError(
            f"{path}: saved by a later release, in format {arrays['bss_model']}. Upgrade bss."
        )
    rate, window, hop, channels = (int(arrays[name]) for name in _NUMBERS)
    kept, order = ([int(value) for value in arrays[name]] for name in _LISTS)
    learnt = {name.removeprefix(_LEARNT): arrays[name] for name in arrays if _LEARNT in name}
    method = str(arrays["method"])
    sound = method in METHODS and sorted(order) == list(range(len(order))) and max(kept) < channels
    if not (sound and learnt and all(np.isfinite(values).all() for values in learnt.values())):
        raise ValueError
    return SavedModel(method, rate, window, hop, channels, kept, order, learnt)
