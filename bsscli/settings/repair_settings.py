"""The settings of `bss declick` and `bss inpaint`."""

from dataclasses import dataclass

from bsscli.settings.common import MOST_ITERATIONS, Framing, Reporting
from bsscli.settings.declaration import setting
from bsscli.settings.kinds import Choice, File, Real, Whole


@dataclass(frozen=True)
class RepairFiles(Reporting):
    output: str = setting("", File(), "The repaired file. Required.", "-o", recorded=False)
    removed: str | None = setting(None, File(), "Also write what was taken out.", recorded=False)
    save_labels: str | None = setting(
        None, File(), "Write the damaged regions as an Audacity label file.", recorded=False
    )
    labels: str | None = setting(
        None, File(), "Repair the regions in this Audacity label file, and look for no others."
    )


@dataclass(frozen=True)
class Declicking:
    method: str = setting(
        "ar",
        Choice(("ar", "unwrap", "hrnmf")),
        "The repair: autoregressive interpolation, phase unwrapping or high-resolution NMF.",
        "-m",
    )
    threshold: float = setting(
        7.0, Real(3, 1000), "Standard deviations by which a click stands out. Lower finds more."
    )


@dataclass(frozen=True)
class DeclickSettings(RepairFiles, Declicking):
    pass


@dataclass(frozen=True)
class Inpainting:
    method: str = setting(
        "cauchy-nmf",
        Choice(("cauchy-nmf", "levy-nmf", "rpca", "weighted-nmf", "is-nmf", "kl-nmf")),
        "Model of the clean audio. Default: cauchy-nmf, or weighted-nmf with --labels.",
        "-m",
    )
    threshold: float = setting(
        20.0, Real(2, 1e6), "Factor by which damage stands out. Lower finds more."
    )
    components: int = setting(20, Whole(1, 256, metavar="K"), "Rank of an NMF model.")
    iterations: int = setting(25, Whole(1, MOST_ITERATIONS), "Iterations of its fit.")


@dataclass(frozen=True)
class InpaintSettings(RepairFiles, Framing, Inpainting):
    pass
