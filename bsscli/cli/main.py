"""The `bss` program: its commands, its exit codes and how it ends."""

import gc
import os
import pkgutil
import signal
import sys
from contextlib import suppress
from importlib import import_module

import click

from bsscli import __version__
from bsscli.base.errors import BssError
from bsscli.cli import commands
from bsscli.cli.console import say
from bsscli.inputs.pipes import drop_captures, keep_captures
from bsscli.outputs.staging import abandon_all

INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="bss")
def bss() -> None:
    """Split recordings into their sources, with no training data, GPU or network."""


for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    for member in vars(import_module(module.name)).values():
        if isinstance(member, click.Command):
            bss.add_command(member)


def run(arguments: list[str] | None = None) -> int:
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


def _interrupt(*_: object) -> None:
    # An exception would have to wait for the other threads, and the compiler can swallow it.
    abandon_all()
    with suppress(OSError):
        kept = "".join(f" What was piped in is kept as {path}." for path in keep_captures(False))
        os.write(2, os.fsencode("\n" * os.isatty(2) + f"bss: interrupted.{kept}\n"))
    drop_captures()
    os._exit(INTERRUPTED)


def main() -> None:
    # Our own threads share out the work. BLAS's would compete, and make sums depend on --jobs.
    for library in "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM":
        os.environ[f"{library}_THREADS"] = "1"
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, _interrupt)
    gc.set_threshold(100_000)  # collecting during Numba's import costs a tenth of a second
    status = run()
    gc.freeze()  # and so does collecting on the way out
    sys.exit(status)
