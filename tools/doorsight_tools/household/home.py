"""The one owner of a household's people, ids, answers, visits and gallery. Each change is made under its lock."""

import contextlib
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from doorsight.base.files import leftovers, replacing, write_atomically
from doorsight.base.names import legible
from doorsight.errors import DoorsightError
from doorsight.gallery.file import GALLERY, Gallery, stored_checksum
from doorsight.publish.recording.visit_file import read_visit
from doorsight.vision.engine import EngineParts
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.gallery.enrolment.contact_sheet import write_contact_sheet
from doorsight_tools.gallery.enrolment.folder import (
    CONFIRMED,
    STRANGERS,
    folder_for,
    known_name,
    library_in,
    new_name,
    person_folders,
    read_people_folder,
    signature,
)
from doorsight_tools.gallery.enrolment.household import Progress, read_household
from doorsight_tools.household import folders, ledger
from doorsight_tools.household.answers import IGNORED, answer_folders, file_answers, remove_if_empty, teaches
from doorsight_tools.household.identities import Identity, identify
from doorsight_tools.household.ledger import Record, Resident, place_of
from doorsight_tools.household.lock import locked
from doorsight_tools.household.rebuilding import Proposal, Survey, renamed_by_face
from doorsight_tools.household.remote.host import Host
from doorsight_tools.models import pretrained


class StaleError(DoorsightError):
    """What was to be changed has been changed by somebody else."""


@dataclass(frozen=True)
class Recipe:
    """What is None is as in the gallery that exists, or else the default."""

    engine: EngineName | None = None
    features: FrameFeatures | None = None
    models: Path | None = None


def gallery_of(people: Path) -> Path:
    """The one that was last built from this folder, or else the one that lies beside it."""
    built = (record.place for record in ledger.records("gallery") if record.source == place_of(library_in(people)))
    beside = [people.parent / "home.gallery", *sorted(people.parent.glob("*.gallery"))]
    return next(filter(Path.is_file, [*map(ledger.path_of, built), *beside]), beside[0])


def refuse_illegible(name: str) -> None:
    """No marker, gallery or message to a Pi can hold it."""
    if legible(name) != name:
        cause = "it holds a control character, or is not UTF-8"
        raise DoorsightError(f"'{legible(name)}' cannot be a name: {cause}; rename the folder by hand first")


class Home:
    def __init__(
        self,
        people: Path,
        gallery: Path,
        visits: Path | None = None,
        hosts: Sequence[Host] = (),
        recipe: Recipe | None = None,
    ) -> None:
        self.people, self.gallery, self.visits, self.hosts = library_in(people), gallery, visits, hosts
        self.recipe = recipe or Recipe()
        self._loaded: tuple[str | None, Gallery | None] = None, None

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.people)

    # What is there

    def checksum(self) -> str | None:
        try:
            return stored_checksum(self.gallery) if self.gallery.is_file() else None
        except (OSError, DoorsightError):
            return None

    def current_gallery(self) -> Gallery | None:
        """None also for a damaged one, which a build may replace."""
        if (checksum := self.checksum()) != self._loaded[0]:
            try:
                self._loaded = checksum, Gallery.load(self.gallery) if checksum else None
            except DoorsightError:
                self._loaded = checksum, None
        return self._loaded[1]

    def parts(self) -> EngineParts:
        recipe, old = self.recipe, self.current_gallery()
        engine = recipe.engine or (old.engine.name if old else "hybrid")
        features = recipe.features or (old.engine.features if old else "gabor")
        try:
            return pretrained.engine_parts(engine, features, recipe.models)
        except pretrained.NetworksUnavailableError:
            if recipe.engine or not old or (old.engine.name, old.engine.features) != (engine, features):
                raise
            return old.engine

    def identities(self, renamed: Mapping[str, str] | None = None) -> dict[str, Identity]:
        galleries, old = ledger.records("gallery"), self.current_gallery()
        own = [record for record in galleries if record.place == place_of(self.gallery)]
        own += [record for record in galleries if record.source == place_of(self.people)][:1]
        before = [resident for record in own for resident in record.residents]
        in_use = [Resident(person.name, person.id) for person in old.people] if old else []
        return identify(self.people, [*in_use, *before], renamed)

    def is_up_to_date(self, folder_signature: str) -> bool:
        built = (place_of(self.gallery), self.checksum(), folder_signature)
        return any((record.place, record.checksum, record.signature) == built for record in ledger.records("gallery"))

    def known_since(self) -> dict[str, float]:
        """By id, when each came into the gallery. It is 0 if the gallery was built elsewhere."""
        own = (record for record in ledger.records("gallery") if record.place == place_of(self.gallery))
        noted = {resident.id: resident.since_s for record in own for resident in record.residents}
        gallery = self.current_gallery()
        return {person.id: noted.get(person.id, 0) for person in gallery.people} if gallery else {}

    def name(self, typed: str) -> str:
        """The name of the person who is meant."""
        names = [name for name in person_folders(self.people) if name != STRANGERS]
        if (name := known_name(typed, names)) is None:
            everyone = legible(", ".join(names[:20])) or "nobody"
            raise DoorsightError(f"{self.people} has no {typed!r}; it holds {everyone}")
        refuse_illegible(name)
        return name

    # The gallery

    def survey(
        self, progress: Progress = lambda items, _: items, may_be_empty: bool = True, parts: EngineParts | None = None
    ) -> Survey:
        """Takes no lock, as it may take minutes. `adopt` notices what has changed meanwhile."""
        while True:
            stamp = signature(self.people) if self.people.is_dir() else ""
            household = read_household(read_people_folder(self.people, may_be_empty), parts or self.parts(), progress)
            survey = Survey(household, self.identities(), stamp)
            whole = all(os.path.lexists(entry.path) for entry in household.entries)
            if whole and household.people.keys() <= survey.identities.keys():
                break
        if old := self.current_gallery():
            gone = survey.missing({person.name: person.id for person in old.people})
            if renamed := renamed_by_face(household, old, gone):
                return Survey(household, self.identities(renamed), stamp)
        return survey

    def propose(self, survey: Survey) -> Proposal:
        remembered = (record.place for record in ledger.records("visits") if record.source == place_of(self.people))
        visits = self.visits or next(map(ledger.path_of, remembered), None)
        return Proposal.of(survey, self.current_gallery(), self.checksum(), visits)

    def losses_on_hosts(self, proposal: Proposal) -> dict[str, list[str]]:
        """Whom else each would lose. A Pi's gallery may have come from another computer."""

        def lost_on(host: Host) -> list[str]:
            try:
                return [name for name in proposal.survey.missing(host.people()) if name not in proposal.lost]
            except DoorsightError:  # the delivery will say so
                return []

        with ThreadPoolExecutor() as pool:
            return {host.name: lost for host, lost in zip(self.hosts, pool.map(lost_on, self.hosts), strict=True)}

    def adopt(self, proposal: Proposal, sheet: Path | None = None) -> None:
        """Write the gallery, unless a picture in it has been removed or moved since it was read."""
        with self.locked():
            used = (entry.path for entry in proposal.survey.household.entries if entry.key)
            if self.checksum() != proposal.replaces or not all(path.exists() for path in used):
                raise StaleError("the people or the gallery changed during the build; build again")
            self.write_gallery(proposal.survey, proposal.gallery, self.gallery)
            if sheet:
                self.remember("sheet", sheet, proposal.survey)
                write_contact_sheet(proposal.survey.household, sheet)

    def write_gallery(self, survey: Survey, gallery: Gallery, path: Path) -> None:
        with self.locked():
            GALLERY.check(path)
            for name, paths in person_folders(self.people).items():
                with contextlib.suppress(OSError, KeyError):  # the gallery and the ledger keep the ids too
                    survey.identities[name].save(paths[0])
            for leftover in leftovers(path):
                leftover.unlink()
            since = self.known_since()
            residents = [replace(each, since_s=since.get(each.id, time.time())) for each in survey.residents()]
            # Noted first as well, so that `forget` finds what a killed build leaves.
            if not path.exists():
                self.remember("gallery", path, survey)
            gallery.save(path)
            record = Record("gallery", place_of(path), place_of(self.people), residents, survey.signature)
            ledger.note(replace(record, checksum=stored_checksum(path)))

    def remember(self, kind: ledger.Kind, path: Path, survey: Survey | None = None) -> None:
        ledger.note(Record(kind, place_of(path), place_of(self.people), survey.residents() if survey else []))

    def deliver(self, host: Host, first: bool = False) -> list[str]:
        """Again if the gallery changes on the way, so that no delivery overtakes a `forget`."""
        while True:
            sent, said = self.checksum(), list(host.push(self.gallery, first=first))
            if self.checksum() == sent:
                return said
            first = False

    # Answers

    def answer(
        self,
        visits: Mapping[str, Path | None],
        expected: Mapping[str, str | None],
        to: str | None,
        new: bool = False,
        distinct: bool = False,
    ) -> str | None:
        """File visits under a person, `STRANGERS`, `IGNORED` or, with None, nobody. Returns the name as it is spelt.

        Each must still have its `expected` answer, so that nobody overrules an answer that they have not seen.
        """
        with self.locked():
            filed = answer_folders(self.people)
            for id in visits:
                if expected[id] not in [name for name, _ in filed.get(id, [(None, "")])]:
                    raise StaleError("somebody has changed that answer meanwhile; look at it again")
            earlier = {id: [Path(folder) for _, folder in filed.get(id, [])] for id in visits}
            records = {
                id: read_visit(path) if path and path.is_file() and path.stat().st_size else None
                for id, path in visits.items()
            }
            if not all(records[id] or earlier[id] for id in visits):
                raise StaleError("that visit has been deleted")
            if to is None or to == IGNORED:
                if any(not records[id] and any(folder.glob("*.png")) for id in visits for folder in earlier[id]):
                    remedy = "give it to somebody else, or delete the visit"
                    raise DoorsightError(f"its recording has expired, and this answer is all that is left; {remedy}")
                file_answers(records, earlier, self.people / IGNORED if to else None)
                return to
            person = self._folder_to_add_to(to, new, distinct)
            is_new = not person.exists() and person.name != STRANGERS
            if is_new and not any(record is None or teaches(record) for record in records.values()):
                raise DoorsightError("a new person needs a face that can be learnt; choose a clearer visit")
            file_answers(records, earlier, person)
            return known_name(person.name, [*person_folders(self.people)])

    def confirm(self, id: str, name: str) -> None:
        """Stand by an answer that the build has held back."""
        with self.locked():
            own = [Path(folder) for owner, folder in answer_folders(self.people).get(id, []) if owner == name]
            if not own:
                raise StaleError("somebody has changed that answer meanwhile; look at it again")
            (own[0] / CONFIRMED).touch(0o600)

    def delete_visit(self, id: str, path: Path | None) -> None:
        """With its answer. An empty file stays, so that `pull` does not fetch it again."""
        with self.locked():
            earlier = [Path(folder) for _, folder in answer_folders(self.people).get(id, [])]
            file_answers({id: None}, {id: earlier}, None)
            if path:
                write_atomically(path, b"")

    # People

    def rename(self, old: str, new: str) -> str:
        with self.locked():
            old, new = self.name(old), new_name(new)
            everyone = person_folders(self.people)
            if other := known_name(new, [name for name in everyone if name != old]):
                raise DoorsightError(f"there is a {other} already; if they are one person, merge them")
            identity, (folder, *twins) = self.identities()[old], everyone[old]
            for twin in twins:
                folders.pour(twin, folder)
            identity.called(new).save(folder)
            folder.rename(self.people / new)
            return new

    def merge(self, source: str, target: str) -> tuple[str, str]:
        """`target` keeps their name and id."""
        with self.locked():
            source, target = self.name(source), self.name(target)
            if source == target:
                raise DoorsightError(f"{source} cannot be merged with themselves; name two people")
            everyone, identities = person_folders(self.people), self.identities()
            if any(folder.samefile(everyone[target][0]) for folder in everyone[source]):
                raise DoorsightError(f"{source} and {target} are one folder; delete the one that is a link")
            for folder in everyone[source]:
                folders.pour(folder, everyone[target][0])
            identities[target].joined_by(identities[source]).save(everyone[target][0])
            return source, target

    def add_picture(
        self, name: str, file_name: str, content: IO[bytes], new: bool = False, distinct: bool = False
    ) -> str:
        with self.locked():
            person = self._folder_to_add_to(name, new, distinct)
            person.mkdir(0o700, exist_ok=True)
            try:
                with replacing(folders.unused_path(person, file_name)) as scratch, scratch.open("wb") as file:
                    shutil.copyfileobj(content, file)
            finally:
                remove_if_empty(person)
            return known_name(person.name, [*person_folders(self.people)]) or name

    def move_picture(self, name: str, file: str, to: str | None) -> str:
        """To another person or, with None, out of use. Returns its name there."""
        with self.locked():
            own = self._folders(name)
            path = folders.file_in(own, file)
            if not (album := path.parent.resolve()).is_relative_to(self.people.resolve()):
                cause = f"that picture is your original, in the linked album {legible(str(album))}"
                raise DoorsightError(f"{cause}; move it yourself, or replace the link with a copy of the album")
            target = own[0] / folders.REMOVED if to is None else self._folders(to)[0]
            return folders.shown_path(folders.move_into(path, target), target)

    def restore_picture(self, name: str, file: str) -> None:
        with self.locked():
            person = self._folders(name)[0]
            folders.move_into(folders.file_in([person / folders.REMOVED], file), person)

    def _folder_to_add_to(self, name: str, may_be_new: bool, distinct: bool) -> Path:
        person = folder_for(self.people, name, distinct)
        if not (may_be_new or person.exists() or person.name == STRANGERS):
            raise StaleError(f"there is nobody called {person.name} now; add them as somebody new")
        return person

    def _folders(self, name: str) -> list[Path]:
        everyone = person_folders(self.people)
        return everyone.get(name, [self.people / name]) if name == STRANGERS else everyone[self.name(name)]
