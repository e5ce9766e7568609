"""bss presets"""

import click

from bsscli.base.errors import SettingsError
from bsscli.cli.console import print_result
from bsscli.cli.options import completing
from bsscli.settings.kinds import suggestion
from bsscli.settings.preset_files import bundled, summary


@click.command()
@click.argument("name", required=False, shell_complete=completing(bundled))
def presets(name: str | None) -> None:
    """List the presets, or print one as YAML to copy."""
    known = bundled()
    if name is None:
        width = max(map(len, known))
        for other, path in known.items():
            print_result(f"{other:{width}}  {summary(path)}")
    elif name.lower() in known:
        click.echo(known[name.lower()].read_bytes(), nl=False)
    else:
        hint = suggestion(name.lower(), known) or " 'bss presets' lists them."
        raise SettingsError(f"there is no preset {name!r}.{hint}")
