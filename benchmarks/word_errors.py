"""Word errors of Whisper on the true turns of meetings. Needs torch, transformers and jiwer."""

import hashlib
import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import jiwer
import numpy as np
import platformdirs
from common import BSS, cases, heading, parser, read, row
from transformers import WhisperForConditionalGeneration, WhisperProcessor

MODEL, RATE = "openai/whisper-base", 16000
# Whisper takes as long over one word as over 30 s, so it hears a talker's turns in a row.
PASSAGE_SECONDS, PAUSE_SECONDS, MARGIN_SECONDS = 24, 0.4, 0.1
MOST_TOKENS = 130  # more than anyone says in a passage; it ends Whisper's loops
TRANSCRIPTS = platformdirs.user_cache_path("bss-benchmarks") / MODEL


@cache
def processor():
    return WhisperProcessor.from_pretrained(MODEL)


@cache
def whisper():
    return WhisperForConditionalGeneration.from_pretrained(MODEL)


def transcribed(clips):
    file = TRANSCRIPTS / hashlib.sha256(np.concatenate(clips).tobytes()).hexdigest()
    if not file.exists():
        heard = processor()(
            clips, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True
        )
        tokens = whisper().generate(**heard, language="en", max_new_tokens=MOST_TOKENS)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(processor().batch_decode(tokens, skip_special_tokens=True)))
    return json.loads(file.read_text())


def passages(turns_file):
    """Each is a talker, the slices of some of their turns, and the words of those."""
    found, seconds = [], 0
    lines = [line.split("\t") for line in turns_file.read_text().splitlines()]
    for number, start, stop, words in sorted(lines, key=lambda line: line[0]):
        talker = int(number) - 1
        start, stop = max(float(start) - MARGIN_SECONDS, 0), float(stop) + MARGIN_SECONDS
        seconds += stop - start + PAUSE_SECONDS
        if not found or found[-1][0] != talker or seconds > PASSAGE_SECONDS:
            found.append((talker, [], []))
            seconds = stop - start + PAUSE_SECONDS
        found[-1][1].append(slice(round(start * RATE), round(stop * RATE)))
        found[-1][2].append(words)
    return found


def errors(tracks, case, spoken):
    """Wrong words and all words, when each talker is heard on the track most like them."""
    likeness = abs(case.sources @ tracks.T) / (np.linalg.norm(tracks, axis=1) + 1e-9)
    own, pause = tracks[likeness.argmax(axis=1)], (0, round(PAUSE_SECONDS * RATE))
    clips = [
        np.concatenate([np.pad(own[talker, turn], pause) for turn in turns])
        for talker, turns, _ in spoken
    ]
    plain = processor().tokenizer.normalize
    said = [plain(" ".join(words)) for _, _, words in spoken]
    found = jiwer.process_words(said, [plain(text) for text in transcribed(clips)])
    missed = found.substitutions + found.deletions
    return np.array([missed + found.insertions, missed + found.hits])


def stems(program, mix, *options):
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "separate", mix, *options, "-o", folder, "-q"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return np.array([read(path)[0][0] for path in sorted(Path(folder).glob("*/source*"))])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--cases", default="*", help="a pattern for their names")
    arguments.add_argument("--other", help="another bss to compare; it is told how many talk")
    arguments.add_argument("--presets", nargs="+", default=["transcribe"])
    asked = arguments.parse_args()
    other = ["Other bss"] * bool(asked.other)
    heading("Word errors, %", "Words", "Microphone 1", *other, *asked.presets, "True sources")
    totals = 0
    for case in cases(asked.corpus / "meeting", asked.cases):
        folder, count = asked.corpus / "meeting" / case.name, str(len(case.sources))
        runs = [(asked.other, "-n", count, "--ref-mic", "1")] * len(other)
        runs += [(BSS, "--preset", preset) for preset in asked.presets]
        separated = [stems(program, folder / "mix.flac", *options) for program, *options in runs]
        spoken = passages(folder / "turns.tsv")
        counts = np.array(
            [errors(tracks, case, spoken) for tracks in [case.mix[:1], *separated, case.sources]]
        )
        row(case.name, counts[0, 1], *100 * counts[:, 0] / counts[:, 1])
        totals = totals + counts
    row("All", totals[0, 1], *100 * totals[:, 0] / totals[:, 1])


if __name__ == "__main__":
    main()
