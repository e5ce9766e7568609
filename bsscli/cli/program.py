"""The `bss` program: its commands and its exit codes."""

import pkgutil
from importlib import import_module

import click

from bsscli import __version__
from bsscli.base.errors import BssError
from bsscli.cli import commands
from bsscli.cli.console import say
from bsscli.inputs.pipes import drop_captures, keep_captures
from bsscli.outputs.staging import abandon_all


def _commands() -> list[click.Command]:
    modules = pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    members = (member for each in modules for member in vars(import_module(each.name)).values())
    return [member for member in members if isinstance(member, click.Command)]


@click.group(
    commands=_commands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="bss")
def bss() -> None:
    """Split recordings into their sources, with no training data, GPU or network."""


def dispatch(arguments: list[str] | None) -> int:
    """Returns the exit status."""
    try:
        return int(bss.main(arguments, "bss", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        hint = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
        say(f"error: {error.format_message().rstrip('.')}.{hint}".replace("?.", "?"))
        return error.exit_code
    except BssError as error:
        say(f"error: {error}")
        return error.exit_code
    except OSError as error:
        say(f"error: {error.filename or 'standard output'}: {error.strerror}.")
        return BssError.exit_code


def abandon() -> str:
    """Tidy up after an interruption. Returns what there is to say about it."""
    abandon_all()
    kept = keep_captures(only_live=False)
    drop_captures()
    return "".join(f" What was piped in is kept as {path}." for path in kept)
