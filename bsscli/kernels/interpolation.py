"""Band-limited interpolation at evenly spaced positions."""

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.kernels.elementary import ZERO
from bsscli.kernels.jit import kernel

# Constants let the loop over taps unroll, and positions in fixed point halve the rest of the work.
TAPS, PHASES = 64, 256
_SAMPLE_BITS, _PHASE_BITS = 40, 32


@kernel
def interpolate_rows(
    start: int, stop: int, audio: Floats, first: float, step: float, table: Floats, out: Floats
) -> None:
    """Filter the samples from each position's whole part on, with the taps for its fraction.

    `table` is flat. For each phase it holds the taps, and then how the next phase's differ.
    """
    origin, stride = int(first * (1 << _SAMPLE_BITS)), int(step * (1 << _SAMPLE_BITS))
    for channel in range(len(audio)):
        row, result = audio[channel], out[channel]
        for n in range(start, stop):
            position = origin + n * stride
            whole = position >> _SAMPLE_BITS
            taps = (position >> _PHASE_BITS & PHASES - 1) * 2 * TAPS
            part = np.float32(position & (1 << _PHASE_BITS) - 1) * np.float32(0.5**_PHASE_BITS)
            total = ZERO
            for tap in range(TAPS):
                weight = table[taps + tap] + part * table[taps + TAPS + tap]
                total += weight * row[np.uintp(whole + tap)]
            result[np.uintp(n)] = total
