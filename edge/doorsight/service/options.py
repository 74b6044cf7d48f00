"""The `doorsightd` command's options, and what each way of calling it does."""

import gc
import logging
from pathlib import Path
from typing import Any

import click

from doorsight.errors import DoorsightError
from doorsight.service.logs import start_logging
from doorsight.settings import DoorSettings, describe_settings, load_doors

log = logging.getLogger(__name__)


def setting_options() -> list[click.Parameter]:
    """A flag for each setting. None has a default of its own, so that the file and the environment show through."""
    options: list[click.Parameter] = [
        click.Option(["--config"], type=click.Path(path_type=Path), envvar="DOORSIGHT_CONFIG", help="A TOML file.")
    ]
    for key, (default, description) in describe_settings().items():
        flag = key.replace("_", "-")
        if isinstance(default, bool):
            options.append(click.Option([f"--{flag}/--no-{flag}"], default=None, help=description))
        else:
            text = f"{description} [default: {default}]" if default and key != "region" else description
            metavar = key.rpartition("_")[2].upper()
            options.append(click.Option([f"--{flag}"], metavar=metavar, multiple=key == "source", help=text))
    return options


@click.command(
    params=setting_options(), context_settings={"help_option_names": ["-h", "--help"], "allow_extra_args": True}
)
@click.option("--instance", metavar="NAME", help="The door's name if the file has no [doors.*]. For the systemd unit.")
@click.option("--status", is_flag=True, help="Say how the running doors are, and fail unless all are online.")
@click.option("--clear-broker", is_flag=True, help="Remove these doors from the broker and Home Assistant, and exit.")
@click.version_option(package_name="doorsight")
def doorsightd(config: Path | None, instance: str | None, status: bool, clear_broker: bool, **flags: Any) -> int:
    """Watch doorways and say who came: one JSON event a line on standard output, and over MQTT.

    Each setting is also a key of the TOML file (false_name_rate) and a variable (DOORSIGHT_FALSE_NAME_RATE).
    """
    if click.get_current_context().args:  # click would quote it, and it may be the rest of a password
        raise click.UsageError("a word belongs to no option; put quotes around a value that has spaces")
    if status:
        return _show_status()
    doors = load_doors(config, flags, instance=instance)
    start_logging(doors[0].settings.log_level)
    if clear_broker:
        _clear_broker(doors)
        return 0
    # Importing makes many objects and no garbage, so the collector has nothing to find among them, now or at exit.
    gc.disable()
    from doorsight.service.daemon import run

    gc.freeze()
    gc.enable()
    run(doors)
    return 0


def _show_status() -> int:
    from doorsight.service.health import numbered
    from doorsight.service.live.client import LocalView

    if not (doors := LocalView().doors()):
        raise DoorsightError("no running daemon reports here; for the service, use sudo, or else set RUNTIME_DIRECTORY")
    for door in doors:
        faults = numbered([camera.fault for camera in door.cameras])
        click.echo(f"{door.door}: {'; '.join(['online' if door.online else 'offline', *faults])}")
    return int(not all(door.online for door in doors))


def _clear_broker(doors: list[DoorSettings]) -> None:
    from doorsight.gallery.file import Gallery
    from doorsight.publish.mqtt.clearing import clear_door

    try:
        ids = [person.id for person in Gallery.load(doors[0].settings.gallery).people]
    except DoorsightError:
        ids = []  # the broker lists them too
    for settings in (door.settings for door in doors if door.settings.mqtt):
        clear_door(settings, ids)
        log.info("cleared the door %s from the broker", settings.door)
