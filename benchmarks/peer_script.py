"""What a user of pyroomacoustics would write: peer_script.py MIX FOLDER ITERATIONS [SOURCES]

ILRMA or, given a count, the faster AuxIVA, which uses spare microphones (OverIVA).
"""

import sys

import pyroomacoustics as pra
import soundfile

mix, rate = soundfile.read(sys.argv[1])
window, iterations = pra.hann(4096), int(sys.argv[3])
spectrogram = pra.transform.stft.analysis(mix, 4096, 1024, win=window)
if sys.argv[4:]:
    separated = pra.bss.auxiva(
        spectrogram, n_src=int(sys.argv[4]), n_iter=iterations, model="gauss"
    )
else:
    separated = pra.bss.ilrma(spectrogram, n_iter=iterations, n_components=2)
synthesis = pra.transform.stft.compute_synthesis_window(window, 1024)
stems = pra.transform.stft.synthesis(separated.squeeze(), 4096, 1024, win=synthesis)
for index, stem in enumerate(stems.reshape(len(stems), -1).T):
    soundfile.write(f"{sys.argv[2]}/peer{index + 1}.wav", stem, rate, "FLOAT")
