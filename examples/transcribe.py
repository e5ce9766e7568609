"""From a meeting to a transcript with speakers: python transcribe.py MEETING [BSS OPTIONS]

Needs torch and transformers, which bss itself does not. Whisper is downloaded on first use.
"""

import json
import subprocess
import sys
from pathlib import Path

import soundfile
import soxr
from transformers import pipeline

WHISPER, WHISPER_RATE = "openai/whisper-base", 16000


def main(meeting, *options):
    command = ["bss", "separate", "--preset", "transcribe", "--json", *options, "--", meeting]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)  # bss has said why
    stems = {Path(stem).stem: Path(stem) for stem in json.loads(done.stdout)["results"][0]["stems"]}
    whisper = pipeline("automatic-speech-recognition", WHISPER)
    # Whisper invents words in silence, so it hears only the turns.
    for line in stems["source1"].with_name("turns.txt").read_text().splitlines():
        start, stop, speaker = line.split("\t")
        rate = soundfile.info(stems[speaker]).samplerate
        first, last = (round(float(time) * rate) for time in (start, stop))
        turn, _ = soundfile.read(stems[speaker], start=first, stop=last, dtype="float32")
        # It needs its timestamps to go on past 30 s.
        heard = whisper(
            soxr.resample(turn, rate, WHISPER_RATE), return_timestamps=len(turn) > 30 * rate
        )
        minutes, seconds = divmod(int(float(start)), 60)
        print(f"[{minutes}:{seconds:02}] {speaker}: {heard['text'].strip()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
