"""The `doorsightd` command."""

import gc
import logging
from pathlib import Path
from typing import Any

import click

from doorsight.service.command import run_command
from doorsight.settings import describe_settings, load_settings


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


@click.command(params=setting_options(), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="doorsight")
def doorsightd(config: Path | None, **flags: Any) -> None:
    """Watch a doorway and say who came: one JSON event a line on standard output, and over MQTT.

    Each option is also a key of the TOML file (false_name_rate) and a variable (DOORSIGHT_FALSE_NAME_RATE).
    """
    settings = load_settings(config, flags)
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("doorsight").setLevel(settings.log_level.upper())
    # Importing makes many objects and no garbage, so the collector has nothing to find among them, now or at exit.
    gc.disable()
    from doorsight.service.daemon import run

    gc.freeze()
    gc.enable()
    run(settings)


def main() -> None:
    run_command(doorsightd)
