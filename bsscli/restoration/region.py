"""A damaged stretch."""

from typing import NamedTuple


class Region(NamedTuple):
    start: int  # samples
    stop: int
    band: tuple[float, float] | None = None  # Hz; None is all of them
    channel: int | None = None  # from 0; None is all of them

    def shifted(self, samples: int) -> Region:
        return self._replace(start=self.start + samples, stop=self.stop + samples)
