"""One HTML file that shows which faces a build used, and what it left out and why."""

import base64
import contextlib
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path

import click
import jinja2

from doorsight.base.arrays import Image
from doorsight.base.files import Output, marked
from doorsight.base.images import jpeg
from doorsight.vision import crops
from doorsight.vision.engine import Engine
from doorsight_tools.gallery.enrolment.finding import faces_of
from doorsight_tools.gallery.enrolment.household import Household
from doorsight_tools.gallery.enrolment.media import UnusableFileError, pictures, resized
from doorsight_tools.gallery.enrolment.selection import Entry
from doorsight_tools.terminal import counted, with_progress

MOST_UNUSED_FACES, MOST_SPARE, MOST_CARDS, JPEG_QUALITY = 4, 6, 600, 80
SHEET = Output("a contact sheet", "--report", marked(b"<title>Doorsight contact sheet</title>"))


@dataclass(frozen=True)
class _Card:
    path: str
    used: bool
    note: str
    images: list[str]
    """JPEG, in base64."""


def write_contact_sheet(household: Household, path: Path) -> None:
    groups = [
        (name, household.to_add.get(name, ""), own) for name, own in (household.people | household.unusable).items()
    ]
    groups += [("Never to name", "", household.stranger_files), ("In nobody's folder", "", household.loose)]
    groups = [group for group in groups if group[2]]
    shown = [_files_to_show(own, max(2, MOST_CARDS // len(groups))) for *_, own in groups]
    engine, entries = Engine(household.parts), [entry for own in shown for entry in own]
    made = ((entry, _card(entry, household.root, engine)) for entry in entries)
    cards = dict(with_progress(made, len(entries), "Drawing the contact sheet"))
    template = (files(__package__) / "contact_sheet.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        theme=(files("doorsight_tools.household.page") / "static/theme.css").read_text("utf-8"),
        household=household,
        people=counted(len(household.people), "person"),
        used=sum(bool(entry.used) for entry in household.entries),
        total=len(household.entries),
        sections=[(*group, [cards[entry] for entry in own]) for group, own in zip(groups, shown, strict=True)],
    )
    SHEET.write(path, page.encode(errors="replace"))


def _files_to_show(entries: list[Entry], most: int) -> list[Entry]:
    """Files that need a hand come first, with room kept for those in use. A few stand for all the spare ones."""
    used = [entry for entry in entries if entry.used]
    faulty = [entry for entry in entries if not entry.used and not entry.is_spare][: max(most // 2, most - len(used))]
    spare = [entry for entry in entries if entry.is_spare][:MOST_SPARE]
    return [*faulty, *used, *spare][:most]


def _card(entry: Entry, root: Path, engine: Engine) -> _Card:
    images: list[Image] = []
    with contextlib.suppress(UnusableFileError):
        images = portraits_in(entry, engine)
    jpegs = [jpeg(image, JPEG_QUALITY) for image in images]
    relative = entry.path.relative_to(root)
    shown = click.format_filename(Path(*relative.parts[1:] or relative.parts))
    return _Card(
        shown, bool(entry.used), entry.reason or entry.remark, [base64.b64encode(jpeg).decode() for jpeg in jpegs]
    )


def portraits_in(entry: Entry, engine: Engine) -> list[Image]:
    """The faces that were used, or else some that were not, or else the whole picture. The cache holds none."""
    if not entry.key:
        return []
    wanted = {(face.moment, face.place) for face in entry.used or entry.candidates[:MOST_UNUSED_FACES]}
    if wanted:
        return [face.portrait for face in faces_of(entry.path, engine) if (face.moment, face.place) in wanted]
    return [resized(picture, crops.PORTRAIT_SIDE) for picture in islice(pictures(entry.path), 1)]
