"""One HTML file that shows which faces a build used, and what it left out and why."""

import base64
import contextlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import click
import cv2
import jinja2

from doorsight.base.arrays import Image
from doorsight.base.files import write_atomically
from doorsight.errors import DoorsightError
from doorsight.vision import crops
from doorsight.vision.engine import Engine
from doorsight_tools.gallery.enrolment.finding import faces_of
from doorsight_tools.gallery.enrolment.household import Household
from doorsight_tools.gallery.enrolment.media import UnusableFileError, pictures
from doorsight_tools.gallery.enrolment.selection import Entry
from doorsight_tools.terminal import with_progress

MOST_UNUSED_FACES = 4


@dataclass(frozen=True)
class _Card:
    path: str
    used: bool
    note: str
    images: list[str]
    """JPEG, in base64."""


def write_contact_sheet(household: Household, path: Path) -> None:
    engine, entries = Engine(household.parts), household.entries
    made = ((entry, _card(entry, household.root, engine)) for entry in entries)
    cards = dict(with_progress(made, len(entries), "Drawing the contact sheet"))
    sections = [(name, household.to_add.get(name, ""), own) for name, own in household.people.items()]
    sections += [("Never to name", "", household.stranger_files), ("In nobody's folder", "", household.loose)]
    template = (files(__package__) / "contact_sheet.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        theme=(files("doorsight_tools.household.page") / "theme.css").read_text("utf-8"),
        household=household,
        used=sum(card.used for card in cards.values()),
        total=len(cards),
        sections=[(title, to_add, [cards[entry] for entry in own]) for title, to_add, own in sections if own],
    )
    try:
        write_atomically(path, page.encode(errors="replace"))
    except OSError as error:
        raise DoorsightError(f"cannot write {path}: {error.strerror}; choose another place with --report") from error


def _card(entry: Entry, root: Path, engine: Engine) -> _Card:
    images: list[Image] = []
    with contextlib.suppress(UnusableFileError):
        images = _images(entry, engine)
    jpegs = [base64.b64encode(cv2.imencode(".jpg", image)[1].tobytes()).decode() for image in images]
    relative = entry.path.relative_to(root)
    shown = click.format_filename(Path(*relative.parts[1:] or relative.parts))
    return _Card(shown, bool(entry.used), entry.reason or entry.remark, jpegs)


def _images(entry: Entry, engine: Engine) -> list[Image]:
    """The faces that were used, or else some that were not, or else the whole picture. The cache holds none."""
    if not entry.key:
        return []
    wanted = {(face.moment, face.place) for face in entry.used or entry.candidates[:MOST_UNUSED_FACES]}
    if wanted:
        return [portrait for moment, place, _, _, portrait in faces_of(entry.path, engine) if (moment, place) in wanted]
    for picture in pictures(entry.path):
        scale = crops.PORTRAIT_SIDE / max(picture.shape[:2])
        size = max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale))
        return [cv2.resize(picture, size, interpolation=cv2.INTER_AREA)]
    return []
