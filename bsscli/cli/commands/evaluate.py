"""bss eval"""

import json
from typing import Any

import click

from bsscli.base.errors import BssError
from bsscli.cli.console import print_result
from bsscli.settings.common import MOST_SOURCES

HEADINGS = {"sdr": "SDR", "sir": "SIR", "sar": "SAR", "si_sdr": "SI-SDR"}
HEADINGS |= {f"{name}_improvement": f"{HEADINGS[name]}i" for name in ("sdr", "sir", "si_sdr")}
PATHS: dict[str, Any] = {
    "multiple": True,
    "required": True,
    "metavar": "PATH",
    "type": click.Path(readable=False),
}


def _print_table(pairs: list[dict[str, Any]], mean: dict[str, float]) -> None:
    print_result("".join(f"{HEADINGS[name]:>8}" for name in mean) + "  reference <- estimate")
    labels = [f"{pair['reference']} <- {pair['estimate']}" for pair in pairs]
    for row, label in zip([*pairs, mean], [*labels, "mean"], strict=True):
        print_result("".join(f"{row[name]:8.2f}" for name in mean) + f"  {label}")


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
    default=1,
    help="The channel to score. Default: 1.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
def evaluate(
    reference: tuple[str, ...],
    estimate: tuple[str, ...],
    mix: str | None,
    ref_mic: int,
    as_json: bool,
) -> None:
    """Score stems against the true sources.

    Prints SDR, SIR and SAR (BSS Eval, 512 taps) and SI-SDR in dB, for the pairing with the best
    mean SIR. A folder stands for its source* files or, if it has none, for all its audio but
    mix, mixture and residual.
    """
    from bsscli.dsp import evaluation
    from bsscli.inputs.stem_sets import expand_folders, read_alike

    references, estimates = expand_folders(reference), expand_folders(estimate)
    count = len(references)
    if count != len(estimates):
        raise BssError(
            f"{count} references need as many estimates, but there are {len(estimates)}."
        )
    if count > MOST_SOURCES:
        raise BssError(f"{count} references are too many; the limit is {MOST_SOURCES}.")
    signals = read_alike([*references, *estimates, *filter(None, [mix])], ref_mic)
    table = evaluation.evaluate(
        signals[:count], signals[count : 2 * count], signals[-1] if mix else None
    )
    chosen = table.pop("estimate").astype(int)
    pairs = [
        {"reference": path, "estimate": estimates[chosen[n]]}
        | {name: float(table[name][n]) for name in table}
        for n, path in enumerate(references)
    ]
    mean = {name: float(values.mean()) for name, values in table.items()}
    if as_json:
        print_result(json.dumps({"sources": pairs, "mean": mean}, indent=2))
    else:
        _print_table(pairs, mean)
