"""Write the man pages, from the same definitions as --help. Run by `make man`."""

import inspect
from pathlib import Path

import click

from bsscli import __version__
from bsscli.cli.options import DeclaredCommand
from bsscli.cli.program import bss
from bsscli.settings.declaration import declared, key
from bsscli.settings.methods import METHODS
from bsscli.settings.preset_files import FORMAT, MOST_BYTES, bundled, summary

STATUSES = {
    "0": "Every output is complete.",
    "1": "An input or an output failed.",
    "2": "Wrong usage, or a wrong preset.",
    "130": "Interrupted, by SIGINT or SIGTERM.",
}
STREAMS = """Standard output carries results only: the written paths, or JSON with --json. Notices
and progress go to standard error. A file appears under its final name only when it is whole, and
an input is never overwritten."""
COMPLETION = """For bash, add this line to ~/.bashrc. For zsh, use zsh_source in ~/.zshrc.

eval "$(_BSS_COMPLETE=bash_source bss)\""""
PRESET_FORMAT = f"""A preset is a YAML file of 'key: value' lines, given with --preset. Keys are the
long option names, in any case, with dashes or underscores. Values are written as for the flags, a
switch is true or false, and an option that repeats takes a list. Flags override a preset, which
overrides the defaults.

An unknown key is an error. A known one that the chosen method does not use is dropped with a
notice, unless the preset itself names that method. Paths are relative to the current folder. The
file is UTF-8 or UTF-16, of at most {MOST_BYTES // 1024} KB. This is format {FORMAT}."""


def escaped(text):
    line = " ".join(text.split()).replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return r"\&" * line.startswith(".") + "".join(
        c if c.isascii() else rf"\[u{ord(c):04X}]" for c in line
    )


def paragraphs(text):
    return "\n.PP\n".join(map(escaped, inspect.cleandoc(text).split("\n\n")))


def items(pairs):
    return "\n".join(f".TP\n\\fB{escaped(term)}\\fR\n{escaped(text)}" for term, text in pairs)


def page(name, section, short, parts):
    lines = [f'.TH {name.upper()} {section} "" "bss {__version__}" "bss manual"', ".nh", ".ad l"]
    parts = {"NAME": escaped(f"{name} - {short[0].lower()}{short[1:].rstrip('.')}"), **parts}
    return "\n".join(lines + [f".SH {title}\n{body}" for title, body in parts.items()]) + "\n"


def command_parts(command, name):
    context = click.Context(command, info_name=name, help_option_names=["-h", "--help"])
    records = (parameter.get_help_record(context) for parameter in command.get_params(context))
    return {
        "SYNOPSIS": escaped(" ".join([name, *command.collect_usage_pieces(context)])),
        "DESCRIPTION": paragraphs(command.help),
        "OPTIONS": items(filter(None, records)),
    }


def pages():
    shorts = {name: command.get_short_help_str(99) for name, command in bss.commands.items()}
    main = command_parts(bss, "bss") | {
        "COMMANDS": items(shorts.items()),
        "OUTPUT": paragraphs(STREAMS),
        "EXIT STATUS": items(STATUSES.items()),
        "ENVIRONMENT": items(
            [
                (
                    "NUMBA_CACHE_DIR",
                    "Where compiled code is kept, instead of the user's cache folder.",
                )
            ]
        ),
        "SHELL COMPLETION": paragraphs(COMPLETION),
        "SEE ALSO": escaped(", ".join([*(f"bss-{name}(1)" for name in shorts), "bss-preset(5)"])),
    }
    yield "bss.1", page("bss", 1, "Split recordings into their sources", main)
    for name, command in bss.commands.items():
        parts = command_parts(command, f"bss {name}")
        if name == "separate":
            parts["METHODS"] = items((method, entry.summary) for method, entry in METHODS.items())
        parts["SEE ALSO"] = escaped("bss(1), bss-preset(5)")
        yield f"bss-{name}.1", page(f"bss-{name}", 1, shorts[name], parts)
    parts = {"DESCRIPTION": paragraphs(PRESET_FORMAT)}
    parts["BUNDLED PRESETS"] = items((name, summary(path)) for name, path in bundled().items())
    for title, command in bss.commands.items():
        if isinstance(command, DeclaredCommand):
            known = declared(command.settings).items()
            keys = ((key(name), entry.kind.expected) for name, entry in known)
            parts[f"KEYS OF {title.upper()}"] = items(keys)
    yield (
        "bss-preset.5",
        page("bss-preset", 5, "Settings files of bss", parts | {"SEE ALSO": "bss(1)"}),
    )


if __name__ == "__main__":
    for file, text in pages():
        (Path(__file__).parent / f"man{file[-1]}" / file).write_text(text)
