"""`doorsight demo` and `doorsight fit-background`."""

from pathlib import Path

import click

from doorsight_tools.commands import options


@click.command(hidden=True)
@click.argument("people_dir", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, required=True, help="The folder to write to, usually models/.")
@options.models
def fit_background(people_dir: Path, output: Path, models: Path | None) -> None:
    """Fit the background statistics on PEOPLE_DIR: hundreds of people, each photographed on several days."""
    from doorsight_tools import pretrained
    from doorsight_tools.background.models import fit_models

    fit_models(people_dir, output, pretrained.engine_parts("hybrid", "gabor", models), click.echo)


COMMANDS = [fit_background]
