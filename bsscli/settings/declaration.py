"""How a setting is declared: as a field of a frozen dataclass, made by `setting`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from bsscli.base.errors import SettingsError
from bsscli.settings.kinds import Kind, suggestion

Values = dict[str, Any]  # parsed, by field name


@dataclass(frozen=True)
class Setting:
    default: Any
    kind: Kind
    help: str
    short: str
    recorded: bool  # in preset.yaml: it shapes the result, and is not just where or how fast

    def parse(self, text: str, label: str) -> Any:
        try:
            return self.kind.parse(text)
        except ValueError as hint:
            shown = text if len(text) < 60 else text[:57] + "..."
            raise SettingsError(
                f"{label} must be {self.kind.expected}, not {shown!r}.{hint}"
            ) from None


def setting(default: Any, kind: Kind, help: str, short: str = "", recorded: bool = True) -> Any:
    return field(default=default, metadata={"": Setting(default, kind, help, short, recorded)})


def declared(settings: type) -> dict[str, Setting]:
    return {entry.name: entry.metadata[""] for entry in fields(settings)}


def key(name: str) -> str:
    """A field's name as presets and flags spell it."""
    return name.replace("_", "-")


def flag(name: str) -> str:
    return "--" + key(name)


def find(spelling: str, known: Mapping[str, Setting], place: str = "") -> str:
    """The field that a key means, whatever its case or dashes."""
    name = spelling.strip().lower().lstrip("-").replace("-", "_").replace(" ", "_")
    if name not in known:
        hint = suggestion(key(name), map(key, known)) or " Keys are the long option names."
        raise SettingsError(f"{place}unknown key {spelling[:60]!r}.{hint}")
    return name
