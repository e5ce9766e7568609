"""What --save-model keeps: a NumPy .npz archive of plain arrays."""

import io
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bsscli.base.errors import BssError
from bsscli.base.sizes import LONGEST_WINDOW, SHORTEST_WINDOW
from bsscli.dsp.stft import Stft
from bsscli.inputs.pipes import on_disk
from bsscli.settings.methods import METHODS, Needs
from bsscli.spatial.demixer import FilterBank, RoomFilters
from bsscli.spectral.timbres import Knowledge, Timbres

FORMAT = 1
MOST_BYTES = 1 << 31
_NUMBERS, _LISTS = ("rate", "window", "hop", "channels"), ("kept", "order")
_LEARNT = "learnt/"

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class SavedModel:
    method: str
    rate: int
    window: int
    hop: int
    channels: int
    kept: list[int]  # the independent channels, from 0
    order: list[int]  # the method's output for each stem
    model: FilterBank | Knowledge

    def encoded(self) -> bytes:
        file = io.BytesIO()
        header = {name: getattr(self, name) for name in ("method", *_NUMBERS, *_LISTS)}
        arrays = {_LEARNT + name: values for name, values in _arrays_of(self.model).items()}
        np.savez(file, allow_pickle=False, bss_model=FORMAT, **header, **arrays)
        return file.getvalue()

    @staticmethod
    def read(path: str) -> SavedModel:
        try:
            with zipfile.ZipFile(on_disk(path)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise BssError(f"{path}: a model holds at most {MOST_BYTES >> 30} GiB.")
            with np.load(on_disk(path), allow_pickle=False) as arrays:
                return _decoded(dict(arrays), path)
        except BssError:
            raise
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise BssError(f"{path}: {error.strerror}.") from None
        except Exception:  # zipfile, its codecs and NumPy each fail in ways of their own
            raise BssError(
                f"{path}: damaged, or not a model. Make one with --save-model."
            ) from None


def _arrays_of(model: FilterBank | Knowledge) -> Arrays:
    if isinstance(model, Knowledge):
        assert model.timbres
        return model.timbres._asdict()
    arrays = {"frames": np.array([(each.stft.window, each.stft.hop) for each in model])}
    for index, filters in enumerate(model):
        arrays |= {f"demixing{index}": filters.demixing, f"mixing{index}": filters.mixing}
    return arrays


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _stft(window: int, hop: int) -> Stft:
    _require(SHORTEST_WINDOW <= window <= LONGEST_WINDOW and 0 < hop <= window // 2)
    return Stft(int(window), int(hop))


def _filters(arrays: Arrays, sources: int, channels: int) -> FilterBank:
    bank = []
    for index, (window, hop) in enumerate(arrays["frames"]):
        stft = _stft(window, hop)
        demixing, mixing = (
            arrays[f"{name}{index}"].astype(np.complex128) for name in ("demixing", "mixing")
        )
        _require(demixing.shape == (stft.bins, sources, channels) and demixing.any())
        _require(mixing.shape == (stft.bins, channels, sources) and mixing.any())
        bank.append(RoomFilters(stft, demixing, mixing))
    _require(bank)
    return bank


def _knowledge(arrays: Arrays, sources: int, stft: Stft) -> Knowledge:
    timbres = Timbres(*(arrays[name] for name in Timbres._fields))
    known, _, _, bins = timbres.dictionaries.shape
    _require(known <= sources and bins <= stft.bins and timbres.dictionaries.any())
    _require(timbres.dictionaries.dtype == np.float32 and timbres.dictionaries.min() >= 0)
    _require(timbres.melodic.shape == (known,) == timbres.characters.shape[:-1])
    return Knowledge("examples", timbres)


def _decoded(arrays: Arrays, path: str) -> SavedModel:
    if int(arrays["bss_model"]) > FORMAT:
        raise BssError(
            f"{path}: saved by a later release, in format {arrays['bss_model']}. Upgrade bss."
        )
    rate, window, hop, channels = (int(arrays[name]) for name in _NUMBERS)
    kept, order = ([int(value) for value in arrays[name]] for name in _LISTS)
    learnt = {name.removeprefix(_LEARNT): arrays[name] for name in arrays if _LEARNT in name}
    method = str(arrays["method"])
    _require(sorted(order) == list(range(len(order))) and 0 <= min(kept) <= max(kept) < channels)
    _require(
        all(np.isfinite(values).all() for name, values in learnt.items() if name != "grouping")
    )
    _require(rate > 0 and len(set(kept)) == len(kept))
    stft = _stft(window, hop)
    model: FilterBank | Knowledge = (
        _knowledge(learnt, len(order), stft)
        if METHODS[method].needs is Needs.ONE
        else _filters(learnt, len(order), len(kept))
    )
    return SavedModel(method, rate, window, hop, channels, kept, order, model)
