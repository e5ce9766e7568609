"""Make the example conversation: three text-to-speech voices around a stereo recorder.

Needs what make_two_voices.py needs, and downloads three Piper voices that were trained on
public-domain recordings (LJ Speech and LibriVox). Piper never speaks a line the same way twice.
"""

from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile
from make_two_voices import RATE, speak
from scipy.signal import lfilter

ROOM, DECAY_SECONDS = (5.5, 4.2, 2.6), 0.35
MICROPHONES = [(2.64, 2.0, 0.9), (2.76, 2.0, 0.9)]
TALKERS = [  # voice, place, dB
    ("en_US-ljspeech-medium", (1.7, 2.5, 1.2), 0),
    ("en_US-john-medium", (2.9, 3.1, 1.25), -1),
    ("en_GB-cori-high", (3.7, 1.6, 1.2), -3),
]
VENT, NOISE_DB = (0.4, 0.5, 2.3), -25  # against the talkers, at the microphones
SCRIPT = [  # talker, seconds after the last line ended, words
    (1, 0.5, "We have the hall on Saturday, but only until four, so we need to start early."),
    (2, 0.3, "I can bring the tables in my van, if somebody helps me to load them."),
    (3, -1.0, "My brother will do that. He owes me a favour, and he lives next door to you."),
    (1, 0.4, "Good. What about the posters? I have not seen a single one in town."),
    (3, -1.2, "They came back from the printer this morning, with the wrong date on them."),
    (2, -1.5, "Oh no, not again. That is the second time this year."),
    (1, 0.3, "Then we will correct them by hand tonight."),
    (2, -0.8, "Fine, I will bring some pens and a cake."),
]


def perform():
    """Each talker's dry track, and the turns."""
    tracks, turns, stop = np.zeros((len(TALKERS), 60 * RATE)), [], 0
    for talker, gap, words in SCRIPT:
        voice, _, decibels = TALKERS[talker - 1]
        speech = speak(voice, words)
        loud = np.flatnonzero(abs(speech) > 0.05)
        start = stop + round(gap * RATE)
        stop = start + loud[-1] - loud[0]
        tracks[talker - 1, start:stop] = speech[loud[0] : loud[-1]] * 10 ** (decibels / 20)
        turns.append(f"{talker}\t{start / RATE:.3f}\t{stop / RATE:.3f}\t{words}\n")
    return tracks[:, : stop + RATE // 2], turns


def main():
    tracks, turns = perform()
    random, length = np.random.default_rng(0), tracks.shape[1]
    absorption, order = pra.inverse_sabine(DECAY_SECONDS, ROOM)
    room = pra.ShoeBox(ROOM, RATE, materials=pra.Material(absorption), max_order=order)
    room.add_microphone_array(np.transpose(MICROPHONES))
    for (_, place, _), track in zip(TALKERS, tracks, strict=True):
        room.add_source(place, signal=track)
    room.add_source(VENT, signal=lfilter([1], [1, -0.9], random.standard_normal(length)))
    *images, rumble = room.simulate(return_premix=True)[..., :length]
    noise = rumble / rumble.std() + 0.1 * random.standard_normal(rumble.shape)
    mix = sum(images) + noise * sum(images).std() * 10 ** (NOISE_DB / 20)
    gain = 0.7 / abs(mix).max()
    folder = Path(__file__).with_name("conversation")
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / "mix.flac", gain * mix.T, RATE)
    for number, image in enumerate(images, 1):
        soundfile.write(folder / f"source{number}.flac", gain * image[0], RATE)
    (folder / "turns.tsv").write_text("".join(turns))


if __name__ == "__main__":
    main()
