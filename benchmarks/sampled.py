"""Make mono test cases from a General MIDI SoundFont. Needs fluidsynth on the path.

The sets are `pairs` (one note, another, then both), `duos` (two melodies) and `groups` (bass,
drums, chords and a lead). The seed picks the instruments and the notes.
"""

import argparse
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

RATE, DRUMS, PAUSE = 44100, None, 3
SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
# General MIDI programs, from 0.
STRUCK, BLOWN = (4, 24, 25, 46), (40, 42, 56, 60, 65, 68, 70, 71, 73)
BASSES = (32, 33, 34, 35, 38)
CHORDS = (0, 4, 16, 25, 27, 29, 48)
LEADS = (26, 40, 53, 56, 65, 66, 73)


def midi(events):
    """A file of one track, at a millisecond a tick."""
    track, now = b"", 0
    for seconds, message in sorted(events, key=lambda event: event[0]):
        wait = round(1000 * seconds) - now
        now += wait
        track += bytes([128 | wait >> 14, 128 | wait >> 7 & 127, wait & 127, *map(int, message)])
    track += b"\0\xff\x2f\0"
    return b"MThd" + struct.pack(">IHHH", 6, 0, 1, 500) + b"MTrk" + len(track).to_bytes(4) + track


def play(font, parts, seconds):
    """Each part is a program and its notes: start, length, pitch and velocity."""
    events = []
    for index, (program, notes) in enumerate(parts):
        offset, channel = index * (seconds + PAUSE), 9 * (program is DRUMS)
        events.append((offset, (0xC0 | channel, program or 0)))
        for start, length, pitch, velocity in notes:
            if start < seconds:
                events.append((offset + start, (0x90 | channel, pitch, velocity)))
                events.append((offset + min(start + length, seconds), (0x80 | channel, pitch, 0)))
        events.append((offset + seconds + 1, (0xB0 | channel, 120, 0)))
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "score.mid"), Path(folder, "sound.wav")
        score.write_bytes(midi(events))
        flags = (
            "-niq",
            "-C0",
            "-O",
            "float",
            "-o",
            "synth.dynamic-sample-loading=1",
            "-r",
            str(RATE),
        )
        subprocess.run(["fluidsynth", *flags, "-F", sound, font, score], check=True)
        audio = soundfile.read(sound, dtype="float32")[0].mean(axis=1)
    firsts = np.arange(len(parts)) * (seconds + PAUSE) * RATE
    return np.array([audio[first : first + seconds * RATE] for first in firsts])


def pair(random, index):
    """A third are octaves and a third lie low. Half repeat exactly, and half are played anew."""
    low = random.integers(28, 43) if index % 3 == 1 else random.integers(43, 68)
    interval = 12 if index % 3 == 0 else random.integers(1, 12)
    program = 0 if index % 3 == 1 or index < 12 else random.choice(STRUCK + BLOWN[1:3])
    loose = index % 2

    def note(start, pitch):
        late, short, loud = loose * random.uniform((0, 0, -15), (0.04, 0.3, 15))
        return start + late, 0.9 - short, pitch, 85 + loud

    pitches = random.permutation([low, low + interval])
    name = f"{('octave', 'low', 'other')[index % 3]}-{('exact', 'played')[loose]}"
    return name, [(program, [note(n, pitch), note(2, pitch)]) for n, pitch in enumerate(pitches)]


def in_key(tonic, degree):
    return tonic + 12 * (degree // 7) + SCALE[degree % 7]


def melody(random, tonic, beat, lengths, rests):
    time, degree, notes = 0, 3, []
    while time < 20:
        length = beat * random.choice(lengths)
        degree = np.clip(degree + random.integers(-2, 3), 0, 8)
        if random.random() > rests:
            notes.append((time, 0.97 * length, in_key(tonic, degree), random.integers(75, 105)))
        time += length
    return notes


def duo(random, index):
    tonic, beat = random.integers(46, 54), random.uniform(0.4, 0.7)
    programs = random.choice((40, 56, 68, 71, 73)), random.choice((42, 60, 66, 70))
    return "duo", [
        (program, melody(random, tonic + above, beat, (0.5, 1, 1, 2), 0.05))
        for program, above in zip(programs, (19, 0), strict=True)
    ]


def group(random, index):
    tonic, step = random.integers(28, 37), random.uniform(0.2, 0.33)  # eight steps to a bar
    plucks, strums, kicks = (
        np.flatnonzero((random.random(8) < share) | (np.arange(8) == 0))
        for share in (0.5, 0.35, 0.25)
    )
    bass, chords, drums, cymbal = [], [], [], random.choice((42, 42, 51))
    for bar, root in enumerate(random.integers(0, 6, 8)):

        def note(at, steps, pitch, bar=bar):
            start = (8 * bar + at) * step + random.uniform(0, 0.015)
            return start, 0.9 * steps * step, pitch, random.integers(75, 110)

        for at, steps in zip(plucks, np.diff(plucks, append=8), strict=True):
            bass.append(note(at, steps, in_key(tonic, root + random.choice((0, 0, 0, 2, 4)))))
        for at, steps in zip(strums, np.diff(strums, append=8), strict=True):
            chords += [note(at, steps, in_key(tonic + 24, (root + up) % 7)) for up in (0, 2, 4, 6)]
        drums += [note(at, 1, 36) for at in kicks] + [note(at, 1, 38) for at in (2, 6)]
        drums += [note(at, 1, cymbal) for at in range(8)]
    lead = melody(random, tonic + 24 + 12 * (tonic < 33), step, (1, 1, 2, 3, 4), 0.2)
    programs = random.choice(BASSES), DRUMS, random.choice(CHORDS), random.choice(LEADS)
    return "group", list(zip(programs, (bass, drums, chords, lead), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("font", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    for make, count, seconds in (pair, 24, 3), (duo, 6, 6), (group, 8, 10):
        names, parts = zip(*(make(random, index) for index in range(count)), strict=True)
        played = play(arguments.font, [part for case in parts for part in case], seconds)
        for index, sources in enumerate(np.split(played, count)):
            sources *= 0.03 / sources.std(axis=1, keepdims=True)
            folder = arguments.output / f"{make.__name__}s" / f"{names[index]}-{index:02}"
            folder.mkdir(parents=True, exist_ok=True)
            files = {"mix": sources.sum(axis=0)} | {
                f"source{n}": s for n, s in enumerate(sources, 1)
            }
            for name, audio in files.items():
                soundfile.write(folder / f"{name}.flac", audio, RATE, "PCM_24")


if __name__ == "__main__":
    main()
