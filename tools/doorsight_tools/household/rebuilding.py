"""A gallery that has been built and not yet written, with all that speaks against it."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.publish.recording.visit_file import visit_files
from doorsight_tools.gallery.enrolment.folder import STRANGERS
from doorsight_tools.gallery.enrolment.household import Household
from doorsight_tools.gallery.enrolment.selection import album_of
from doorsight_tools.gallery.recorded.judging import Judge
from doorsight_tools.gallery.recorded.visits import LoadedVisit, VisitLoader
from doorsight_tools.household.answers import read_answers, teaches
from doorsight_tools.household.comparison import Tally, compare
from doorsight_tools.household.identities import HASH_DIGITS, Identity, Names
from doorsight_tools.household.ledger import Resident
from doorsight_tools.household.recordings import read_dated

RECENT_VISITS, REMEMBERED_FILES = 300, 16


@dataclass(frozen=True, eq=False)
class Survey:
    """The people folder as a build reads it."""

    household: Household
    identities: dict[str, Identity]
    signature: str

    def gallery(self) -> Gallery:
        return self.household.gallery({name: identity.id for name, identity in self.identities.items()})

    def without(self, name: str) -> "Survey":
        people = {other: entries for other, entries in self.household.people.items() if other != name}
        return replace(self, household=replace(self.household, people=people))

    def residents(self) -> list[Resident]:
        return [
            Resident(
                name,
                self.identities[name].id,
                sorted({entry.key[:HASH_DIGITS] for entry in entries if entry.key})[:REMEMBERED_FILES],
                merged_ids=self.identities[name].merged_ids,
            )
            for name, entries in self.household.people.items()
        ]

    def names_by_id(self) -> dict[str, str]:
        """Of all who would be in the gallery, with the ids that were merged into theirs."""
        built = (self.identities[name] for name in self.household.people)
        return {id: identity.name for identity in built for id in (identity.id, *identity.merged_ids)}

    def missing(self, ids_by_name: Mapping[str, str]) -> list[str]:
        kept = self.names_by_id()
        return [name for name, id in ids_by_name.items() if id not in kept]


@dataclass(frozen=True, eq=False)
class Proposal:
    survey: Survey
    gallery: Gallery
    replaces: str | None
    """The checksum of the gallery that it was compared with."""
    lost: list[str]
    renamed: dict[str, str]
    """From the old name to the new."""
    tallies: list[Tally]

    @classmethod
    def of(cls, survey: Survey, old: Gallery | None, replaces: str | None, visits: Path | None) -> "Proposal":
        gallery, names = survey.gallery(), survey.names_by_id()
        before = {person.name: person.id for person in old.people} if old else {}
        known = list(_known_visits(survey, visits)) if old and visits and visits.is_dir() else []
        renamed = {name: names[id] for name, id in before.items() if names.get(id, name) != name}
        tallies = compare(old, gallery, survey.household, known, names)
        return cls(survey, gallery, replaces, survey.missing(before), renamed, tallies)

    @property
    def setbacks(self) -> list[str]:
        return [setback for tally in self.tallies for setback in tally.setbacks()]


def renamed_by_face(household: Household, old: Gallery, gone: Collection[str]) -> dict[str, str]:
    """New name to old, where no record has the files: as many pictures as somebody who is gone, and all their face."""
    if not gone or old.engine.view_features != household.parts.view_features:
        return {}
    judge, files, renamed = Judge(old), {person.name: person.files for person in old.people}, {}
    for name in household.people.keys() - files.keys():
        occasions = album_of(household.people[name]).occasions
        given = {judge.name_for_samples(samples) for samples in occasions} - {None}
        if len(given) == 1 and (former := str(given.pop())) in gone and files[former] == len(occasions):
            renamed[name] = former
    return renamed


def _known_visits(survey: Survey, folder: Path) -> Iterator[tuple[LoadedVisit, str | None]]:
    """The recent ones that were answered, or else named at the door."""
    household, names = survey.household, Names(survey.identities)
    answers, loader = read_answers(household.root), VisitLoader(household.parts)
    for path in sorted(visit_files(folder), key=lambda path: path.name)[-RECENT_VISITS:]:
        with contextlib.suppress(DoorsightError):
            record, time_s = read_dated(path)
            name = answers.get(path.stem) or names.now(record.name, time_s)
            if teaches(record) and (name == STRANGERS or name in household.people):
                yield loader.load(path), None if name == STRANGERS else name
