"""Expected failures. Each message names the cause and, where there is one, the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class BssError(Exception):
    """An input could not be processed, or an output could not be written."""

    exit_code = 1


class SettingsError(BssError):
    """A flag or preset is wrong."""

    exit_code = 2


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Make sure that a failure within says which file it is about."""
    try:
        yield
    except BssError as error:
        if str(error).startswith(f"{file}:"):
            raise
        raise type(error)(f"{file}: {error}") from None
