"""Read a track at the instants of another clock."""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.base.threads import in_parallel
from bsscli.clocks.clock import Clock, Run
from bsscli.dsp.tape import BLOCK, Tape
from bsscli.kernels.interpolation import PHASES, TAPS, interpolate_rows

# Errors stay 85 dB down to 0.45 of the rate, which is 20 kHz at 44.1.
REACH, KAISER = TAPS // 2, 10.0


@cache
def _sinc_table() -> Floats:
    distance = np.arange(1 - REACH, REACH + 1) - np.arange(PHASES + 1)[:, None] / PHASES
    taper = np.i0(KAISER * np.sqrt(1 - (distance / REACH) ** 2)) / np.i0(KAISER)
    taps = np.sinc(distance) * taper
    return np.stack([taps[:-1], np.diff(taps, axis=0)], axis=1).astype(np.float32).ravel()


def interpolated(
    read: Callable[[int, int], Floats], first: float, step: float, count: int
) -> Floats:
    """Values `step` samples apart, in the (channel, sample) audio that `read` gives spans of."""
    whole = math.floor(first)
    span = read(whole + 1 - REACH, math.floor(first + step * (count - 1)) + 2 + REACH)
    out = np.empty((len(span), count), np.float32)
    arguments = np.ascontiguousarray(span, np.float32), float(first - whole), float(step)
    in_parallel(interpolate_rows, count, 4 * out.size, *arguments, _sinc_table(), out)
    return out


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
    tape = Tape(blocks)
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
                ends = np.interp([start / rate, (stop - 1) / rate], run.common, run.own) * own_rate
                # Within one block the lag is as good as straight.
                step = (ends[1] - ends[0]) / max(stop - start - 1, 1)
                part = interpolated(tape.read, ends[0], step, stop - start)
            block[:, start - first : stop - first] = part
        yield block
