"""bss eval"""

import json
from contextlib import ExitStack
from typing import Any

import click

from bsscli.base.journal import Journal
from bsscli.cli.console import print_result, say
from bsscli.settings.common import Excerpt
lazy from bsscli.inputs.recording import FileRecording
lazy from bsscli.inputs.stem_sets import expand_folders, scored_channel
lazy from bsscli.pipelines.scoring import score_recordings

HEADINGS = {"sdr": "SDR", "sir": "SIR", "sar": "SAR", "si_sdr": "SI-SDR"}
HEADINGS |= {f"{name}_improvement": f"{HEADINGS[name]}i" for name in ("sdr", "sir", "si_sdr")}
PATHS: dict[str, Any] = {
    "multiple": True,
    "required": True,
    "metavar": "PATH",
    "type": click.Path(readable=False),
}


def _print_table(found: dict[str, Any]) -> None:
    pairs, mean = found["sources"], found["mean"]
    print_result("".join(f"{HEADINGS[name]:>8}" for name in mean) + "  reference <- estimate")
    labels = [f"{pair['reference']} <- {pair['estimate']}" for pair in pairs]
    lone = [f"{name} <- no estimate" for name in found["unmatched_references"]]
    lone += [f"no reference <- {name}" for name in found["unmatched_estimates"]]
    for pair, label in zip(pairs, labels, strict=True):
        print_result("".join(f"{pair[name]:8.2f}" for name in mean) + f"  {label}")
    for label in lone:
        print_result(f"{'-':>8}" * len(mean) + f"  {label}")
    label = "mean of the matched pairs only" if lone else "mean"
    print_result("".join(f"{value:8.2f}" for value in mean.values()) + f"  {label}")


class Greedy(click.Command):
    """Lets one -r or -e take several paths, as a shell pattern gives them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            if (
                len(spread) > 1
                and spread[-2] in ("-r", "--reference", "-e", "--estimate")
                and not word.startswith("-")
            ):
                spread.append(spread[-2])
            spread.append(word)
        return super().parse_args(ctx, spread)


@click.command("eval", cls=Greedy)
@click.option("-r", "--reference", **PATHS, help="True sources: files or folders. Repeatable.")
@click.option("-e", "--estimate", **PATHS, help="Stems: files or folders. Repeatable.")
@click.option(
    "--mix",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Also give the improvement over this.",
)
@click.option(
    "--ref-mic",
    metavar="N",
    type=click.IntRange(1),
    help="The channel to score. Default: the one that mono stems of bss were made at, or else 1.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def evaluate(
    reference: tuple[str, ...],
    estimate: tuple[str, ...],
    mix: str | None,
    ref_mic: int | None,
    as_json: bool,
) -> None:
    """Score stems against the true sources.

    Prints SDR, SIR and SAR (BSS Eval, 512 taps) and SI-SDR in dB, for the pairing with the best
    mean SIR. A folder stands for its source* files or, if it has none, for all its audio but
    mix, mixture and residual. If there are more or fewer stems than references, the pairing with
    the best mean SDR is scored, and the others are listed as unmatched.
    """
    names = expand_folders(reference), expand_folders(estimate), [mix] if mix else []
    journal = Journal()
    with ExitStack() as stack:
        truths, stems, mixes = ([FileRecording(p, Excerpt(), stack) for p in ps] for ps in names)
        channel = scored_channel(ref_mic, stems, truths + mixes, journal)
        result = score_recordings(truths, stems, mixes[0] if mixes else None, channel)
    for notice in journal.notices:
        say(notice)
    found = {
        "sources": [
            {"reference": names[0][row], "estimate": names[1][column]}
            | {name: values[index] for name, values in result.scores.items()}
            for index, (row, column) in enumerate(result.pairs)
        ],
        "mean": result.mean,
        "unmatched_references": [names[0][row] for row in result.unmatched_references],
        "unmatched_estimates": [names[1][column] for column in result.unmatched_estimates],
        "ref_mic": channel,
    }
    if as_json:
        print_result(json.dumps(found, indent=2))
    else:
        _print_table(found)
