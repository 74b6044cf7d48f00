"""What the household has said about visits. Each answer is a folder, `PEOPLE_DIR/NAME/visit-ID`, and nothing else."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import cv2

from doorsight.base.files import write_atomically
from doorsight.errors import DoorsightError
from doorsight.publish.recording.visit_file import FILE_NAME, RecordedVisit
from doorsight_tools.gallery.enrolment.finding import portrait_name
from doorsight_tools.gallery.enrolment.folder import CONFIRMED, person_folders
from doorsight_tools.gallery.recorded.visits import portrait_of
from doorsight_tools.household.identities import MARKER

FOLDER_PREFIX = "visit-"
IGNORED = ".ignored"
"""The answer for a visit that is to teach nothing. No person can have this name."""


def answered_visit(folder_name: str) -> str | None:
    """The visit's id, if this is the name of an answer's folder."""
    id = folder_name.removeprefix(FOLDER_PREFIX)
    return id if id != folder_name and FILE_NAME.fullmatch(f"{id}.visit") else None


def answer_folders(people: Path) -> dict[str, list[tuple[str, str]]]:
    """The answers to each visit, with their folders. There is more than one only if a folder was copied."""
    found: dict[str, list[tuple[str, str]]] = {}
    for name, folders in (person_folders(people) | {IGNORED: [people / IGNORED]}).items():
        for folder in folders:
            with contextlib.suppress(FileNotFoundError):
                for entry in os.scandir(folder):
                    if id := answered_visit(entry.name):
                        found.setdefault(id, []).append((name, entry.path))
    return found


def read_answers(people: Path) -> dict[str, str]:
    """By a visit's id: a name, `STRANGERS` or `IGNORED`."""
    return {id: answers[0][0] for id, answers in answer_folders(people).items()}


def teaches(visit: RecordedVisit) -> bool:
    """A face that was held up as a picture never does, nor one that was too poor to match."""
    return visit.reason != "picture" and any(crop.features for crop in visit.crops)


def file_answers(visits: dict[str, RecordedVisit | None], earlier: dict[str, list[Path]], person: Path | None) -> None:
    """Put the visits under `person`, or nobody. If this fails, no earlier answer has been touched."""
    if person:
        _add(visits, earlier, person)
    for folder in (folder for id in visits for folder in earlier[id] if folder.parent != person):
        shutil.rmtree(folder)
        remove_if_empty(folder.parent)


def remove_if_empty(person: Path) -> None:
    """A person who was added by an answer goes with it."""
    if not person.is_symlink() and all(path.name == MARKER for path in person.iterdir()):
        shutil.rmtree(person)


def _add(visits: dict[str, RecordedVisit | None], earlier: dict[str, list[Path]], person: Path) -> None:
    is_new = not person.exists()
    person.mkdir(0o700, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".answer-", dir=person) as scratch:
            for id, visit in visits.items():
                if person not in [folder.parent for folder in earlier[id]]:
                    (folder := Path(scratch, FOLDER_PREFIX + id)).mkdir(0o700)
                    if person.name != IGNORED:
                        _fill(folder, visit, earlier[id])
            for folder in list(Path(scratch).iterdir()):
                folder.rename(person / folder.name)
    except (OSError, DoorsightError):
        if is_new:
            remove_if_empty(person)
        raise


def _fill(folder: Path, visit: RecordedVisit | None, earlier: list[Path]) -> None:
    if visit is None:  # its recording has expired, and the earlier answer has all that is left of it
        for path in (path for path in earlier[0].iterdir() if path.name != CONFIRMED):
            write_atomically(folder / path.name, path.read_bytes())
    elif teaches(visit):
        for number, crop in enumerate(visit.crops, 1):
            png = cv2.imencode(".png", portrait_of(crop, visit))[1]
            write_atomically(folder / portrait_name(number, crop.quality), png.tobytes())
