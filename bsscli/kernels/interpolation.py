"""Band-limited interpolation at arbitrary positions."""

import numpy as np

from bsscli.base.arrays import Doubles, Floats
from bsscli.kernels.elementary import ZERO
from bsscli.kernels.jit import kernel


@kernel
def interpolate_rows(
    start: int, stop: int, audio: Floats, positions: Doubles, table: Floats, out: Floats
) -> None:
    """Filter the samples from each position's whole part on, with the taps for its fraction."""
    phases, taps = len(table) - 1, table.shape[1]
    for channel in range(len(audio)):
        row = audio[channel]
        for n in range(start, stop):
            whole = int(positions[n])
            scaled = (positions[n] - whole) * phases
            phase = int(scaled)
            part = np.float32(scaled - phase)
            total = ZERO
            for tap in range(taps):
                low = table[np.uintp(phase), tap]
                weight = low + part * (table[np.uintp(phase + 1), tap] - low)
                total += weight * row[np.uintp(whole + tap)]
            out[channel, n] = total
