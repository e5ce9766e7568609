"""Make the synthetic example: two text-to-speech voices in a simulated room.

Needs piper-tts, huggingface_hub, pyroomacoustics, soundfile and soxr, and downloads two Piper
voices that were trained on public-domain recordings (LJ Speech and LibriVox).
"""

from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

RATE, SECONDS = 16000, 8
ROOM, DECAY_SECONDS = (6.0, 5.0, 2.8), 0.25
MICROPHONES = [(2.94, 1.5, 1.3), (3.06, 1.5, 1.3)]
TALKERS = {
    "en_US-ljspeech-medium": (
        (2.1, 2.4, 1.5),
        "The ferry leaves the harbour at seven, and it takes about an hour to reach the island. "
        "Bring a warm coat, because the wind is cold on deck.",
    ),
    "en_US-john-medium": (
        (3.8, 2.6, 1.6),
        "First peel the apples and cut them into thin slices. Then melt some butter in a wide "
        "pan, and stir in the sugar until it turns brown.",
    ),
}


def speak(voice, text):
    """At unit level. `voice` is Piper's name for it, such as en_US-john-medium."""
    stem = f"en/{voice.replace('-', '/')}/{voice}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", stem + end) for end in ("", ".json"))
    piper = PiperVoice.load(model, config)
    speech = np.concatenate([chunk.audio_float_array for chunk in piper.synthesize(text)])
    return soxr.resample(speech / speech.std(), piper.config.sample_rate, RATE)


def main():
    absorption, order = pra.inverse_sabine(DECAY_SECONDS, ROOM)
    room = pra.ShoeBox(ROOM, RATE, materials=pra.Material(absorption), max_order=order)
    room.add_microphone_array(np.transpose(MICROPHONES))
    for name, (place, text) in TALKERS.items():
        speech = speak(name, text)
        room.add_source(place, signal=np.pad(speech, (0, max(SECONDS * RATE - len(speech), 0))))
    images = room.simulate(return_premix=True)[..., : SECONDS * RATE]
    images = np.rint(images * 25000 / abs(images.sum(axis=0)).max()).astype(np.int16)
    folder = Path(__file__).with_name("two-voices")
    soundfile.write(folder / "mix.flac", images.sum(axis=0, dtype=np.int16).T, RATE)
    for number, image in enumerate(images, 1):
        soundfile.write(folder / f"source{number}.flac", image.T, RATE)


if __name__ == "__main__":
    main()
