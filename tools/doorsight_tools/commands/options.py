"""Options that several commands share."""

from pathlib import Path

import click
from click.core import ParameterSource

PATH = click.Path(path_type=Path)
PEOPLE, GALLERY, VISITS = Path("people"), Path("home.gallery"), Path("visits")

people = click.option("--people", type=PATH, default=PEOPLE, show_default=True, help="The people folder.")
yes = click.option("-y", "--yes", is_flag=True, help="Do not ask.")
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
    help="A folder that holds the pinned networks, to use in place of the hub.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")


def is_default(parameter: str) -> bool:
    return click.get_current_context().get_parameter_source(parameter) is ParameterSource.DEFAULT


def agrees(question: str) -> bool:
    """No, also where there is nobody to answer."""
    try:
        return click.confirm(question)
    except click.Abort:
        click.echo()
        return False
