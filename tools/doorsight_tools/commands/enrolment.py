"""`doorsight enrol`."""

from contextlib import closing
from pathlib import Path

import click

from doorsight_tools.commands import options


@click.command()
@click.argument("name")
@click.option("--source", help="A webcam number, picamera, a URL or a video file.  [default: 0]")
@click.option("--door", help="Use this door's camera and gallery, through its daemon if that has live_view on.")
@click.option("--camera", type=click.IntRange(0), help="Which of the door's cameras, counted from 0.")
@click.option("--config", type=options.PATH, help="The door's settings, if they are not in /etc/doorsight.")
@options.people
@click.option("--gallery", type=options.PATH, help="Find the face with this gallery's detector.")
@click.option(
    "--seconds", type=options.NumberRange(1, 600), default=40, show_default=True, help="Stop after this long."
)
@options.models
def enrol(
    name: str,
    source: str | None,
    door: str | None,
    camera: int | None,
    config: Path | None,
    people: Path,
    gallery: Path | None,
    seconds: float,
    models: Path | None,
) -> None:
    """Record NAME turning their head, into the people folder."""
    from doorsight.settings import Settings
    from doorsight_tools import cameras
    from doorsight_tools.gallery.enrolment import head_turn
    from doorsight_tools.gallery.enrolment.folder import folder_for
    from doorsight_tools.gallery.enrolment.poses import POSES
    from doorsight_tools.household.lock import locked

    folder_for(people, name)  # a bad name is refused before the recording
    if not (door or config or camera is not None):
        settings, index = Settings(source=source or "0"), None
    elif source:
        raise click.UsageError("give --source or a door's camera, not both")
    else:
        settings = cameras.pick_camera(cameras.find_door(door, config), index := camera or 0)
        if not gallery and Path(settings.gallery).is_file():
            gallery = Path(settings.gallery)
    detector = head_turn.choose_detector(gallery, models)
    with closing(cameras.open_camera(settings, index)) as opened:
        poses = head_turn.record(opened, settings.region, detector, seconds)
    with head_turn.new_folder(people), locked(people):
        path = head_turn.save(poses, folder_for(people, name))
    missing = f"; missing: {', '.join(poses.missing)}" if poses.missing else ""
    click.echo(f"Wrote {path}: {len(POSES) - len(poses.missing)} of {len(POSES)} poses{missing}")
    click.echo("Run `doorsight build` to put them in the gallery")


COMMANDS = [enrol]
