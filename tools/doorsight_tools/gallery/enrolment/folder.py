"""Reads who is in a people folder, and which files are theirs."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from doorsight.base.names import legible, likeness_key, name_fault, normalised, spelling_key
from doorsight.capture.folder import natural_order
from doorsight.errors import DoorsightError

STRANGERS = "_strangers"
MOST_PEOPLE, LONGEST_NAME_BYTES = 1000, 200
CLUTTER_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "@eadir", "__macosx", "$recycle.bin", "icon\r"}
SIDECAR_SUFFIXES = {".aae", ".xmp", ".json", ".thm", ".lrv", ".pp3", ".dop", ".identifier"}
CONFIRMED = ".confirmed"
"""In a visit's folder, this file says that somebody has looked again, and stands by the answer."""
TRAIN = "train"
"""Frigate keeps its unsorted attempts here, beside its people. Double Take keeps its people in here."""
FRIGATE = "faces"
"""Frigate's library, which is easily copied into a people folder whole."""


class SimilarNameError(DoorsightError):
    """The name may be another spelling of `known`, or a second person's."""

    def __init__(self, name: str, known: str) -> None:
        super().__init__(f"{name} is not {known}; spell it {known}, or make the folder {name} for a second person")
        self.known = known


@dataclass(frozen=True)
class PeopleFolder:
    root: Path
    files: dict[str, list[Path]]
    """By name, with `STRANGERS` last if there are any."""
    loose: list[Path]
    """Files that are in nobody's folder."""


def library_in(folder: Path) -> Path:
    """The people folder that is meant by this one, which may be Double Take's `.storage`."""
    return folder / TRAIN if (folder / TRAIN).is_dir() and (folder / "matches").is_dir() else folder


def read_people_folder(root: Path, may_be_empty: bool = False) -> PeopleFolder:
    root = library_in(root)
    try:
        files = {
            name: [path for folder in folders for path in files_below(folder)]
            for name, folders in person_folders(root).items()
        }
        loose = [entry for entry in _entries(root) if not entry.is_dir()]
    except OSError as error:
        raise DoorsightError(
            f"cannot read {legible(str(error.filename))}: {error.strerror}; check the path and its permissions"
        ) from error
    names = [name for name in files if name != STRANGERS]
    if not any(files[name] for name in names) and not may_be_empty:
        if loose and not names:
            remedy = "if they show one person, build the folder above it; or else move each person's into a folder"
            raise DoorsightError(f"{root} holds nobody, only loose files; {remedy}")
        remedy = f"put each person's photographs in a folder, such as {root / 'Anna'}, or build with --empty"
        raise DoorsightError(f"{root} holds nobody; {remedy}")
    if len(names) > MOST_PEOPLE:
        raise DoorsightError(
            f"{root} holds {len(names)} people, and the limit is {MOST_PEOPLE}; choose a smaller folder"
        )
    if files.get(FRIGATE) and all(path.parent.name != FRIGATE for path in files[FRIGATE]):
        raise DoorsightError(f"{root / FRIGATE} is a library of people, and no person; move its folders up into {root}")
    for name in names:
        # A backslash is legal in a folder that exists.
        if fault := name_fault(name.replace("\\", "_")):
            raise DoorsightError(f"'{legible(name)}' in {root} cannot be a name: {fault}; rename the folder")
    return PeopleFolder(root, files, loose)


def person_folders(root: Path) -> dict[str, list[Path]]:
    """By name, with `STRANGERS` last. A name has two if it was saved both composed and decomposed."""
    folders = defaultdict(list)
    for entry in _entries(root):
        if entry.is_dir() and entry.name != TRAIN:
            folders[STRANGERS if entry.name.lower() == STRANGERS else normalised(entry.name)].append(entry)
    return {name: folders[name] for name in sorted(folders, key=lambda name: (name == STRANGERS, name))}


def folder_for(root: Path, name: str, distinct: bool = False) -> Path:
    """Where to add files for a name that a user typed. `distinct` allows a new `Zoe` beside `Zoë`."""
    root = library_in(root)
    folders = person_folders(root) if root.is_dir() else {}
    if (known := known_name(name, [*folders, STRANGERS])) is not None:
        return folders.get(known, [root / known])[0]
    name = new_name(name)
    for known in () if distinct else folders.keys() - {STRANGERS}:
        if likeness_key(known) == likeness_key(name):
            raise SimilarNameError(name, known)
    return root / name


def known_name(typed: str, names: list[str]) -> str | None:
    """`anna`, typed in a hurry, is no second person beside `Anna`."""
    if normalised(typed) in names:
        return normalised(typed)
    return next((name for name in names if spelling_key(name) == spelling_key(typed)), None)


def new_name(typed: str) -> str:
    if not typed.strip():
        raise DoorsightError("the name is blank; type what this person is called")
    name = " ".join(filter(None, normalised(typed).split(" ")))
    fault = name_fault(name)
    if not fault and len(name.encode()) > LONGEST_NAME_BYTES:
        fault = f"it is longer than {LONGEST_NAME_BYTES} bytes"
    if not fault and (name.lower() in (*CLUTTER_NAMES, STRANGERS) or name == TRAIN):
        fault = "a folder of that name has another purpose"
    if fault:
        raise DoorsightError(f"'{legible(name[:60])}' cannot be a name: {fault}; choose another")
    return name


def files_below(folder: Path, visited: set[Path] | None = None) -> Iterator[Path]:
    visited = set() if visited is None else visited
    visited.add(folder.resolve())
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in visited:
            yield from files_below(entry, visited)


def signature(root: Path) -> str:
    """Changes with anything that could change a build, and not when the folder moves. It reads no file.

    Times count in whole seconds, since a backup keeps no more.
    """
    digest, visited = hashlib.sha256(), set()

    def walk(folder: str, relative: str) -> None:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            try:
                status = entry.stat()
                if not entry.is_dir():
                    if entry.name == CONFIRMED or not (entry.name[0] == "." or entry.name.lower() in CLUTTER_NAMES):
                        digest.update(os.fsencode(f"{relative}/{entry.name} {status.st_size} {int(status.st_mtime)}\0"))
                elif not (entry.name.startswith(".") or (entry.name == TRAIN and not relative)):
                    digest.update(os.fsencode(f"{entry.name}/" * (not relative)))
                    if (place := os.path.realpath(entry) if entry.is_symlink() else entry.path) not in visited:
                        visited.add(place)
                        walk(place, f"{relative}/{entry.name}")
            except OSError:  # it has just gone, or a build will name it
                continue

    walk(os.path.realpath(root), "")
    return digest.hexdigest()


def _entries(folder: Path) -> list[Path]:
    return sorted((entry for entry in folder.iterdir() if not _is_clutter(entry)), key=natural_order)


def _is_clutter(path: Path) -> bool:
    sidecar = path.suffix.lower() in SIDECAR_SUFFIXES and path.is_file()
    return sidecar or path.name.startswith(".") or path.name.lower() in CLUTTER_NAMES
