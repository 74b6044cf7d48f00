"""Reads and audits a whole people folder."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from doorsight.base.names import legible
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.vision.engine import Engine, EngineParts
from doorsight_tools.gallery.enrolment import audit
from doorsight_tools.gallery.enrolment.cache import FindingsCache, content_key
from doorsight_tools.gallery.enrolment.disputes import hold_back_disputed
from doorsight_tools.gallery.enrolment.finding import NO_FACE, examine
from doorsight_tools.gallery.enrolment.folder import STRANGERS, PeopleFolder
from doorsight_tools.gallery.enrolment.selection import Entry, album_of, find_the_person, thin_out
from doorsight_tools.gallery.training.assemble import assemble
from doorsight_tools.gallery.training.people import Album
from doorsight_tools.models import pretrained

MOST_THREADS = 4

Progress = Callable[[Iterator[Entry], int], Iterable[Entry]]


@dataclass(frozen=True, eq=False)
class Household:
    root: Path
    parts: EngineParts
    people: dict[str, list[Entry]]
    unusable: dict[str, list[Entry]]
    """Those who have a folder, but no face that can be used."""
    stranger_files: list[Entry]
    strangers: list[Album]
    loose: list[Entry]
    warnings: list[str]
    to_add: dict[str, str]

    @property
    def entries(self) -> list[Entry]:
        groups = (*self.people.values(), *self.unusable.values(), self.stranger_files, self.loose)
        return [entry for group in groups for entry in group]

    def gallery(self, ids: Mapping[str, str] | None = None) -> Gallery:
        albums = {name: album_of(entries) for name, entries in self.people.items()}
        return assemble(albums, self.strangers, self.parts, ids=ids)

    def refuse_the_unusable(self) -> None:
        """A gallery without them would call them strangers. An empty folder is nobody yet."""
        for name, entries in self.unusable.items():
            if entries:
                cause = f"{legible(entries[0].path.name)}: {entries[0].reason}"
                raise DoorsightError(
                    f"{name} has no usable face ({cause}); add a clear photograph, or remove the folder"
                )


def read_household(folder: PeopleFolder, parts: EngineParts, progress: Progress = lambda items, _: items) -> Household:
    found = _examine_all(folder, parts, progress)
    background, discriminative = pretrained.background(parts.view_features), parts.name == "hybrid"
    for entries in found.values():
        _leave_out_copies(entries)
    stranger_files = found.pop(STRANGERS, [])
    for entries in found.values():
        find_the_person(entries, background, discriminative)
    people = {name: entries for name, entries in found.items() if any(entry.used for entry in entries)}
    unusable = {name: entries for name, entries in found.items() if name not in people}
    warnings = [f"{name} is left out, with no usable face; add a clear photograph" for name in unusable]
    if people:
        audit.name_the_misfiled(people, background)
        warnings += hold_back_disputed(people, background, discriminative)
        for entries in people.values():
            thin_out(entries, background)
        warnings += [*audit.mix_ups(people, background), *audit.always_covered(people, background)]
    return Household(
        folder.root,
        parts,
        people,
        unusable,
        stranger_files,
        audit.stranger_albums(stranger_files, people, background),
        [Entry(path, reason="in nobody's folder; move it into one") for path in folder.loose],
        warnings,
        {name: audit.what_to_add(entries, background) for name, entries in people.items()},
    )


def _examine_all(folder: PeopleFolder, parts: EngineParts, progress: Progress) -> dict[str, list[Entry]]:
    cache, local = FindingsCache(folder.root, parts), threading.local()

    def examined(path: Path) -> Entry:
        if not path.is_file():
            return Entry(path, reason="a broken link or not a regular file; put the picture itself here")
        try:
            key = content_key(path)
        except OSError as error:
            return Entry(path, reason=f"cannot be read ({error.strerror}); check its permissions")
        findings = cache.get(key)
        if findings is None:
            if not hasattr(local, "engine"):  # OpenCV's cascades cannot be shared between threads
                local.engine = Engine(parts)
            findings = examine(path, local.engine)
            if findings.problem in ("", NO_FACE):  # a failure to read may be due to the name, the disk or the memory
                cache.put(key, findings, path)
        return Entry(path, key, findings.candidates, reason=findings.problem)

    paths = [path for files in folder.files.values() for path in files]
    pool = ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1))
    try:
        entries = {entry.path: entry for entry in progress(pool.map(examined, paths), len(paths))}
    finally:
        pool.shutdown(cancel_futures=True)
    cache.keep_only({entry.key for entry in entries.values()})
    return {name: [entries[path] for path in files] for name, files in folder.files.items()}


def _leave_out_copies(entries: list[Entry]) -> None:
    originals: dict[str, Entry] = {}
    for entry in entries:
        if entry.candidates and originals.setdefault(entry.key, entry) is not entry:
            entry.leave_out(f"duplicate of {originals[entry.key].path.name}")
