"""The `doorsight` command."""

import click

from doorsight.service.command import run_command
from doorsight_tools.commands import deployment, enrolment, evaluation, galleries, maintenance, page, people, remote

NAMED_ONCE = {"source", "people", "gallery", "visits", "output", "report"}


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Click would keep the last of a repeated option, and drop the others in silence."""
        name, command, rest = super().resolve_command(ctx, args)
        if command and not isinstance(command, click.Group):
            given = command.make_parser(click.Context(command, ctx, resilient_parsing=True)).parse_args(list(rest))[2]
            for option in given:
                if option.name in NAMED_ONCE and not option.multiple and given.count(option) > 1:
                    raise click.UsageError(f"{option.opts[-1]} is given more than once, and takes only one value")
        return name, command, rest


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="doorsight")
def doorsight() -> None:
    """Build and look after the gallery that `doorsightd` names people from."""


for module in (galleries, people, enrolment, page, remote, deployment, evaluation, maintenance):
    for command in module.COMMANDS:
        doorsight.add_command(command)


def main() -> None:
    run_command(doorsight)
