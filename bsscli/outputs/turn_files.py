"""Who sounds when, for diarisation tools and for editors."""

from bsscli.dsp.turns import Turn


def rttm(turns: list[Turn], track: str) -> bytes:
    name = "_".join(track.split()) or "_"  # fields are split at white space
    return "".join(
        f"SPEAKER {name} 1 {start:.3f} {stop - start:.3f} <NA> <NA> source{source + 1} <NA> <NA>\n"
        for source, start, stop in turns
    ).encode(errors="replace")


def audacity_labels(turns: list[Turn]) -> bytes:
    return "".join(
        f"{start:.3f}\t{stop:.3f}\tsource{source + 1}\n" for source, start, stop in turns
    ).encode()
