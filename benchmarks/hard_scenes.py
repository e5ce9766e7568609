"""Simulate conversations in rooms that played no part in the measured scenes.

People walk or change seats, doors slam, eight people talk, and one meeting lasts an hour. Cases are
laid out as docs/benchmarks.md describes. VOICES holds utterances at 16 kHz, named TALKER-*.flac.
"""

import argparse
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile
from scipy.signal import lfilter, oaconvolve

RATE = 16000
# name: talkers, microphones, seconds, what is special
CASES = {
    "simulated/2-at-2": (2, 2, 90, ""),
    "simulated/3-at-3-polite": (3, 3, 120, "polite"),
    "simulated/4-at-2": (4, 2, 120, ""),
    "simulated/3-at-4-doors": (3, 4, 100, "doors"),
    "simulated/3-at-4-seat": (3, 4, 150, "seat"),
    "simulated/2-at-4-walk": (2, 4, 100, "walk"),
    "simulated/8-at-6": (8, 6, 240, ""),
    "hour/5-at-4": (5, 4, 3600, ""),
}


class Room:
    def __init__(self, microphones, random):
        self.size = random.uniform((5, 4.5, 2.6), (8, 6.5, 3.2))
        self.echo = random.uniform(0.25, 0.55)
        self.centre = self.size * (0.47, 0.52, 0) + (0, 0, 0.8)
        self.microphones = np.array(
            [self.around(2 * np.pi * n / microphones, 0.07, 0) for n in range(microphones)]
        ).T

    def around(self, angle, distance, height=0.4):
        return self.centre + np.array([distance * np.cos(angle), distance * np.sin(angle), height])

    def response(self, place):
        absorption, order = pra.inverse_sabine(self.echo, self.size)
        room = pra.ShoeBox(
            self.size,
            RATE,
            materials=pra.Material(absorption),
            max_order=min(order, 25),
            use_rand_ism=True,
            max_rand_disp=0.05,
        )
        room.add_source(place).add_microphone_array(self.microphones).compute_rir()
        return np.array([np.pad(taps[0], (0, RATE))[: RATE // 2] for taps in room.rir])


def turns_of(voices, seconds, polite, random):
    """(talker, first sample, audio). Polite talkers never overlap."""
    at, ends, waiting = RATE, np.zeros(len(voices), int), list(range(len(voices)))
    who = waiting.pop(0)
    while (at := max(at, ends[who] + RATE // 5)) + len(audio := next(voices[who])) < seconds * RATE:
        yield who, at, audio
        ends[who] = at + len(audio)
        gap = random.uniform(0 if polite else -1.5, 1.5)
        at = max(at + len(audio) // 2, ends.max() + int(gap * RATE))
        who = waiting.pop(0) if waiting and random.random() < 0.7 else random.integers(len(voices))
        waiting = [other for other in waiting if other != who]


def add(target, at, audio, response):
    heard = oaconvolve(audio[None], response, axes=1)[:, : target.shape[1] - at]
    target[:, at : at + heard.shape[1]] += heard[: len(target)]


def make(folder, takes, talkers, microphones, seconds, special, random):
    room, voices = Room(microphones, random), []
    for name in random.permutation(sorted(takes))[:talkers]:
        audio = [soundfile.read(path)[0] for path in random.permutation(takes[name])]
        gain = 10 ** (random.uniform(-4, 4) / 20) / np.concatenate(audio).std()
        voices.append(cycle([gain * each for each in audio]))
    angles = (
        2 * np.pi * (np.arange(talkers + 1) + random.uniform(0, 0.5, talkers + 1)) / (talkers + 1)
    )
    seats = [room.response(room.around(angle, random.uniform(0.9, 1.8))) for angle in angles]
    steps = np.linspace(-1.3, 0.3, 17) if special == "walk" else ()
    path = [room.response(room.around(angles[0] + step, 1.6)) for step in steps]
    mix = np.zeros((microphones, seconds * RATE), np.float32)
    sources, rows = np.zeros((talkers, seconds * RATE), np.float32), []
    for who, at, audio in turns_of(voices, seconds, special == "polite", random):
        pieces = [
            (audio, seats[-1 if special == "seat" and who == 0 and at > mix.shape[1] / 2 else who])
        ]
        if path and who == 0:  # to and fro at half a metre a second
            where = abs((at + np.arange(len(audio))) / RATE * 3 % 32 - 16)
            pieces = [
                (audio * np.maximum(1 - abs(where - n), 0), step) for n, step in enumerate(path)
            ]
        for piece, response in pieces:
            add(mix, at, piece, response)
            add(sources[who : who + 1], at, piece, response[:1])
        rows.append(f"{who + 1}\t{at / RATE:.3f}\t{(at + len(audio)) / RATE:.3f}\t\n")
    level = mix[0].std()
    for at in random.integers(mix.shape[1] - RATE, size=12) if special == "doors" else ():
        bang = random.normal(size=RATE // 3) * np.exp(
            -np.arange(RATE // 3) / random.uniform(300, 1500)
        )
        add(mix, at, 5 * bang, seats[-1])
    for channel in mix:
        hiss = lfilter([1], [1, -0.9], random.standard_normal(len(channel), np.float32))
        channel += 0.06 * level * hiss / hiss.std()
    gain = 0.7 / abs(mix).max()
    folder.mkdir(parents=True, exist_ok=True)
    for name, audio in {
        "mix": mix.T,
        **{f"source{n}": s for n, s in enumerate(sources, 1)},
    }.items():
        soundfile.write(folder / f"{name}.flac", gain * audio, RATE, "PCM_24")
    (folder / "turns.tsv").write_text("".join(rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voices", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sets", default="simulated")
    arguments, takes = parser.parse_args(), defaultdict(list)
    for path in sorted(arguments.voices.glob("*.flac")):
        takes[path.stem.split("-")[0]].append(path)
    for number, (name, details) in enumerate(CASES.items()):
        if name.split("/")[0] in arguments.sets.split(","):
            pra.random.seed(arguments.seed)
            make(
                arguments.out / name,
                takes,
                *details,
                np.random.default_rng([arguments.seed, number]),
            )


if __name__ == "__main__":
    main()
