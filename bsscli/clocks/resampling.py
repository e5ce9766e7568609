"""Read a track at the instants of another clock."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, repeat

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.base.threads import in_parallel
from bsscli.clocks.clock import Clock, Run
from bsscli.dsp.segments import Reader
from bsscli.kernels.interpolation import interpolate_rows

# Errors stay 100 dB down to 0.45 of the rate, which is 20 kHz at 44.1.
REACH, PHASES, KAISER = 32, 512, 10.0
BLOCK = 1 << 16


@cache
def _sinc_table() -> Floats:
    distance = np.arange(1 - REACH, REACH + 1) - np.arange(PHASES + 1)[:, None] / PHASES
    taper = np.i0(KAISER * np.sqrt(1 - (distance / REACH) ** 2)) / np.i0(KAISER)
    table: Floats = (np.sinc(distance) * taper).astype(np.float32)
    return table


def span_of(positions: Doubles) -> tuple[int, int]:
    """The samples that `interpolated` needs for these rising positions."""
    return int(np.floor(positions[0])) + 1 - REACH, int(np.floor(positions[-1])) + 2 + REACH


def interpolated(span: Floats, positions: Doubles) -> Floats:
    """Values between the samples of (channel, sample) audio, cut as `span_of` says."""
    out = np.empty((len(span), len(positions)), np.float32)
    arguments = np.ascontiguousarray(span, np.float32), positions - np.floor(positions[0])
    in_parallel(interpolate_rows, len(positions), 4 * out.size, *arguments, _sinc_table(), out)
    return out


class _Tape:
    """A stream with silence before and after it, which only moves forwards."""

    def __init__(self, blocks: Iterator[Floats]) -> None:
        first = next(blocks)
        self.silence = np.zeros((len(first), BLOCK), first.dtype)
        self._reader = Reader(chain([self.silence, first], blocks, repeat(self.silence)))
        self._reader.position = -BLOCK

    def read(self, start: int, stop: int) -> Floats:
        # A run's first samples may need a few of those that ended the run before it.
        while (behind := start - 4 * REACH - self._reader.position) > 0:
            self._reader.drop(self._reader.peek(min(behind, BLOCK)).shape[1])
        return self._reader.peek(stop - self._reader.position)[:, start - self._reader.position :]


def extent(run: Run, own_rate: int, rate: int) -> tuple[int, int]:
    """A run's first sample and its end, on the common clock."""
    if run.steady and own_rate == rate:
        start, stop = np.rint(run.own[[0, -1]] * rate) + round(run.lags[0] * rate)
    else:
        start, stop = np.ceil(run.common[[0, -1]] * rate - 1e-3)
    return int(start), int(stop)


def retimed(
    blocks: Iterator[Floats], clock: Clock, own_rate: int, rate: int, span: range
) -> Iterator[Floats]:
    """A span of the common clock's samples, in blocks. Steady runs are copied bit for bit."""
    tape = _Tape(blocks)
    extents = [extent(run, own_rate, rate) for run in clock.runs]
    for first in span[::BLOCK]:
        block = np.zeros_like(tape.silence[:, : span.stop - first])
        for run, (start, stop) in zip(clock.runs, extents, strict=True):
            start, stop = max(start, first), min(stop, first + block.shape[1])
            if start >= stop:
                continue
            if run.steady and own_rate == rate:
                shift = round(run.lags[0] * rate)
                part = tape.read(start - shift, stop - shift)
            else:
                instants = np.arange(start, stop, dtype=np.float64)
                positions = np.interp(instants, run.common * rate, run.own * own_rate)
                part = interpolated(tape.read(*span_of(positions)), positions)
            block[:, start - first : stop - first] = part
        yield block
