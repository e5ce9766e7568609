"""Presets: YAML files whose keys are the long option names."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import yaml

from bsscli.base.errors import SettingsError
from bsscli.base.text import decoded
from bsscli.settings.declaration import Setting, Values, declared, find, key
from bsscli.settings.kinds import suggestion

FORMAT = 1
MOST_BYTES = 1 << 16
_PACKAGE = Path(__file__).parent.parent
# A wheel holds the presets inside the package; a checkout has them beside it.
FOLDER = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "presets"


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def summary(path: Path) -> str:
    """A bundled preset's first line describes it."""
    return path.read_text("utf-8").splitlines()[0].lstrip("# ")


def locate(name: str) -> Path:
    """A bundled name wins over a file without an extension, which ./NAME still reaches."""
    presets = bundled()
    if name.lower() in presets:
        return presets[name.lower()]
    if not Path(name).exists():
        hint = suggestion(Path(name).stem.lower(), presets) or " 'bss presets' lists them."
        raise SettingsError(f"{name!r} is neither a preset nor a file.{hint}")
    return Path(name)


def _document(path: Path) -> yaml.Node | None:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise SettingsError(f"{path}: a preset is at most {MOST_BYTES // 1024} KB of YAML.")
        # YAML forbids tabs and no-break spaces here, which people type and paste all the same.
        text = decoded(content).expandtabs(2).replace(":\xa0", ": ")
        # Nodes keep their text and line numbers, so values go through the flags' own parsers.
        node: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SettingsError(f"{path}, line {line}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise SettingsError(f"{path}: not readable as text. Save it as UTF-8.") from None
    except RecursionError:
        raise SettingsError(f"{path}: nested too deeply. Write 'key: value' lines.") from None
    return node


def _text(node: yaml.Node, label: str, separator: str = ",") -> str:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    if any("\ufffd" in str(item.value) for item in items if isinstance(item, yaml.ScalarNode)):
        raise SettingsError(f"{label} is not readable as text. Save the file as UTF-8.")
    if not all(isinstance(item, yaml.ScalarNode) for item in items):
        raise SettingsError(f"{label} must be a plain value. Quote text that starts with a brace.")
    return separator.join(item.value for item in items)


def _check_expansion(document: yaml.MappingNode, path: Path) -> None:
    """An alias stands for its whole value, so a short file could mean a vast one."""
    size = 0
    for node in chain.from_iterable(document.value):
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        size += sum(1 + len(item.value) for item in items)
        if size > 2 * MOST_BYTES:
            raise SettingsError(f"{path}: its aliases repeat too much. Write each value once.")


def load(name: str, known: Mapping[str, Setting]) -> Values:
    path = locate(name)
    document = _document(path)
    if document is None or document.tag.endswith(":null"):
        return {}
    if not isinstance(document, yaml.MappingNode):
        raise SettingsError(
            f"{path}: a preset is 'key: value' lines, with a space after the colon."
        )
    _check_expansion(document, path)
    values: Values = {}
    for key_node, node in document.value:
        place = f"{path}, line {key_node.start_mark.line + 1}: "
        field = find(_text(key_node, place + "a key"), known, place)
        if node.tag.endswith(":null"):
            continue
        label = place + key(field)
        value = known[field].parse(_text(node, label, known[field].kind.separator), label)
        if values.setdefault(field, value) != value:
            raise SettingsError(f"{place}{key(field)} is set twice, to different values.")
    return values


def recorded(settings: object, omit: frozenset[str] = frozenset()) -> Values:
    """The settings that shape a result, keyed and valued as in a preset."""
    values = {
        key(name): entry.kind.dump(getattr(settings, name))
        for name, entry in declared(type(settings)).items()
        if entry.recorded and name not in omit
    }
    return {name: value for name, value in values.items() if value is not None}


def as_yaml(values: Values) -> str:
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
