"""`doorsight device`: the Pi's end of `push`, `pull` and `forget`.

The installer lets a user run these as the service's user, so they touch nothing but galleries and recorded visits.
"""

import sys
import time
from pathlib import Path

import click
import msgspec

from doorsight.errors import DoorsightError
from doorsight_tools.commands import options

WATCH_PERIOD_S = 2

gallery_argument = click.argument("gallery", type=options.PATH)
visits_argument = click.argument("visits_dir", type=options.PATH)


@click.group(hidden=True)
def device() -> None:
    """What push, pull and forget run on the Pi."""


@device.result_callback()
def _say_finished(_: None) -> None:
    from doorsight_tools.household.remote.messages import send

    send(None)


@device.command()
@gallery_argument
@click.argument("runtime", type=options.PATH)
@click.argument("wait_s", type=float)
@click.argument("first", type=bool, default=False)
def install(gallery: Path, runtime: Path, wait_s: float, first: bool) -> None:
    """Replace GALLERY with standard input, and say which daemons took it. With FIRST, only if there is none."""
    from doorsight_tools.household.remote import installing
    from doorsight_tools.household.remote.messages import send

    for answer in installing.install(sys.stdin.buffer.read(), gallery, runtime, wait_s, first):
        send(answer)


@device.command()
@click.argument("runtime", type=options.PATH)
def live(runtime: Path) -> None:
    """Pass requests from standard input to the live view of the daemons that report in RUNTIME."""
    from doorsight.service.live.client import relay

    relay(runtime, sys.stdin.buffer, sys.stdout.buffer)


@device.command()
@visits_argument
def visits(visits_dir: Path) -> None:
    """Send the recorded visits, but for those that standard input lists."""
    from doorsight.publish.recording.visit_file import read_visit, visit_files
    from doorsight_tools.household.remote.messages import SentVisit, send

    if not visits_dir.is_dir():
        remedy = "if the door is running, set visits_dir in its settings, or give --remote-visits"
        raise DoorsightError(f"no door has started recording visits in {visits_dir}; {remedy}")
    had = msgspec.json.decode(sys.stdin.buffer.read(), type=set[str])
    for path in visit_files(visits_dir):
        if path.name not in had:
            try:
                visit, data = read_visit(path), path.read_bytes()
            except (DoorsightError, FileNotFoundError):  # damaged, or just deleted by the daemon
                continue
            send(SentVisit(f"{visit.door}/{path.name}", data))


@device.command()
@gallery_argument
@visits_argument
def find(gallery: Path, visits_dir: Path) -> None:
    """Say who is in GALLERY, and which visits hold the person on standard input."""
    from doorsight.gallery.file import Gallery
    from doorsight_tools.household.forgetting.visits import Subject, Traces, find_traces
    from doorsight_tools.household.remote.messages import Found, send

    subject = msgspec.json.decode(sys.stdin.buffer.read(), type=Subject)
    absent = Traces(problems=[f"the Pi has no {visits_dir}; if it records visits elsewhere, give --remote-visits"])
    traces = find_traces(visits_dir, subject) if visits_dir.exists() else absent
    if gallery.exists():
        loaded = Gallery.load(gallery)
        ids = {person.name: person.id for person in loaded.people}
        send(Found(ids, (loaded.engine.name, loaded.engine.features), traces))
    else:
        traces.problems.append(f"the Pi has no {gallery}; if its gallery is elsewhere, give --remote-gallery")
        send(Found({}, None, traces))


@device.command()
@visits_argument
def erase(visits_dir: Path) -> None:
    """Take the person on standard input out of the recorded visits."""
    from doorsight_tools.household.forgetting import visits

    subject = msgspec.json.decode(sys.stdin.buffer.read(), type=visits.Subject)
    if visits_dir.exists():
        visits.erase(visits.find_traces(visits_dir, subject), subject, leave_marks=False)


@device.command()
@gallery_argument
def has(gallery: Path) -> None:
    """Say whether GALLERY exists."""
    from doorsight_tools.household.remote.messages import send

    send(gallery.exists())


@device.command()
@gallery_argument
def people(gallery: Path) -> None:
    """Say who is in GALLERY."""
    from doorsight.gallery.file import Gallery
    from doorsight_tools.household.remote.messages import send

    send({person.name: person.id for person in Gallery.load(gallery).people} if gallery.exists() else {})


@device.command()
@visits_argument
def holds(visits_dir: Path) -> None:
    """Say which of the visits on standard input are still here."""
    from doorsight.publish.recording.visit_file import visit_files
    from doorsight_tools.household.remote.messages import send

    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=set[str])
    send(asked.intersection(path.name for path in visit_files(visits_dir)))


@device.command()
@visits_argument
def watch(visits_dir: Path) -> None:
    """Say every few seconds whether the recorded visits have changed, until nobody listens."""
    from doorsight_tools.household.recordings import folder_stamps
    from doorsight_tools.household.remote.messages import send

    before = None
    while True:
        send((stamps := folder_stamps(visits_dir)) != before)
        sys.stdout.flush()
        before = stamps
        time.sleep(WATCH_PERIOD_S)
