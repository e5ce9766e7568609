"""Click commands whose options derive from the declared settings."""

from collections.abc import Callable
from typing import Any

import click

from bsscli.settings.declaration import Setting, declared, flag, key
from bsscli.settings.kinds import Choice, File, Files, Several, Switch, Text
from bsscli.settings.request import Request

Remarks = Callable[[str], str]  # more help for an option, by its name


class DeclaredCommand(click.Command):
    settings: type


def _help(entry: Setting, remark: str) -> str:
    kind = entry.kind.item if isinstance(entry.kind, Several) else entry.kind
    words = [entry.help]
    if isinstance(kind, Choice):
        words.append(f"Choices: {', '.join(kind.names)}.")
    if "Default" not in entry.help and entry.default not in (None, (), False):
        shown = "on" if entry.default is True else entry.kind.dump(entry.default)
        shown = ",".join(shown) if isinstance(shown, list) else shown
        words.append(f"Default: {shown:g}." if isinstance(shown, float) else f"Default: {shown}.")
    return " ".join([*words, remark]).strip()


def _option(name: str, entry: Setting, remark: str) -> click.Option:
    kind, spellings = entry.kind, [entry.short, flag(name)]
    if isinstance(kind, Switch):
        spellings[1] += f"/--no-{key(name)}" if entry.default else ""
        details: dict[str, Any] = {"is_flag": True}
    else:
        details = {"metavar": kind.metavar, "multiple": isinstance(kind, Files)}
    if isinstance(choice := kind.item if isinstance(kind, Several) else kind, Choice):
        details["shell_complete"] = completing(lambda: choice.names)
    elif isinstance(kind, File | Files | Text):
        details["type"] = click.Path(readable=False)
    return click.Option(
        [name, *filter(None, spellings)], default=None, help=_help(entry, remark), **details
    )


def completing(names: Callable[[], Any]) -> Callable[..., list[str]]:
    return lambda _context, _parameter, typed: [name for name in names() if name.startswith(typed)]


def path_argument(name: str, metavar: str, many: bool = False) -> click.Argument:
    """Click only completes these. Whoever opens them says what is wrong with them."""
    kind = click.Path(readable=False, allow_dash=True)
    return click.Argument(
        [name], metavar=metavar, nargs=-1 if many else 1, required=True, type=kind
    )


def command(
    settings: type, *arguments: click.Argument, remarks: Remarks = lambda _: ""
) -> Callable[[Callable[..., int]], click.Command]:
    """Decorates a function of the request and the arguments, which returns the exit status."""

    def decorate(function: Callable[..., int]) -> click.Command:
        def callback(preset: str | None, **values: Any) -> int:
            positional = [values.pop(str(argument.name)) for argument in arguments]
            return function(Request.parse(settings, values, preset), *positional)

        preset = click.Option(
            ["-p", "--preset"],
            metavar="NAME|FILE",
            type=click.Path(readable=False),
            help="Settings in YAML, keyed by the long option names. Flags override them.",
        )
        options = [
            _option(name, entry, remarks(name)) for name, entry in declared(settings).items()
        ]
        parameters = [*arguments, preset, *options]
        made = DeclaredCommand(
            function.__name__, callback=callback, params=parameters, help=function.__doc__
        )
        made.settings = settings
        return made

    return decorate
