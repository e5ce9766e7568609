"""What the user asked for, in layers: defaults, then a preset, then flags."""

from dataclasses import dataclass, field
from typing import Any

from bsscli.base.errors import SettingsError
from bsscli.base.sizes import LONGEST_WINDOW, SHORTEST_WINDOW, fast_size
from bsscli.settings import preset_files
from bsscli.settings.common import Framing
from bsscli.settings.declaration import Values, declared, find, flag
from bsscli.settings.kinds import Span

MOST_OVERLAP = 64


@dataclass(frozen=True)
class Request:
    flags: Values = field(default_factory=dict)
    preset: Values = field(default_factory=dict)

    @property
    def given(self) -> Values:
        return self.preset | self.flags

    def require(self, *names: str) -> None:
        if missing := [flag(name) for name in names if name not in self.given]:
            raise SettingsError(f"{' and '.join(missing)} must be given.")

    def refuse_flags(self, idle: dict[str, str]) -> None:
        """`idle` gives the reason why each of some options would have no effect."""
        for name in sorted(idle.keys() & self.flags.keys()):
            raise SettingsError(f"{flag(name)} {idle[name]}.")

    @staticmethod
    def parse(settings: type, options: dict[str, Any], preset: str | None) -> Request:
        """Options are text, as flags give them, or Python values that print as such."""
        known, flags = declared(settings), {}
        for spelling, value in options.items():
            name = find(spelling, known)
            items = value if isinstance(value, list | tuple) else [value]
            if value is not None and items:
                text = known[name].kind.separator.join(map(str, items))
                flags[name] = known[name].parse(text, flag(name))
        return Request(flags, {} if preset is None else preset_files.load(preset, known))


def frame_sizes(window: Span, hop: Span | None, rate: int) -> tuple[int, int]:
    """Window and hop in samples. A duration moves to the nearest size that transforms quickly."""
    exact = window.samples(rate)
    if not SHORTEST_WINDOW <= exact <= LONGEST_WINDOW:
        raise SettingsError(
            f"--window {window} is {exact} samples; "
            f"it must be {SHORTEST_WINDOW} to {LONGEST_WINDOW}."
        )
    size = fast_size(exact) if window.unit else exact
    if hop is None:
        return size, size // 4
    step = hop.samples(rate)
    if hop.unit and window.unit:  # keep the overlap that was asked for
        step = int(size * hop.samples(1 << 30) / window.samples(1 << 30) + 1e-3)
    least, most = -(-size // MOST_OVERLAP), size // 2
    if not least <= step <= most:
        reason = "could not be inverted well" if step > most else "would only waste memory"
        raise SettingsError(
            f"--hop {hop} {reason}: with a window of {size} samples it must be {least} to {most}."
        )
    return size, step


def check_frames(framing: Framing) -> None:
    """Lengths in samples can be judged before the rate is known."""
    window, hop = framing.window, framing.hop
    if window and not window.unit and not (hop and hop.unit):
        frame_sizes(window, hop, rate=1)
