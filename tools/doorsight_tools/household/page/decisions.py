"""What a person has said about visits. The people folder is the only record of it."""

import contextlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2

from doorsight.base.files import write_atomically
from doorsight.errors import DoorsightError
from doorsight_tools.gallery.enrolment.finding import portrait_name
from doorsight_tools.gallery.enrolment.folder import folder_for, name_of
from doorsight_tools.gallery.recorded.visits import LoadedVisit, portrait_of

FOLDER_PREFIX = "visit-"


def person_folders(people: Path) -> list[Path]:
    return sorted(path for path in people.iterdir() if path.is_dir() and path.name[0] not in ".@$")


def filed_visits(people: Path) -> dict[str, str]:
    """Whose folder each reviewed visit is in, by the visit's id."""
    return {
        path.name.removeprefix(FOLDER_PREFIX): name_of(folder)
        for folder in person_folders(people)
        for path in folder.glob(f"{FOLDER_PREFIX}*")
    }


@dataclass(eq=False)
class Decision:
    visits: Sequence[LoadedVisit]
    name: str | None
    """None discards them."""
    _made: list[Path] = field(default_factory=list)
    _new_person: Path | None = None

    def apply(self, people: Path) -> None:
        """All of it, or none."""
        try:
            if self.name is None:
                for visit in self.visits:
                    write_atomically(visit.path, b"")
            else:
                self._file_under(folder_for(people, self.name))
        except (OSError, DoorsightError):
            with contextlib.suppress(OSError):
                self.revert()
            raise

    def revert(self) -> None:
        if self.name is None:
            for visit in self.visits:
                write_atomically(visit.path, visit.record.encode())
        for folder in filter(Path.exists, self._made):
            shutil.rmtree(folder)
        if self._new_person:
            with contextlib.suppress(OSError):  # it stays if photographs have been put in it since
                self._new_person.rmdir()

    def _file_under(self, person: Path) -> None:
        if not all(visit.views for visit in self.visits):
            raise DoorsightError("these faces are too poor to learn from; discard them")
        if not person.exists():
            person.mkdir(0o700)
            self._new_person = person
        for visit in self.visits:
            folder = person / f"{FOLDER_PREFIX}{visit.id}"
            folder.mkdir(0o700)
            self._made.append(folder)
            for number, crop in enumerate(visit.record.crops, 1):
                png = cv2.imencode(".png", portrait_of(crop, visit.record))[1]
                write_atomically(folder / portrait_name(number, crop.quality), png.tobytes())
