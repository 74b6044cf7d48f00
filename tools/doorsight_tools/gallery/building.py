"""A whole build: read the people folder, train, write the gallery, and say what was done."""

from pathlib import Path

import click

from doorsight.errors import DoorsightError
from doorsight.gallery.file import could_be_gallery
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.gallery.enrolment.folder import STRANGERS, read_people_folder
from doorsight_tools.gallery.enrolment.household import Household, read_household
from doorsight_tools.models import pretrained
from doorsight_tools.terminal import print_table, with_progress


def build(people: Path, output: Path, engine: EngineName, features: FrameFeatures, models: Path | None) -> Household:
    if output.is_dir() or not output.parent.is_dir():
        raise DoorsightError(f"cannot write {output}; give -o a file's name in a folder that exists")
    if output.is_file() and output.suffix != ".gallery" and not could_be_gallery(output):
        raise DoorsightError(f"{output} is not a gallery, and would be overwritten; give -o another name")
    folder = read_people_folder(people)
    household = read_household(folder, pretrained.engine_parts(engine, features, models), with_progress)
    household.gallery().save(output)
    return household


def print_summary(household: Household, output: Path) -> None:
    groups = household.people | ({STRANGERS: household.stranger_files} if household.stranger_files else {})
    rows = [
        (
            name,
            f"{sum(bool(entry.used) for entry in entries)} of {len(entries)}",
            sum(len(entry.used) for entry in entries),
            household.to_add.get(name, ""),
        )
        for name, entries in groups.items()
    ]
    print_table("People", ("name", "files used", "views", "worth adding"), rows)
    for entry in household.entries:
        if entry.reason or entry.remark:
            path = click.format_filename(entry.path.relative_to(household.root))
            click.echo(f"left out {path}: {entry.reason}" if entry.reason else f"note {path}: {entry.remark}")
    for warning in household.warnings:
        click.echo(f"warning: {warning}")
    count = len(household.people)
    size = f"{output.stat().st_size / 1e6:.1f} MB"
    click.echo(f"Wrote {output}: {count} {'person' if count == 1 else 'people'}, {household.parts.name} engine, {size}")
