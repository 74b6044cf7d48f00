"""`doorsight rename`, `merge` and `forget`."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorsight.base.names import legible
from doorsight.errors import DoorsightError
from doorsight_tools.commands import options
from doorsight_tools.commands.galleries import rebuild
from doorsight_tools.commands.remote import Command, reaches_hosts

if TYPE_CHECKING:
    from doorsight_tools.household.forgetting.plan import Forgetting
    from doorsight_tools.household.home import Home
    from doorsight_tools.household.remote.host import Host


def at_home(command: Command) -> Command:
    """Add the options that say where the household's data is, and turn them into `home`."""

    @options.people
    @click.option("--gallery", type=options.PATH, default=options.GALLERY, show_default=True, help="It is rebuilt.")
    @click.option("--visits", type=options.PATH, default=options.VISITS, show_default=True, help="The pulled visits.")
    @click.option("--host", multiple=True, help="Do it on this Pi too. Give it once for each.")
    @options.yes
    @options.models
    @reaches_hosts
    @functools.wraps(command)
    def housed(
        people: Path, gallery: Path, visits: Path, hosts: list["Host"], models: Path | None, **arguments: Any
    ) -> None:
        from doorsight_tools.household.home import Home, Recipe

        if not people.is_dir():
            raise DoorsightError(f"there is no folder {people}; name the people folder with --people")
        for option, path in (("gallery", gallery), ("visits", visits)):
            if not (path.exists() or options.is_default(option)):
                raise DoorsightError(f"there is no {path}; check --{option}")
        command(home=Home(people, gallery, visits, hosts, Recipe(models=models)), **arguments)

    return housed


@click.command()
@click.argument("name")
@click.argument("new_name")
@at_home
def rename(home: "Home", name: str, new_name: str, yes: bool) -> None:
    """Call NAME by NEW_NAME. They keep their id, and so their Home Assistant entities."""
    click.echo(f"{name} is now {home.rename(name, new_name)}")
    _put_into_use(home, yes)


@click.command()
@click.argument("name")
@click.argument("into")
@at_home
def merge(home: "Home", name: str, into: str, yes: bool) -> None:
    """Give all of NAME's pictures and answers to INTO, who is the same person. INTO keeps their name and id."""
    click.echo("Merged {} into {}".format(*home.merge(name, into)))
    _put_into_use(home, yes)


@click.command()
@click.argument("name")
@click.option("--skip", multiple=True, metavar="HOST_OR_PATH", help="Leave out a place that Doorsight remembers.")
@at_home
def forget(home: "Home", name: str, skip: tuple[str, ...], yes: bool) -> None:
    """Remove NAME from the people folder, the cache, and every gallery, recorded visit and report."""
    from doorsight_tools.household.forgetting.plan import Forgetting

    if not yes:
        _print_plan(Forgetting(home, name, skip), home, skip)
        if not options.agrees("This cannot be undone. Go on?"):
            raise DoorsightError("nothing was removed")
    with home.locked():
        forgetting = Forgetting(home, name, skip)
        if yes:
            _print_plan(forgetting, home, skip)
        forgetting.run()
    for line in [*forgetting.said, f"Forgot {name}"]:
        click.echo(legible(line))


def _print_plan(forgetting: "Forgetting", home: "Home", skipped: tuple[str, ...]) -> None:
    unchecked = [*skipped, *([] if forgetting.hosts else ["the Pi, which needs --host"])]
    for option, path in (("gallery", home.gallery), ("visits", home.visits)):
        if path and not path.exists():
            unchecked.append(f"{path}, which does not exist; name yours with --{option}")
    lines = [f"To forget {forgetting.name}, Doorsight will:", *(f"  - {step.description}" for step in forgetting.steps)]
    lines += [f"not checked: {place}" for place in unchecked] + [f"warning: {each}" for each in forgetting.warnings]
    for line in lines:
        click.echo(legible(line))


def _put_into_use(home: "Home", yes: bool) -> None:
    if not (home.gallery.exists() or home.hosts):
        click.echo(f"There is no {home.gallery} to rebuild; run `doorsight build`")
        return
    rebuild(home, yes)
    faults = []
    for host in home.hosts:
        try:
            click.echo("\n".join(home.deliver(host)))
        except DoorsightError as error:
            faults.append(str(error))
    if faults:
        raise DoorsightError("; ".join(faults))


COMMANDS = [rename, merge, forget]
