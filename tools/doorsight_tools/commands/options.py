"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

people = click.option("--people", type=PATH, default="people", show_default=True, help="The people folder.")
engine = click.option(
    "--engine",
    type=click.Choice(["hybrid", "classic"]),
    default="hybrid",
    show_default=True,
    help="hybrid names far more people; classic needs no download.",
)
features = click.option(
    "--features",
    type=click.Choice(["gabor", "dog"]),
    default="gabor",
    show_default=True,
    help="What the RBF network reads on each frame.",
)
models = click.option(
    "--models",
    type=PATH,
    envvar="DOORSIGHT_MODELS",
    show_envvar=True,
    help="A folder that holds the two pinned networks, to use in place of the hub.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
