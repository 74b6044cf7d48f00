"""Who each folder is, through changes of name. An id is what Home Assistant's entities hang on."""

import contextlib
import itertools
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from doorsight.base.files import write_atomically
from doorsight.base.names import person_id
from doorsight_tools.gallery.enrolment.cache import content_key
from doorsight_tools.gallery.enrolment.folder import STRANGERS, files_below, person_folders
from doorsight_tools.household.ledger import Resident

MARKER = ".doorsight.json"
"""In the folder of a person whose id does not follow from their name."""
HASH_DIGITS = 12


class Identity(msgspec.Struct, frozen=True):
    name: str
    id: str
    former_names: dict[str, float] = {}
    """With the Unix time at which each was given up. Recorded visits keep the name of their day."""
    merged_ids: list[str] = []

    def called(self, name: str) -> "Identity":
        if name == self.name:
            return self
        former = {old: until_s for old, until_s in self.former_names.items() if old != name}
        return replace(self, name=name, former_names=former | {self.name: time.time()})

    def joined_by(self, other: "Identity") -> "Identity":
        former = other.called(self.name).former_names | self.former_names
        return replace(self, former_names=former, merged_ids=[*self.merged_ids, other.id, *other.merged_ids])

    def save(self, folder: Path) -> None:
        if self == Identity(self.name, person_id(self.name)):
            (folder / MARKER).unlink(missing_ok=True)
        elif self != _marked(folder):
            write_atomically(folder / MARKER, msgspec.json.encode(self))


def identify(people: Path, before: Sequence[Resident], renamed: Mapping[str, str] | None = None) -> dict[str, Identity]:
    """By the folder's marker; else as who had that name `before`, or those files, or is `renamed` (new to old)."""
    folders = {name: paths for name, paths in person_folders(people).items() if name != STRANGERS}
    found: dict[str, Identity] = {}
    taken: set[str] = set()

    def claim(name: str, identity: Identity) -> None:
        if name in folders and name not in found and identity.id not in taken:
            found[name] = identity.called(name)
            taken.update([identity.id, *identity.merged_ids])

    markers = [(name, marker) for name, paths in folders.items() if (marker := _marked(paths[0]))]
    for name, marker in sorted(markers, key=lambda pair: pair[0] != pair[1].name):  # a copy yields to its original
        claim(name, marker)
    for resident in before:
        claim(resident.name, Identity(resident.name, resident.id))
    if gone := [resident for resident in before if resident.id not in taken]:
        for name in [name for name in folders if name not in found]:
            own = content_keys(folders[name])
            for resident in gone:
                if shares_files(resident, own) or (renamed or {}).get(name) == resident.name:
                    claim(name, Identity(resident.name, resident.id))
    for name in folders:
        ids = itertools.chain([person_id(name)], (f"{person_id(name)}-{number}" for number in itertools.count(2)))
        claim(name, Identity(name, next(id for id in ids if id not in taken)))
    return {name: found[name] for name in folders}


def content_keys(folders: Iterable[Path]) -> set[str]:
    """Of the files in them that a build would read."""
    keys = set()
    for path in (path for folder in folders for path in files_below(folder) if path.is_file()):
        with contextlib.suppress(OSError):
            keys.add(content_key(path))
    return keys


def shares_files(resident: Resident, keys: Iterable[str]) -> bool:
    """Whether at least half of their remembered files are among these."""
    shared = {key[:HASH_DIGITS] for key in keys}.intersection(resident.files)
    return 0 < len(resident.files) <= 2 * len(shared)


class Names:
    """Turns the name in a recorded visit into the name that its person has now."""

    def __init__(self, identities: Mapping[str, Identity]) -> None:
        self._current = set(identities)
        self._former: dict[str, list[tuple[float, str]]] = {}
        for identity in identities.values():
            for name, until_s in identity.former_names.items():
                self._former.setdefault(name, []).append((until_s, identity.name))

    def now(self, name: str | None, time_s: float) -> str | None:
        if name not in self._former:
            return name
        bearers = sorted(self._former[name])
        # A door goes on using an old name until it has the new gallery.
        latest = name if name in self._current else bearers[-1][1]
        return next((bearer for until_s, bearer in bearers if time_s < until_s), latest)


def _marked(folder: Path) -> Identity | None:
    try:
        return msgspec.json.decode((folder / MARKER).read_bytes(), type=Identity)
    except (OSError, msgspec.DecodeError):
        return None
