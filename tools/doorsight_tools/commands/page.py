"""`doorsight review`, and `doorsight password` for it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorsight.errors import DoorsightError
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.commands import options
from doorsight_tools.commands.remote import max_days, max_mb, reaches_hosts

if TYPE_CHECKING:
    from doorsight_tools.household.remote.host import Host


@click.command()
@click.argument("visits_dir", type=options.PATH, default=options.VISITS)
@click.argument("people_dir", type=options.PATH, default=options.PEOPLE)
@click.option("-o", "--output", type=options.PATH, default=options.GALLERY, show_default=True, help="The gallery.")
@click.option("--empty", is_flag=True, help="Make the folders, and a gallery wherever there is none, even of nobody.")
@click.option("--host", multiple=True, help="A Pi to pull from, deliver to and show. Give it once for each.")
@click.option("--runtime", type=options.PATH, help="Where the daemons on this machine report, if not /run/doorsight.")
@click.option(
    "--listen", default="127.0.0.1", show_default=True, help="IP[:PORT]. Any other IP needs a password, and TLS."
)
@click.option("--port", type=click.IntRange(0, 65535), help="[default: any that is free; with a password, 8443]")
@click.option("--password-file", type=options.PATH, help="Ask for the password that `doorsight password` put here.")
@click.option("--cert", type=options.PATH, help="Serve HTTPS with this PEM certificate.")
@click.option("--key", type=options.PATH, help="Its key, unless --cert holds both.")
@click.option("--behind-proxy", is_flag=True, help="One reverse proxy serves HTTPS, and sets X-Forwarded-For.")
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
@options.kept_engine
@options.kept_features
@options.models
@max_mb
@max_days
@reaches_hosts
def review(
    visits_dir: Path,
    people_dir: Path,
    output: Path,
    empty: bool,
    hosts: list["Host"],
    runtime: Path | None,
    browser: bool,
    engine: EngineName | None,
    features: FrameFeatures | None,
    models: Path | None,
    max_mb: float,
    max_days: float,
    **listening: Any,
) -> None:
    """Serve the household's page: the visits in VISITS_DIR, the people in PEOPLE_DIR, and the doors.

    The folders are visits and people by default. A gallery that exists keeps its engine, unless you choose another.
    """
    import signal
    import threading
    import webbrowser

    from doorsight.gallery.file import GALLERY, Gallery
    from doorsight.publish.recording.visit_file import visit_files
    from doorsight_tools.household.home import Home, Recipe
    from doorsight_tools.household.page.server import Listening, open_server
    from doorsight_tools.household.page.state import Page
    from doorsight_tools.household.remote.pulling import Caps

    where = Listening.checked(**listening)
    if output.exists():
        Gallery.load(output)
    for folder, role in [(people_dir, "`doorsight build` reads"), (visits_dir, "`doorsight pull` fills")]:
        if empty or (hosts and folder is visits_dir):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        if not folder.is_dir():
            raise DoorsightError(f"there is no folder {folder}; name the one that {role}, or start with --empty")
    if any(visit_files(people_dir)):
        raise DoorsightError(
            f"{people_dir} holds recorded visits; name the visits folder first, and the people folder second"
        )
    GALLERY.check(output)
    home = Home(people_dir, output, visits_dir, hosts, Recipe(engine, features, models))
    page = Page(home, runtime, Caps(max_mb, max_days))
    server, address = open_server(page, where)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        page.start(first_gallery=empty)
        click.echo(f"Review at {address} (Ctrl-C stops it; each answer is saved at once)")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve()
    finally:
        page.close()
        server.stop()


@click.command()
@click.argument("file", type=options.PATH)
def password(file: Path) -> None:
    """Ask for a password, or read one line, and write its hash to FILE, for `review --password-file`."""
    from doorsight_tools.household.page.password import HASH_FILE, write_password

    HASH_FILE.check(file)
    if sys.stdin.isatty():
        typed = click.prompt("Password for the page", hide_input=True, confirmation_prompt=True)
    else:
        try:
            typed = sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError as error:
            raise DoorsightError("the password is not UTF-8 text; save it as UTF-8, or type it") from error
    write_password(file, typed)
    click.echo(f"Wrote {file}; a page that is running takes it when it starts again")


COMMANDS = [review, password]
