"""`doorsight build` and `doorsight inspect`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from doorsight.base.files import is_same_file
from doorsight.errors import DoorsightError
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.commands import options


@click.command()
@click.argument("people_dir", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, required=True, help="The gallery file to write.")
@options.engine
@options.features
@options.models
@click.option("--report", type=options.PATH, help="Also write an HTML contact sheet of what was used and left out.")
def build(
    people_dir: Path,
    output: Path,
    engine: EngineName,
    features: FrameFeatures,
    models: Path | None,
    report: Path | None,
) -> None:
    """Turn PEOPLE_DIR, with a folder of photographs and videos for each person, into one gallery file.

    Faces in PEOPLE_DIR/_strangers are never named.
    """
    from doorsight_tools.gallery import building

    if report and (is_same_file(report, output) or report.suffix.lower() not in (".html", ".htm")):
        raise DoorsightError(f"the contact sheet cannot go to {report}; give --report an .html file of its own")
    household = building.build(people_dir, output, engine, features, models)
    building.print_summary(household, output)
    if report:
        from doorsight_tools.gallery.enrolment.contact_sheet import write_contact_sheet

        write_contact_sheet(household, report)
        click.echo(f"Wrote {report}")


@click.command()
@click.argument("file", type=options.PATH)
@options.as_json
def inspect(file: Path, as_json: bool) -> None:
    """Say who is in a gallery, and how it was built."""
    from doorsight.gallery.file import Gallery, stored_checksum

    gallery = Gallery.load(file)
    facts = {
        "engine": gallery.engine.name,
        "frame_features": gallery.engine.features,
        "set_features": gallery.engine.view_features,
        "built_at": gallery.built_at,
        "built_by": gallery.built_by,
        "bytes": file.stat().st_size,
        "checksum": stored_checksum(file),
        "faces_never_to_name": len(gallery.roster.models) - len(gallery.people),
    }
    if as_json:
        click.echo(json.dumps(facts | {"people": [asdict(person) for person in gallery.people]}, ensure_ascii=False))
        return
    for key, value in facts.items():
        click.echo(f"{key.replace('_', ' '):21}{value}")
    width = max(len(person.id) for person in gallery.people) + 2
    click.echo(f"\n{'id':{width}}files  views  name")
    for person in gallery.people:
        click.echo(f"{person.id:{width}}{person.files:5}  {person.views:5}  {person.name}")


COMMANDS = [build, inspect]
