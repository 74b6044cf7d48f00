"""`doorsight doctor` and `doorsight soak`."""

from pathlib import Path
from typing import Any

import click

from doorsight.service.options import setting_options
from doorsight_tools.commands import options

COLOURS = {"ok": "green", "note": "yellow", "FAULT": "red"}
MOST_GROWTH_MB = 5


@click.command(params=setting_options())
@click.argument("installed_door", metavar="[DOOR]", required=False)
@click.option("--camera", type=click.IntRange(0), help="Check only this one of the door's cameras, counted from 0.")
@click.option("--save", type=options.PATH, metavar="FILE.jpg", help="Save a frame with its faces marked, to aim by.")
def doctor(installed_door: str | None, camera: int | None, save: Path | None, config: Path | None, **flags: Any) -> int:
    """Check the settings, gallery, cameras and broker, and say how to fix each. Stand at the door while it runs.

    DOOR is /etc/doorsight/DOOR.toml, or a door in one of the files there. With one file, it can be left out.
    """
    from doorsight_tools.diagnostics.doctor.checks import examine

    faulty = False
    for finding in examine(installed_door, config, flags, camera, save):
        level = click.style(f"{finding.level:<5}", fg=COLOURS[finding.level])
        click.echo(f"{level}  {finding.part:<8}  {finding.text}")
        faulty |= finding.level == "FAULT"
    return int(faulty)


@click.command(hidden=True)
@click.argument("gallery", type=options.PATH)
@click.option("--frames", type=click.IntRange(8000), default=500_000, show_default=True)
def soak(gallery: Path, frames: int) -> int:
    """Show whether memory and descriptors stay flat over the demo's scene, with the broker down for half the time."""
    from doorsight_tools.diagnostics.soak import soak

    samples, events = soak(gallery, frames)
    click.echo("  frames  broker  resident MB  descriptors")
    for sample in [*samples[: -1 : max(1, len(samples) // 10)], samples[-1]]:
        broker = "up" if sample.broker_up else "down"
        click.echo(f"{sample.frames:8}  {broker:6}  {sample.resident_mb:11.1f}  {sample.descriptors:11}")
    # onnxruntime keeps the memory of the largest search so far, and the largest is rare.
    warm = samples[len(samples) // 10 :]
    warming_mb = warm[0].resident_mb - samples[0].resident_mb
    growth_mb = max(sample.resident_mb for sample in warm) - warm[0].resident_mb
    leaked = samples[-1].descriptors - samples[0].descriptors
    memory = f"{warming_mb:.1f} MB more in the first tenth, and at most {growth_mb:.1f} MB more after it"
    click.echo(f"{events} events; {memory}; {leaked:+} descriptors")
    return int(growth_mb >= MOST_GROWTH_MB or leaked > 0)


COMMANDS = [doctor, soak]
