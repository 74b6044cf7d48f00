"""Works out all that `forget` will do, and does the part that can fail, before anything is deleted."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from doorsight.base.names import normalised
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight_tools.gallery.enrolment import cache
from doorsight_tools.gallery.enrolment.folder import STRANGERS, folders_of, known_spelling, read_people_folder
from doorsight_tools.gallery.enrolment.household import read_household
from doorsight_tools.household.forgetting.visits import Subject, Traces, erase, find_traces
from doorsight_tools.household.page.decisions import filed_visits
from doorsight_tools.household.remote.host import Host
from doorsight_tools.household.remote.messages import EngineChoice
from doorsight_tools.models import pretrained
from doorsight_tools.terminal import with_progress


@dataclass(frozen=True)
class Step:
    description: str
    run: Callable[[], None]


@dataclass(frozen=True)
class Places:
    people: Path
    gallery: Path | None
    visits: Path | None
    host: Host | None


class Forgetting:
    def __init__(self, name: str, places: Places, models: Path | None) -> None:
        self._name, self._places, self._models = normalised(name), places, models
        if self._name.lower() == STRANGERS:
            raise DoorsightError(f"{STRANGERS} is not a person; delete its files yourself, and build again")
        reviewed = {id: owner == self._name for id, owner in filed_visits(places.people).items()}
        self._subject = Subject(self._name, reviewed)
        self._gallery = Gallery.load(places.gallery) if places.gallery else None
        self._rebuilt: dict[EngineChoice, Gallery] = {}
        self.warnings: list[str] = []
        # The folder goes last. It says which visits are theirs, so a run that fails half-way can be repeated.
        self.steps = [*self._on_the_host(), *self._in_the_gallery(), *self._in_the_visits(), *self._in_the_folder()]
        if not self.steps:
            raise DoorsightError(f"found nothing of {name!r}; {_spelling_advice(name, places.people)}")

    def _on_the_host(self) -> Iterator[Step]:
        if not (host := self._places.host):
            return
        found = host.find(self._subject)
        if found.engine and self._name in found.people:
            if gallery := self._successor(found.people, f"the gallery on {host.name}", found.engine):
                yield Step(f"replace the gallery on {host.name}", lambda: _push(host, gallery))
            else:
                self.warnings.append(f"a daemon on {host.name} knows them until you stop it, as it has no one else")
                yield Step(f"delete the gallery on {host.name}, which holds nobody else", host.delete_gallery)
        self.warnings += found.traces.problems
        # Also when none is found, since the old gallery may record one while the question waits for its answer.
        if (what := _describe(found.traces)) or self._name in found.people:
            yield Step(f"on {host.name}, {what or 'delete any visit of theirs'}", lambda: host.erase(self._subject))

    def _in_the_gallery(self) -> Iterator[Step]:
        path, old = self._places.gallery, self._gallery
        if path and old and self._name in (names := [person.name for person in old.people]):
            if new := self._successor(names, str(path), (old.engine.name, old.engine.features)):
                yield Step(f"rebuild {path} without them", lambda: new.save(path.resolve()))
            else:
                yield Step(f"delete {path}, which holds nobody else", path.resolve().unlink)

    def _in_the_visits(self) -> Iterator[Step]:
        if folder := self._places.visits:
            traces = find_traces(folder, self._subject)
            self.warnings += traces.problems
            if what := _describe(traces):
                yield Step(f"in {folder}, {what}", lambda: erase(traces, self._name, leave_marks=True))

    def _in_the_folder(self) -> Iterator[Step]:
        people = self._places.people
        folders = folders_of(people, self._name)
        if folders or self._rebuilt:
            yield Step(f"clear the cache of features, {cache.cache_folder(people)}", lambda: cache.clear(people))
        for folder in folders:
            if folder.is_symlink():
                yield Step(f"delete the link {folder}, but not {folder.resolve()}", folder.unlink)
            else:
                count = sum(not path.is_dir() for path in folder.rglob("*"))
                yield Step(f"delete {folder}, with {_counted(count, 'file')}", partial(shutil.rmtree, folder))

    def _successor(self, names: Sequence[str], where: str, engine: EngineChoice) -> Gallery | None:
        """The gallery of everybody else, or None if there is nobody else."""
        others = [name for name in names if name != self._name]
        if lost := [name for name in others if not folders_of(self._places.people, name)]:
            raise DoorsightError(
                f"{where} also holds {lost[0]}, who has no folder in {self._places.people} and would be lost;"
                " name the folder that it was built from with --people, or build and push it again first"
            )
        if others and engine not in self._rebuilt:
            old = self._gallery
            at_hand = old and (old.engine.name, old.engine.features) == engine
            parts = old.engine if old and at_hand else pretrained.engine_parts(*engine, self._models)
            folder = read_people_folder(self._places.people)
            rest = replace(folder, files={name: own for name, own in folder.files.items() if name != self._name})
            try:
                self._rebuilt[engine] = read_household(rest, parts, with_progress).gallery()
            except DoorsightError as error:
                raise DoorsightError(
                    f"{self._name} is not forgotten, since the others cannot be built: {error}"
                ) from error
        return self._rebuilt[engine] if others else None


def _spelling_advice(name: str, people: Path) -> str:
    known = known_spelling(people, Path(name).name)
    return f"did you mean {known}?" if folders_of(people, known) else f"spell the name as its folder in {people} does"


def _push(host: Host, gallery: Gallery) -> None:
    with TemporaryDirectory() as folder:
        gallery.save(path := Path(folder, "gallery"))
        for line in host.push(path):
            click.echo(line)


def _describe(traces: Traces) -> str:
    parts = [
        (traces.theirs, "delete {} of theirs"),
        (traces.probably_theirs, "delete {} that got no name but probably showed them"),
        (traces.mentions, "take the name out of the evidence for {} of others"),
    ]
    return "; ".join(text.format(_counted(len(paths), "visit")) for paths, text in parts if paths)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
