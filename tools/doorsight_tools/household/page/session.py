"""One sitting of review: the groups that wait, the decisions that can be undone, and the rebuild."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.vision.kinds import EngineName, FrameFeatures
from doorsight_tools.gallery import building
from doorsight_tools.gallery.enrolment.folder import STRANGERS, known_spelling, name_of
from doorsight_tools.gallery.recorded.grouping import group_visits
from doorsight_tools.gallery.recorded.judging import Judge
from doorsight_tools.gallery.recorded.visits import LoadedVisit, load_visits
from doorsight_tools.household.page.decisions import FOLDER_PREFIX, Decision, filed_visits, person_folders
from doorsight_tools.models import pretrained


@dataclass(frozen=True)
class Rejudged:
    visit: LoadedVisit
    said: str | None
    now: str | None
    """Each is a name, or None for nobody's."""


@dataclass(frozen=True)
class Rebuilt:
    people: int
    warnings: list[str]
    visits: list[Rejudged]


class Review:
    """For use from one thread at a time."""

    def __init__(
        self,
        visits_dir: Path,
        people: Path,
        output: Path,
        engine: EngineName,
        features: FrameFeatures = "gabor",
        models: Path | None = None,
    ) -> None:
        for folder, role in [(visits_dir, "`doorsight pull` fills"), (people, "`doorsight build` reads")]:
            if not folder.is_dir():
                raise DoorsightError(f"there is no folder {folder}; name the one that {role}")
        self.people, self.output = people, output
        self._recipe = engine, features, models
        parts = pretrained.engine_parts(*self._recipe)
        visits, self.problems = load_visits(visits_dir, parts)
        if not visits and not self.problems:
            self.problems.append(
                f"{visits_dir} holds no visits; the visits folder comes first, and `doorsight pull` fills it"
            )
        self.visits = {visit.id: visit for visit in visits}
        self._waiting = self.visits.keys() - filed_visits(people).keys()
        waiting = [visit for visit in visits if visit.id in self._waiting]
        self._groups = group_visits(waiting, parts.view_features)
        self.history: list[Decision] = []

    def names(self) -> list[str]:
        return sorted({name_of(folder) for folder in person_folders(self.people)} - {STRANGERS}, key=str.casefold)

    def groups(self) -> dict[int, list[LoadedVisit]]:
        """What still waits. A group keeps its number while others are decided."""
        left = ([visit for visit in group if visit.id in self._waiting] for group in self._groups)
        return {number: group for number, group in enumerate(left) if group}

    def decide(self, ids: Sequence[str], name: str | None) -> None:
        """File exactly these visits under a person or `STRANGERS`, or with no name discard them."""
        if not ids or not self._waiting.issuperset(ids):
            raise DoorsightError("these visits are not waiting for review; reload the page")
        if name is not None:
            name = known_spelling(self.people, name)
        decision = Decision([self.visits[id] for id in dict.fromkeys(ids)], name)
        decision.apply(self.people)
        self.history.append(decision)
        self._waiting.difference_update(ids)

    def undo(self) -> Decision:
        if not self.history:
            raise DoorsightError("there is nothing to undo")
        self.history[-1].revert()
        decision = self.history.pop()
        self._waiting.update(visit.id for visit in decision.visits)
        return decision

    def rebuild(self) -> Rebuilt:
        known = Gallery.load(self.output).people if self.output.exists() else ()
        if lost := sorted({person.name for person in known} - set(self.names())):
            raise DoorsightError(
                f"{self.output} also holds {lost[0]}, who has no folder in {self.people} and would be lost;"
                " review with the folder that it was built from, or run `doorsight build` if that is meant"
            )
        household = building.build(self.people, self.output, *self._recipe)
        gallery = Gallery.load(self.output)
        judge = Judge(gallery)
        rejudged = []
        for id, name in filed_visits(self.people).items():
            if (visit := self.visits.get(id)) and visit.views:
                rejudged.append(Rejudged(visit, None if name == STRANGERS else name, judge.name_for(visit)))
        remarks = {
            f"{STRANGERS}/{entry.path.parent.name}: {entry.remark}": None
            for entry in household.stranger_files
            if entry.remark and entry.path.parent.name.startswith(FOLDER_PREFIX)
        }
        return Rebuilt(len(gallery.people), [*household.warnings, *remarks], rejudged)
