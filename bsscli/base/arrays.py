"""Array types, and the axis order used everywhere.

Audio is (channel, sample) and a spectrogram is (channel, bin, frame). Stems and their
spectrograms add a leading source axis. Phase recovery and the single-channel models step through
time, and so keep spectrograms as (..., frame, bin). Small matrices stack as (bin, row, column).
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Spectrogram = NDArray[np.complex64]
Matrices = NDArray[np.complex128]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
