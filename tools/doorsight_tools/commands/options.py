"""Options that several commands share, and the checks that click lacks."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

PATH = click.Path(path_type=Path)
PEOPLE, GALLERY, VISITS = Path("people"), Path("home.gallery"), Path("visits")


class NumberRange(click.FloatRange):
    """Click lets NaN through every range."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail("give a number", param, ctx)
        return number


class StrictGroup(click.Group):
    """Refuses a path or a source that is given twice. Click would keep the last, and drop the others in silence."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not isinstance(command, click.Group):
            parser = command.make_parser(click.Context(command, ctx, resilient_parsing=True))
            *_, given = parser.parse_args(list(rest))
            for option in given:
                is_place = isinstance(option.type, click.Path) or option.name in ("source", "gallery")
                if is_place and not option.multiple and given.count(option) > 1:
                    raise click.UsageError(f"{option.opts[-1]} is given more than once, and takes only one value")
        return name, command, rest


_engine = partial(
    click.option,
    "--engine",
    type=click.Choice(["hybrid", "classic"]),
    help="hybrid names far more people; classic needs no download.",
)
_features = partial(
    click.option, "--features", type=click.Choice(["gabor", "dog"]), help="What the RBF network reads on each frame."
)
engine = _engine(default="hybrid", show_default=True)
features = _features(default="gabor", show_default=True)
kept_engine = _engine(show_default="the gallery's, or hybrid")
kept_features = _features(show_default="the gallery's, or gabor")
people = click.option("--people", type=PATH, default=PEOPLE, show_default=True, help="The people folder.")
yes = click.option("-y", "--yes", is_flag=True, help="Do not ask.")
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
