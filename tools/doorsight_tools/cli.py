"""The `doorsight` command."""

import click

from doorsight.service.command import run_command
from doorsight_tools.commands import deployment, enrolment, evaluation, galleries, maintenance, page, people, remote
from doorsight_tools.commands.options import StrictGroup


@click.group(cls=StrictGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="doorsight")
def doorsight() -> None:
    """Build and look after the gallery that `doorsightd` names people from."""


for module in (galleries, people, enrolment, page, remote, deployment, evaluation, maintenance):
    for command in module.COMMANDS:
        doorsight.add_command(command)


def main() -> None:
    run_command(doorsight)
