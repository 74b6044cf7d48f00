"""`doorsight build` and `doorsight inspect`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorsight.base.files import is_same_file
from doorsight.base.names import legible
from doorsight.errors import DoorsightError
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.commands import options

if TYPE_CHECKING:
    from doorsight.vision.engine import EngineParts
    from doorsight_tools.household.home import Home
    from doorsight_tools.household.rebuilding import Proposal


@click.command()
@click.argument("people_dir", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, required=True, help="The gallery file to write.")
@options.engine
@options.features
@options.models
@click.option("--report", type=options.PATH, help="Also write an HTML contact sheet of what was used and left out.")
@click.option("--empty", is_flag=True, help="Allow a gallery of nobody, so that a door can record its first visits.")
@options.yes
def build(
    people_dir: Path,
    output: Path,
    engine: EngineName,
    features: FrameFeatures,
    models: Path | None,
    report: Path | None,
    empty: bool,
    yes: bool,
) -> None:
    """Turn PEOPLE_DIR, with a folder of photographs and videos for each person, into one gallery file.

    Faces in PEOPLE_DIR/_strangers are never named. It asks before it drops anyone from a gallery that exists.
    """
    from doorsight.gallery.file import GALLERY
    from doorsight_tools.gallery.enrolment.contact_sheet import SHEET
    from doorsight_tools.gallery.enrolment.folder import read_people_folder
    from doorsight_tools.household.home import Home, Recipe

    if report and (is_same_file(report, output) or report.suffix.lower() not in (".html", ".htm")):
        raise DoorsightError(f"the contact sheet cannot go to {report}; give --report an .html file of its own")
    if not empty:
        read_people_folder(people_dir)
    GALLERY.check(output)
    if report:
        SHEET.check(report)
    if empty:
        people_dir.mkdir(0o700, parents=True, exist_ok=True)
    rebuild(Home(people_dir, output, recipe=Recipe(engine, features, models)), yes, report)


def rebuild(home: "Home", yes: bool, report: Path | None = None) -> None:
    from doorsight_tools.gallery import building
    from doorsight_tools.household.home import StaleError
    from doorsight_tools.terminal import counted, with_progress

    while True:
        survey = home.survey(with_progress)
        survey.household.refuse_the_unusable()
        proposal = home.propose(survey)
        building.print_summary(survey.household)
        _confirm(home, proposal, yes)
        try:
            home.adopt(proposal, report)
            break
        except StaleError:
            click.echo("The people or the gallery changed meanwhile; building again")
    parts, size = survey.household.parts, f"{home.gallery.stat().st_size / 1e6:.1f} MB"
    if note := picture_check_note(parts):
        click.echo(f"note: {note}")
    people = counted(len(proposal.gallery.people), "person")
    click.echo(f"Wrote {home.gallery}: {people}, {parts.name} engine, {size}")
    if report:
        click.echo(f"Wrote {report}")


def _confirm(home: "Home", proposal: "Proposal", yes: bool) -> None:
    """Losing somebody always takes a yes. A setback takes one only where somebody is there to give it."""
    for old, new in proposal.renamed.items():
        click.echo(f"note: {old} is now {new}")
    for setback in proposal.setbacks:
        click.echo(f"warning: {setback}")
    lost = {str(home.gallery): proposal.lost}
    lost |= {f"the gallery on {host}": names for host, names in home.losses_on_hosts(proposal).items()}
    losses = [f"{place} would lose {legible(', '.join(names))}" for place, names in lost.items() if names]
    for loss in losses:
        click.echo(f"warning: {loss}")
    if yes or not (losses or (proposal.setbacks and sys.stdin.isatty())):
        return
    if not options.agrees(f"Replace {home.gallery}?"):
        cause = f", as {' and '.join(losses)}" if losses else ""
        raise DoorsightError(f"{home.gallery} is unchanged{cause}; give --yes if that is meant")


@click.command()
@click.argument("file", type=options.PATH)
@options.as_json
def inspect(file: Path, as_json: bool) -> None:
    """Say who is in a gallery, and how it was built."""
    from doorsight.gallery.file import Gallery, stored_checksum

    gallery = Gallery.load(file)
    note = picture_check_note(gallery.engine)
    facts = {
        "engine": gallery.engine.name,
        "frame_features": gallery.engine.features,
        "set_features": gallery.engine.view_features,
        "minifasnet": not note,
        "built_at": gallery.built_at,
        "built_by": gallery.built_by,
        "bytes": file.stat().st_size,
        "checksum": stored_checksum(file),
        "faces_never_to_name": len(gallery.templates.models) - len(gallery.people),
    }
    if as_json:
        click.echo(json.dumps(facts | {"people": [asdict(person) for person in gallery.people]}, ensure_ascii=False))
        return
    for key, value in facts.items():
        click.echo(f"{key.replace('_', ' '):21}{value}")
    if note:
        click.echo(f"note: {note}")
    width = max((len(person.id) for person in gallery.people), default=2) + 2
    click.echo(f"\n{'id':{width}}files  views  name")
    for person in gallery.people:
        click.echo(f"{person.id:{width}}{person.files:5}  {person.views:5}  {legible(person.name)}")


def picture_check_note(parts: "EngineParts") -> str:
    """Empty if the gallery has all that the picture check can use."""
    if parts.minifasnet:
        return ""
    whose = "the classic engine" if parts.name == "classic" else "this gallery"
    return f"{whose} has no MiniFASNet, so the picture check goes on with the cue that needs no network"


COMMANDS = [build, inspect]
