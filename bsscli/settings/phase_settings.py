"""The settings of phase recovery, and of the two commands that are nothing else."""

from dataclasses import dataclass

from bsscli.settings.common import MOST_ITERATIONS, Framing, Reporting, Running, StemFiles
from bsscli.settings.declaration import declared, setting
from bsscli.settings.kinds import Choice, File, Length, Real, Several, Span, Whole

# Each method, with the settings that only it uses. "iterations" stands for any count of them.
PHASE_METHODS = {
    "auto": (),
    "wiener": (),
    "consistent-wiener": ("iterations", "gamma"),
    "anisotropic-wiener": ("kappa",),
    "pu-iter": ("iterations", "onset_phase"),
    "misi": ("iterations",),
    "griffin-lim": ("iterations", "momentum"),
    "le-roux": ("iterations",),
    "unwrap": (),
}
WITH_MIXTURE = tuple(name for name in PHASE_METHODS if name != "unwrap")
WITHOUT_MIXTURE = "griffin-lim", "le-roux", "unwrap"
WINDOW = Span(93, "ms")
_RATE = Whole(1, 10_000_000, metavar="HZ")
_ITERATIONS = "Iterations of each method. Default: its own number."


def idle_phase_options(chain: tuple[str, ...]) -> dict[str, str]:
    """The options that no method of the chain uses, each with the reason."""
    idle = {}
    for name in {name for names in PHASE_METHODS.values() for name in names}:
        users = [method for method, names in PHASE_METHODS.items() if name in names]
        if not set(users) & set(chain):
            idle[name] = f"is not used by --phase {','.join(chain)}; it is for {', '.join(users)}"
    return idle


@dataclass(frozen=True)
class Momentum:
    momentum: float = setting(0.99, Real(0, 1), "Of griffin-lim; 0 is the plain method.")


@dataclass(frozen=True)
class PhaseSettings(Momentum):
    phase: tuple[str, ...] = setting(
        ("auto",),
        Several(Choice(WITH_MIXTURE), "M[,M...]"),
        "Phase recovery. A list runs in order, each from the last one's result.",
    )
    kappa: float = setting(1.0, Real(0, 100), "Trust in the phase model; 0 is none.")
    gamma: float = setting(100.0, Real(0, 1e6), "Weight of consistency in consistent-wiener.")
    onset_phase: str = setting(
        "mixture",
        Choice(("mixture", "repeated")),
        "Where pu-iter takes onset phases from. repeated suits sampled notes and drums.",
    )


@dataclass(frozen=True)
class Estimating:
    rate: int | None = setting(None, _RATE, "At which the arrays were made. Default: the mix's.")
    iterations: int | None = setting(None, Whole(1, MOST_ITERATIONS), _ITERATIONS)
    residual: str = setting(
        "auto",
        Choice(("auto", "yes", "no"), "WHEN"),
        "Write what the estimates do not cover to a residual. auto does if a source seems missing.",
    )


@dataclass(frozen=True)
class Arrays:
    """How .npy spectrograms were made, besides their window and hop."""

    window_shape: str | None = setting(
        None,
        Choice(("hann", "hamming", "blackman", "sqrt-hann", "boxcar")),
        "Of the arrays' window. torch.stft without a window is boxcar. Default: hann.",
    )
    win_length: Span | None = setting(
        None, Length(), "Of the arrays' window, if shorter than n_fft, which is --window."
    )
    padding: str | None = setting(
        None,
        Choice(("zeros", "reflect", "none")),
        "At the arrays' ends: zeros in librosa, reflect in torch, none for center=False. "
        "Default: zeros.",
    )
    power: int | None = setting(
        None,
        Whole(1, 2),
        "2 if the arrays hold squared magnitudes, as torchaudio's do. Default: 1.",
    )


def idle_refine_options(chain: tuple[str, ...], arrays: bool) -> dict[str, str]:
    about = dict.fromkeys(
        () if arrays else ["rate", *declared(Arrays)],
        "describes arrays, but all estimates are audio",
    )
    return idle_phase_options(chain) | about


@dataclass(frozen=True)
class RefineSettings(Reporting, StemFiles, Arrays, Framing, Estimating, PhaseSettings):
    pass


@dataclass(frozen=True)
class Inverting:
    output: str = setting("", File(), "The audio file to write. Required.", "-o", recorded=False)
    rate: int = setting(0, _RATE, "Sample rate. Required.")
    phase: tuple[str, ...] = setting(
        ("unwrap", "griffin-lim"),
        Several(Choice(WITHOUT_MIXTURE), "M[,M...]"),
        "A list runs in order, each from the last one's result.",
    )
    iterations: int | None = setting(None, Whole(1, MOST_ITERATIONS), _ITERATIONS)
    length: int | None = setting(
        None, Whole(1, 1 << 40), "Samples to write. Default: the fewest that have these frames."
    )


@dataclass(frozen=True)
class InvertSettings(Running, Arrays, Framing, Momentum, Inverting):
    pass
