"""The settings of `bss separate`."""

from dataclasses import dataclass

from bsscli.settings.common import (
    MOST_ITERATIONS,
    MOST_SOURCES,
    Excerpt,
    Framing,
    Reporting,
    StemFiles,
)
from bsscli.settings.declaration import setting
from bsscli.settings.kinds import Choice, File, Files, Real, Seconds, Switch, Whole
from bsscli.settings.methods import METHODS
from bsscli.settings.phase_settings import PhaseSettings

MOST_VOICES = 5
GROUPINGS = {
    "notes": "each source is one unchanging sound",
    "melodies": "each source plays one note at a time, and they keep their order of pitch",
    "layers": "low notes, short strokes, held sounds and a leading line, as in a band",
    "position": "the sources differ between channels",
}


@dataclass(frozen=True)
class Separating:
    method: str = setting(
        "auto",
        Choice(("auto", *METHODS)),
        "Separation method. auto chooses from the independent channels and the sources.",
        "-m",
    )
    sources: int = setting(
        0,
        Whole(1, MOST_SOURCES),
        "Number of stems. Default: counted or, failing that, one for each channel, from 2 to 8.",
        "-n",
    )
    plain: bool = setting(
        False, Switch(), "Run the named method alone, as published, with none of the stages of bss."
    )
    beta: float = setting(
        1.0, Real(0, 1, True, "B"), "Shape of the source law: 1 is Gaussian, 0.5 Laplace."
    )
    domain: float = setting(
        1.0, Real(0, 100, True, "D"), "The source scale is the NMF product to this power."
    )
    bands: int | None = setting(
        8,
        Whole(1, 1 << 20, "all", "K|all"),
        "Equal bands whose bins share a scale, or one per bin.",
    )
    components: int | None = setting(
        None, Whole(1, 256, "auto", "K"), "NMF bases per source. Default: to suit the grouping."
    )
    dof: float = setting(
        10.0, Real(0.01, 1e9, metavar="NU"), "Degrees of freedom of Student's t: 1 is Cauchy."
    )
    iterations: int = setting(
        15,
        Whole(1, MOST_ITERATIONS),
        "Iterations of the main solver. Given without --tolerance, all of them run.",
    )
    tolerance: float = setting(
        0.001,
        Real(0, 1),
        "Stop the main solver when an iteration gains less, per bin and source. 0 never stops it.",
    )
    warm_start: int = setting(
        0, Whole(0, MOST_ITERATIONS), "First run this many iterations with beta = 1."
    )
    robust_start: bool = setting(True, Switch(), "Start from a coarser, more reliable model.")
    align: bool = setting(True, Switch(), "Polish each bin alone, and match sources across bins.")
    refine: bool = setting(True, Switch(), "Estimate again through other windows.")
    rounds: int = setting(
        3, Whole(1, 100), "Rounds of that refinement, and steps of the Wiener filter."
    )
    starts: int = setting(
        1,
        Whole(1, 32),
        "Separations whose mean guides that refinement. Default: 3 for 3 to 6 sources, else 1.",
    )
    windows: int = setting(
        1,
        Whole(1, 32),
        "Separate through windows of this many lengths, and blend the cleanest results.",
    )
    post_filter: bool = setting(
        True, Switch(), "Mask what is left of other sources. Without it the stems are linear."
    )
    divergence: str = setting("kl", Choice(("is", "kl", "euclidean")), "The cost of NMF.")
    update: str = setting(
        "mm", Choice(("mm", "me", "naive")), "Lévy NMF's rule. naive can diverge."
    )
    grouping: str = setting("auto", Choice(("auto", *GROUPINGS)), "How components form sources.")
    guide: float = setting(
        0.8,
        Real(0, 1),
        "Share of the grouping's own sketch in the magnitudes; 0 is the model alone.",
    )
    weights: str | None = setting(
        None, File(), "A .npy array of one weight for each bin and frame; 0 ignores a bin."
    )
    sparsity: float = setting(1e-5, Real(0, 1), "Weight of sparse activations.")
    consistency: float = setting(0.0, Real(0, 1000), "Weight of the components' consistency.")
    unwrapping: float = setting(0.0, Real(0, 1000), "Weight of the unwrapping constraint.")
    repetition: float = setting(0.0, Real(0, 1000), "Weight of the repetition constraint.")
    order: int = setting(1, Whole(1, 4), "Past frames that predict each band.")
    tau: float = setting(1.0, Real(0, 1000), "Weight of the prior on unwrapped phases.")
    phase_iterations: int | None = setting(
        None,
        Whole(1, MOST_ITERATIONS),
        "Iterations of each --phase method. Default: its own number.",
    )
    example: tuple[str, ...] = setting(
        (), Files(), "A recording of one source alone; once per source. Stems follow their order."
    )
    dereverb: bool = setting(
        False, Switch(), "Also take the echo off the stems, into the residual."
    )
    turns: bool = setting(
        False,
        Switch(),
        "Also write who sounds when, as turns.rttm and as Audacity labels in turns.txt.",
    )
    segment: float | None = setting(
        None,
        Seconds(),
        "Most audio to separate at once. Default: up to 63 s, by the channels and the rate.",
    )
    follow: bool = setting(True, Switch(), "Look for sources or microphones that move, and say so.")
    save_model: str | None = setting(
        None, File(), "Keep the demixing filters or dictionaries in this file.", recorded=False
    )
    model: str | None = setting(None, File(), "Apply kept filters or dictionaries.")


# Dataclasses list the fields of their last base first.
@dataclass(frozen=True)
class SeparateSettings(Reporting, StemFiles, Excerpt, Framing, PhaseSettings, Separating):
    pass
