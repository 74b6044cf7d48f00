"""`doorsight enrol`, `pull`, `review`, `push` and `forget`."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from doorsight.errors import DoorsightError
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.commands import options
from doorsight_tools.commands.device import device

if TYPE_CHECKING:
    from doorsight_tools.household.remote.host import Host

PEOPLE, GALLERY, VISITS = Path("people"), Path("home.gallery"), Path("visits")
REMOTE_OPTIONS = {
    "ssh": ("ssh", "The ssh command, with any options, such as 'ssh -p 2222'."),
    "remote_program": ("/usr/local/bin/doorsight", "The doorsight command on the Pi."),
    "remote_gallery": ("/var/lib/doorsight/home.gallery", "The gallery on the Pi."),
    "remote_visits": ("/var/lib/doorsight/visits", "The recorded visits on the Pi."),
    "remote_runtime": ("/run/doorsight", "Where the daemons on the Pi say which gallery they use."),
}

people_option = click.option(
    "--people", type=options.PATH, default=PEOPLE, show_default=True, help="The people folder."
)


def reaches_a_host(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how to reach the Pi, and turn them and the parameter `host` into a `Host`."""

    @functools.wraps(command)
    def connected(host: str | None, sudo: bool, **arguments: Any) -> None:
        from doorsight_tools.household.remote.host import Host

        remote = {key: arguments.pop(key) for key in REMOTE_OPTIONS}
        command(host=None if host is None else Host(host, sudo=sudo, **remote), **arguments)

    for key, (default, text) in reversed(REMOTE_OPTIONS.items()):
        click.option(f"--{key.replace('_', '-')}", default=default, show_default=True, help=text)(connected)
    sudo = click.option("--sudo/--no-sudo", default=True, help="Work on the Pi as the user doorsight, or as yourself.")
    return sudo(connected)


@click.command()
@click.argument("host")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default=VISITS,
    show_default=True,
    help="The folder to add them to.",
)
@reaches_a_host
def pull(host: "Host", output: Path) -> None:
    """Fetch the visits that HOST has recorded, over ssh."""
    count = host.pull(output)
    click.echo(f"Fetched {count} new visit{'' if count == 1 else 's'} into {output}" if count else "No new visits")


@click.command()
@click.argument("visits_dir", type=options.PATH)
@click.argument("people_dir", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, default=GALLERY, show_default=True, help="What Rebuild writes.")
@options.engine
@options.features
@options.models
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any that is free.")
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
def review(
    visits_dir: Path,
    people_dir: Path,
    output: Path,
    engine: EngineName,
    features: FrameFeatures,
    models: Path | None,
    port: int,
    browser: bool,
) -> None:
    """Say who the visits in VISITS_DIR were, on a local page, and add them to PEOPLE_DIR.

    A gallery that exists keeps its engine and features, unless you choose others.
    """
    import threading
    import webbrowser

    from doorsight.gallery.file import Gallery
    from doorsight_tools.household.page.server import open_server
    from doorsight_tools.household.page.session import Review

    if output.exists():
        present = Gallery.load(output).engine
        engine = present.name if _is_default("engine") else engine
        features = present.features if _is_default("features") else features
    session = Review(visits_dir, people_dir, output, engine, features, models)
    for problem in session.problems:
        click.echo(f"warning: {problem}", err=True)
    server, address = open_server(session, port)
    click.echo(f"Review at {address} (Ctrl-C stops it; each answer is saved at once)")
    if browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()


@click.command()
@click.argument("gallery", type=options.PATH)
@click.argument("host")
@click.option("--wait", type=click.FloatRange(0, 600), default=30, show_default=True, help="Seconds for the daemons.")
@reaches_a_host
def push(gallery: Path, host: "Host", wait: float) -> None:
    """Send GALLERY to HOST over ssh, and say whether the daemons took it."""
    for line in host.push(gallery, wait):
        click.echo(line)


@click.command()
@click.argument("name")
@people_option
@click.option("--gallery", type=options.PATH, default=GALLERY, show_default=True, help="The gallery to rebuild.")
@click.option("--visits", type=options.PATH, default=VISITS, show_default=True, help="The pulled visits.")
@click.option("--host", help="Forget them on this Pi too.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@options.models
@reaches_a_host
def forget(
    name: str, people: Path, gallery: Path, visits: Path, host: "Host | None", yes: bool, models: Path | None
) -> None:
    """Remove NAME from the people folder, the cache, the gallery and the recorded visits."""
    from doorsight_tools.household.forgetting.plan import Forgetting, Places

    if not people.is_dir():
        raise DoorsightError(f"there is no folder {people}; name the people folder with --people")
    unchecked = [] if host else ["the Pi, which needs --host"]

    def present(option: str, path: Path) -> Path | None:
        if path.exists() or not _is_default(option):
            return path
        unchecked.append(f"{path}, which does not exist; name yours with --{option}")
        return None

    forgetting = Forgetting(name, Places(people, present("gallery", gallery), present("visits", visits), host), models)
    click.echo(f"To forget {name}, Doorsight will:")
    for step in forgetting.steps:
        click.echo(f"  - {step.description}")
    for place in unchecked:
        click.echo(f"not checked: {place}")
    for warning in forgetting.warnings:
        click.echo(f"warning: {warning}")
    if not (yes or click.confirm("This cannot be undone. Go on?")):
        raise DoorsightError("nothing was removed")
    for step in forgetting.steps:
        step.run()
    click.echo(f"Forgot {name}")


def _is_default(parameter: str) -> bool:
    return click.get_current_context().get_parameter_source(parameter) is ParameterSource.DEFAULT


COMMANDS: list[click.Command] = [pull, review, push, forget, device]
