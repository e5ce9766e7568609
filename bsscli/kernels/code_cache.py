"""Where compiled kernels are kept. Whatever is wrong there costs a compilation, never the run."""

import hashlib
import inspect
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
from llvmlite import binding
from numba.core import caching
from numba.core.runtime import rtsys

CHECK = 8  # bytes at the end of each file


@cache
def _folder() -> Path:
    """Numba notices changes to a kernel's own file only, not to helpers that it imports.

    The processor is included because unlike machines that share a home folder could otherwise
    race for one cache entry.
    """
    digest = hashlib.sha256(binding.get_host_cpu_features().flatten().encode())
    digest.update(binding.get_host_cpu_name().encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("bss")
    return Path(root, digest.hexdigest()[:16]).absolute()


def _check_of(content: bytes) -> bytes:
    return len(content).to_bytes(CHECK // 2) + zlib.crc32(content).to_bytes(CHECK // 2)


def _is_intact(path: str) -> bool:
    """Damaged machine code would crash the process, so it must not be loaded."""
    with suppress(OSError):
        content = Path(path).read_bytes()
        size = int.from_bytes(content[-CHECK : -CHECK // 2])
        return size > 0 and content[-CHECK:] == _check_of(content[-CHECK - size : -CHECK])
    return False


class _Locator:
    """Numba's own fall back on other folders, and refuse one that can only be read."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @classmethod
    def from_function(cls, function: Callable[..., Any], _source: str) -> _Locator:
        return cls(function)

    def get_cache_path(self) -> str:
        return str(_folder())

    def ensure_cache_path(self) -> None:
        _folder().mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> int:
        return _source_check(inspect.getfile(self._function))

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)


@cache
def _source_check(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    def _dump(self, value: object) -> bytes:
        content: bytes = super()._dump(value)
        return content + _check_of(content)  # unpickling stops before it

    def _load_index(self) -> Any:
        with suppress(Exception):  # the version at its start is outside the check
            if _is_intact(self._index_path):
                return super()._load_index()
        return {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_intact(self._data_path(name)) else None


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class CodeCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: object, context: object) -> Any:
        """Numba's own first loads all that it can compile, which takes a quarter of a second.

        Machine code needs only the memory manager. A compilation still loads the rest.
        """
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
