"""What a user of nara_wpe would run, at the best settings we found: nara_script.py IN OUT"""

import sys

import soundfile
from nara_wpe.utils import istft, stft
from nara_wpe.wpe import wpe_v8

WINDOW, HOP = 1024, 256
TAPS = {1: 30, 2: 24, 8: 8}  # by the number of channels


def tuned_wpe(mix):
    """The first channel of (channel, sample) audio at 16 kHz."""
    spectra = stft(mix, size=WINDOW, shift=HOP).transpose(2, 0, 1)
    dry = wpe_v8(spectra, taps=TAPS[len(mix)], delay=3 if len(mix) == 1 else 4, iterations=3)
    return istft(dry[:, 0].T, size=WINDOW, shift=HOP)[: mix.shape[1]]


if __name__ == "__main__":
    audio, rate = soundfile.read(sys.argv[1], always_2d=True)
    soundfile.write(sys.argv[2], tuned_wpe(audio.T), rate, "FLOAT")
