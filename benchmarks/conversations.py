"""`bss separate` with no options: quality, counts, turns and the blind estimate; or speed."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from common import BSS, cases, heading, parser, read, row, run
from scipy.optimize import linear_sum_assignment
from scipy.signal import resample_poly

import bsscli
from bsscli.dsp.evaluation import score

COLLAR, STEP = 0.25, 0.01  # seconds
TIMED = "meeting/4-at-8", "meeting/3-at-4-fan", "long/4-at-4"


def paired(case, stems):
    """Each source's SDR improvement and SDR, and its stem. One without a stem gains 0 dB."""
    trace = 1e-9 * np.random.default_rng(0).standard_normal(stems.shape, np.float32)
    sdr = score(case.sources, np.vstack([stems + trace, case.mix[:1]])).sdr
    found, chosen = linear_sum_assignment(sdr[:, :-1], maximize=True)
    own = sdr[:, -1].copy()
    own[found] = sdr[found, chosen]
    return own - sdr[:, -1], own, dict(zip(found, chosen, strict=True))


def true_turns(folder):
    rows = (line.split("\t") for line in (folder / "turns.tsv").read_text().splitlines())
    return [(int(who) - 1, float(start), float(stop)) for who, start, stop, _ in rows]


def diarisation_error(true, found, seconds):
    """Missed, false and confused speech over all speech, with overlap included."""
    times = np.arange(0, seconds, STEP)
    edges = np.sort([time for _, *span in true for time in span])
    times = times[np.searchsorted(edges, times - COLLAR) == np.searchsorted(edges, times + COLLAR)]

    def speaking(turns):
        flags = np.zeros((1 + max(turn[0] for turn in turns), len(times)))
        for who, start, stop in turns:
            flags[who, slice(*np.searchsorted(times, (start, stop)))] = 1
        return flags

    true, found = speaking(true), speaking(found)
    shared = true @ found.T
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return (np.maximum(true.sum(axis=0), found.sum(axis=0)).sum() - right) / true.sum()


def in_own_stem(case, stems, turns, pairing):
    """The share of turns whose talker's stem holds more of them than any other."""
    spans = [(who, slice(int(a * case.rate), int(b * case.rate))) for who, a, b in turns]
    return np.mean(
        [
            (stems[:, span] @ case.sources[who, span]).argmax() == pairing.get(who)
            for who, span in spans
        ]
    )


def measured(folder, case, options):
    result = bsscli.separate(case.mix, case.rate, ref_mic=1, turns=True, **options)
    stems = result.stems[:, 0]
    gains, sdr, pairing = paired(case, stems)
    facts = {
        "gain": gains.mean(),
        "counted": len(stems) == len(case.sources),
        "off": np.nan if result.quality is None else abs(result.quality - sdr.mean()),
        "moves": sum("moved" in notice for notice in result.notices),
        "told": sdr.mean() > 10 and any("-n" in each for each in result.notices[-1:]),
    }
    if (folder / case.name / "turns.tsv").exists():
        turns = true_turns(folder / case.name)
        facts["own"] = in_own_stem(case, stems, turns, pairing)
        facts["error"] = diarisation_error(turns, result.turns, case.mix.shape[1] / case.rate)
    return facts


def peer_gain(case):
    """Told the count. With more talkers than microphones, it separates as many as it can."""
    with tempfile.TemporaryDirectory() as temporary:
        soundfile.write(path := Path(temporary, "mix.wav"), case.mix.T, case.rate, "FLOAT")
        run(*peer_command(path, temporary, case))
        stems = np.array([read(path)[0][0] for path in sorted(Path(temporary).glob("peer*"))])
    stems = np.pad(stems[:, 3072:], ((0, 0), (0, case.mix.shape[1])))[:, : case.mix.shape[1]]
    return paired(case, stems)[0].mean()


def peer_command(path, folder, case):
    script = Path(__file__).with_name("peer_script.py")
    count = min(len(case.sources), len(case.mix))
    return sys.executable, script, path, folder, "20", str(count)


def quality(folders, options, with_peer):
    heading(
        "Set",
        "Cases",
        "SDR improvement, dB",
        "Peer",
        "Counted right",
        "Turns in own stem, %",
        "Diarisation error, %",
        "Error of the estimate, dB",
        "Moves reported",
        "Good runs told to change -n",
    )
    for name in dict.fromkeys(folder.name for folder in folders):
        table, peers = [], []
        for folder in (folder for folder in folders if folder.name == name):
            for case in cases(folder):
                table.append(measured(folder, case, options))
                peers += [peer_gain(case)] if with_peer else []
        columns = {key: [facts[key] for facts in table] for key in table[0]}
        shares = (100 * np.mean(columns[key]) if key in columns else "" for key in ("own", "error"))
        row(
            f"`{name}`",
            len(table),
            np.mean(columns["gain"]),
            np.mean(peers) if peers else "",
            sum(columns["counted"]),
            *shares,
            np.nanmean(columns["off"]),
            sum(columns["moves"]),
            sum(columns["told"]),
        )


def speed(scenes, names, with_peer):
    heading(
        "Case",
        "Rate",
        "Seconds",
        "Times real time",
        "Peak MB",
        "Times the peer",
        "SDR improvement, dB",
    )
    for name in names:
        case = next(cases(scenes, name))
        for factor in 1, 3:
            with tempfile.TemporaryDirectory() as temporary:
                mix = resample_poly(case.mix, factor, 1, axis=1)
                soundfile.write(
                    path := Path(temporary, "mix.wav"), mix.T, factor * case.rate, "PCM_24"
                )
                command = BSS, "separate", path, "--ref-mic", "1", "-q", "-o", temporary
                seconds, peak = min(run(*command) for _ in range(2))
                paths = sorted(Path(temporary, "mix").glob("source*"))
                stems = np.array([resample_poly(read(each)[0][0], 1, factor) for each in paths])
                peer = (
                    run(*peer_command(path, temporary, case))[0] / seconds
                    if with_peer and factor == 1
                    else ""
                )
            pace, gain = case.mix.shape[1] / case.rate / seconds, paired(case, stems)[0].mean()
            row(f"`{name}`", factor * case.rate, seconds, round(pace), round(peak), peer, gain)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=("quality", "speed"))
    arguments.add_argument(
        "names", nargs="*", help="sets for quality, as patterns; cases for speed"
    )
    arguments.add_argument("--peer", action="store_true", help="also run pyroomacoustics' OverIVA")
    arguments.add_argument(
        "--set", nargs=2, action="append", default=[], metavar=("OPTION", "VALUE")
    )
    arguments = arguments.parse_intermixed_args()
    if arguments.part == "speed":
        speed(arguments.corpus, arguments.names or TIMED, arguments.peer)
    else:
        folders = [path for name in arguments.names for path in sorted(arguments.corpus.glob(name))]
        quality(folders, dict(arguments.set), arguments.peer)
