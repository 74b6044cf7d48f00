"""Changes to people's folders. None overwrites a file."""

import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path

from doorsight.errors import DoorsightError
from doorsight_tools.gallery.enrolment.folder import files_below
from doorsight_tools.household.answers import answered_visit
from doorsight_tools.household.identities import MARKER

REMOVED = ".removed"
"""In a person's folder: pictures that were taken out of use, which go only when the person is forgotten."""


def unused_path(folder: Path, name: str) -> Path:
    stem, dot, ending = name.partition(".")
    names = itertools.chain([name], (f"{stem}-{number}{dot}{ending}" for number in itertools.count(2)))
    return next(path for each in names if not (path := folder / each).exists() and not path.is_symlink())


def file_in(folders: Sequence[Path], relative: str) -> Path:
    """Only what a build would read, so that no text can lead elsewhere."""
    for folder in folders:
        for path in files_below(folder):
            if shown_path(path, folder) == relative:
                return path
    raise DoorsightError("that picture is no longer there; look at the person again")


def shown_path(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix().encode(errors="backslashreplace").decode()


def move_into(path: Path, folder: Path) -> Path:
    folder.mkdir(0o700, exist_ok=True)
    target = unused_path(folder, path.name)
    if path.is_symlink():  # a relative link would break
        target.symlink_to(path.resolve())
        path.unlink()
    else:
        shutil.move(path, target)
    return target


def pour(source: Path, target: Path) -> None:
    """Move everything of one person's folder into another's."""
    if source.is_symlink():  # an album that is kept elsewhere stays where it is
        for path in [
            path for path in source.iterdir() if answered_visit(path.name) and not (target / path.name).exists()
        ]:
            move_into(path, target)
        move_into(source, target)
        return
    for path in list(source.iterdir()):
        if path.name == REMOVED:
            pour(path, target / REMOVED)
        elif answered_visit(path.name) and (target / path.name).exists():
            shutil.rmtree(path)
        elif path.name != MARKER:
            move_into(path, target)
    (source / MARKER).unlink(missing_ok=True)
    source.rmdir()
