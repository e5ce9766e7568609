"""The settings of `bss declick` and `bss inpaint`."""

from dataclasses import dataclass

from bsscli.base.errors import SettingsError
from bsscli.settings.common import MOST_ITERATIONS, Framing, Reporting
from bsscli.settings.declaration import Values, setting
from bsscli.settings.kinds import Choice, File, Real, Switch, Whole
from bsscli.settings.request import Request, check_frames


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
        7.0,
        Real(3, 1000),
        "Scales the bar for clicks, which suits itself to the record. Lower finds more.",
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
    tones: bool = setting(
        True,
        Switch(),
        "First subtract beeps and chirps as sinusoids. Without, the model works alone.",
    )
    components: int = setting(20, Whole(1, 256, metavar="K"), "Rank of an NMF model.")
    iterations: int = setting(25, Whole(1, MOST_ITERATIONS), "Iterations of its fit.")


@dataclass(frozen=True)
class InpaintSettings(RepairFiles, Framing, Inpainting):
    pass


RepairSettings = DeclickSettings | InpaintSettings


def repair_settings(kind: type[RepairSettings], request: Request, marked: bool) -> RepairSettings:
    """With the defaults that depend on whether the damage is marked, and checked as a whole."""
    if marked:
        request.refuse_flags({"threshold": "has no effect with --labels"})
    if kind is DeclickSettings:
        return DeclickSettings(**request.given)
    defaults: Values = {"method": "weighted-nmf"} if marked else {}
    settings = InpaintSettings(**defaults | request.given)
    check_frames(settings)
    if settings.method == "weighted-nmf" and not marked:
        raise SettingsError("weighted-nmf must be told where the damage is. Give --labels.")
    if settings.method == "rpca":
        request.refuse_flags({"components": "is not used by rpca, which finds its own rank"})
    return settings
