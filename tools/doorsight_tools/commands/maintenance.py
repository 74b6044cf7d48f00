"""`doorsight demo`, `doorsight bench` and `doorsight fit-background`."""

from pathlib import Path

import click

from doorsight.vision.kinds import EngineName
from doorsight_tools.commands import options


@click.command()
@options.engine
@options.models
@click.option("-o", "--output", type=options.PATH, default="demo-output", show_default=True, help="A folder to fill.")
def demo(engine: EngineName, models: Path | None, output: Path) -> None:
    """Render a doorway, build its gallery, and show what an MQTT subscriber hears. It needs no camera."""
    from doorsight_tools.simulation.demo.show import run_demo

    run_demo(engine, models, output)


@click.command()
@click.option("--gallery", type=options.PATH, envvar="DOORSIGHT_GALLERY", help="Needed for the networks and the whole.")
@click.option("--source", type=options.PATH, help="Also time this video file, from decoding to events.")
@options.as_json
def bench(gallery: Path | None, source: Path | None, as_json: bool) -> None:
    """Print what each stage and the whole pipeline cost on this machine."""
    from doorsight_tools.diagnostics.bench import print_costs

    print_costs(gallery, source, as_json)


@click.command(hidden=True)
@click.argument("people_dir", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, required=True, help="The folder to write to, usually models/.")
@options.models
def fit_background(people_dir: Path, output: Path, models: Path | None) -> None:
    """Fit the background statistics on PEOPLE_DIR: hundreds of people, each photographed on several days."""
    from doorsight_tools.models import pretrained
    from doorsight_tools.models.background.models import fit_models

    fit_models(people_dir, output, pretrained.engine_parts("hybrid", "gabor", models), click.echo)


COMMANDS = [demo, bench, fit_background]
