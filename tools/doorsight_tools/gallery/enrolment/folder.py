"""Reads who is in a people folder, and which files are theirs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from doorsight.base.names import normalised, person_id
from doorsight.capture.folder import natural_order
from doorsight.errors import DoorsightError

STRANGERS = "_strangers"
MOST_PEOPLE = 1000
CLUTTER_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "@eadir", "__macosx", "$recycle.bin", "icon\r"}
SIDECAR_SUFFIXES = {".aae", ".xmp", ".json", ".thm", ".lrv", ".pp3", ".dop", ".identifier"}


@dataclass(frozen=True)
class PeopleFolder:
    root: Path
    files: dict[str, list[Path]]
    """By name, with `STRANGERS` last if there are any."""
    loose: list[Path]
    """Files that are in nobody's folder."""


def read_people_folder(root: Path) -> PeopleFolder:
    files: dict[str, list[Path]] = defaultdict(list)
    try:
        entries = _entries(root)
        for folder in filter(Path.is_dir, entries):
            files[name_of(folder)] += _files_below(folder, set())
    except OSError as error:
        raise DoorsightError(
            f"cannot read {error.filename}: {error.strerror}; check the path and its permissions"
        ) from error
    names = sorted(files.keys() - {STRANGERS})
    if not names and any(entry.is_file() for entry in entries):
        remedy = "if they show one person, build the folder above it; or else move each person's into a folder"
        raise DoorsightError(f"{root} holds nobody, only loose files; {remedy}")
    if not names:
        raise DoorsightError(f"{root} holds nobody; put each person's photographs in a folder, such as {root / 'Anna'}")
    if len(names) > MOST_PEOPLE:
        raise DoorsightError(
            f"{root} holds {len(names)} people, and the limit is {MOST_PEOPLE}; choose a smaller folder"
        )
    by_id: dict[str, str] = {}
    for name in names:
        if by_id.setdefault(person_id(name), name) != name:
            raise DoorsightError(f"{name!r} and {by_id[person_id(name)]!r} would get the same id; rename one folder")
    ordered = {name: files[name] for name in [*names, STRANGERS] if name in files}
    return PeopleFolder(root, ordered, [entry for entry in entries if not entry.is_dir()])


def name_of(folder: Path) -> str:
    try:
        folder.name.encode()
    except UnicodeEncodeError as error:
        raise DoorsightError(f"the name of the folder {folder.name!a} is not UTF-8; rename it") from error
    return STRANGERS if folder.name.lower() == STRANGERS else normalised(folder.name)


def folders_of(root: Path, name: str) -> list[Path]:
    """There are two if the name was saved both composed and decomposed."""
    return [entry for entry in _entries(root) if entry.is_dir() and name_of(entry) == normalised(name)]


def folder_for(root: Path, name: str) -> Path:
    """Where to add files for `name`, which a user typed and so must not be able to reach outside `root`."""
    name = normalised(name.strip())
    unfit = not name.isprintable() or any(mark in name for mark in "/\\") or len(name.encode()) > 200
    if not name or unfit or _is_clutter(Path(name)) or name[0] == ".":
        raise DoorsightError(f"{name!r} cannot be a folder's name; use 1 to 200 bytes, with no slash or leading dot")
    return next(iter(folders_of(root, known_spelling(root, name)) if root.is_dir() else []), root / name)


def known_spelling(root: Path, name: str) -> str:
    """`anna`, typed in a hurry, is no second person beside `Anna`."""
    name, known = normalised(name), [name_of(entry) for entry in _entries(root) if entry.is_dir()]
    return name if name in known else {each.casefold(): each for each in [*known, STRANGERS]}.get(name.casefold(), name)


def _entries(folder: Path) -> list[Path]:
    return sorted((entry for entry in folder.iterdir() if not _is_clutter(entry)), key=natural_order)


def _is_clutter(path: Path) -> bool:
    sidecar = path.suffix.lower() in SIDECAR_SUFFIXES and path.is_file()
    return sidecar or path.name.startswith(".") or path.name.lower() in CLUTTER_NAMES


def _files_below(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in visited:
            yield from _files_below(entry, visited)
