"""`doorsight push` and `pull`, and the options of every command that reaches a Pi."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorsight.base.names import legible
from doorsight.errors import DoorsightError
from doorsight.settings import Settings
from doorsight_tools.commands import options
from doorsight_tools.commands.device import device
from doorsight_tools.terminal import counted

if TYPE_CHECKING:
    from doorsight_tools.household.remote.host import Host

REMOTE_OPTIONS = {
    "ssh": ("ssh", "The ssh command, with any options, such as 'ssh -p 2222'."),
    "remote_program": ("/usr/local/bin/doorsight", "The doorsight command on the Pi."),
    "remote_gallery": ("/var/lib/doorsight/home.gallery", "The gallery on the Pi."),
    "remote_visits": ("/var/lib/doorsight/visits", "The recorded visits on the Pi."),
    "remote_runtime": ("/run/doorsight", "Where the daemons on the Pi say which gallery they use."),
}

Command = Callable[..., None]


def reaches_hosts(command: Command) -> Command:
    """Add the options that say how to reach a Pi, and turn them and the parameter `host` into `hosts`."""

    @functools.wraps(command)
    def connected(host: str | tuple[str, ...], sudo: bool, **arguments: Any) -> None:
        from doorsight_tools.household.remote.host import Host

        remote = {key: arguments.pop(key) for key in REMOTE_OPTIONS}
        names = [host] if isinstance(host, str) else dict.fromkeys(host)
        command(hosts=[Host(name, sudo=sudo, **remote) for name in names], **arguments)

    for key, (default, text) in reversed(REMOTE_OPTIONS.items()):
        click.option(f"--{key.replace('_', '-')}", default=default, show_default=True, help=text)(connected)
    sudo = click.option("--sudo/--no-sudo", default=True, help="Work on the Pi as the user doorsight, or as yourself.")
    return sudo(connected)


_cap = functools.partial(click.option, type=options.NumberRange(0, min_open=True), show_default=True)
max_mb = _cap(
    "--max-mb",
    default=Settings().visits_max_mb,
    help="Delete pulled visits beyond this size for a door, once the Pi has.",
)
max_days = _cap(
    "--max-days", default=Settings().visits_max_days, help="Delete pulled visits older than this, once the Pi has."
)


@click.command()
@click.argument("host")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default=options.VISITS,
    show_default=True,
    help="The folder to add them to.",
)
@max_mb
@max_days
@reaches_hosts
def pull(hosts: list["Host"], output: Path, max_mb: float, max_days: float) -> None:
    """Fetch the visits that HOST has recorded, over ssh."""
    from doorsight_tools.household.remote import pulling

    count, deleted = pulling.pull(hosts[0], output, pulling.Caps(max_mb, max_days))
    click.echo(f"Fetched {counted(count, 'new visit')} into {output}" if count else "No new visits")
    if deleted:
        click.echo(f"Deleted {deleted} past --max-days or --max-mb")


@click.command()
@click.argument("gallery", type=options.PATH)
@click.argument("host")
@click.option("--wait", type=options.NumberRange(0, 600), default=30, show_default=True, help="Seconds for the doors.")
@options.yes
@reaches_hosts
def push(gallery: Path, hosts: list["Host"], wait: float, yes: bool) -> None:
    """Send GALLERY to HOST over ssh, and say whether the daemons took it. It asks first if HOST would lose anyone."""
    (host,) = hosts
    if lost := legible(", ".join(host.would_lose(gallery))):
        click.echo(f"warning: the gallery on {host.name} would lose {lost}")
        if not (yes or options.agrees("Replace it?")):
            raise DoorsightError(f"nothing was sent, as {host.name} would lose {lost}; give --yes if that is meant")
    for line in host.push(gallery, wait):
        click.echo(line)


COMMANDS: list[click.Command] = [pull, push, device]
