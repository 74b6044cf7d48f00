"""Cross-validates a household's own gallery, holding out whole files and whole people."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from doorsight.base.arrays import sigmoid
from doorsight.settings import Settings
from doorsight_tools.gallery.enrolment.household import Household
from doorsight_tools.gallery.enrolment.selection import album_of
from doorsight_tools.gallery.recorded.judging import Judge
from doorsight_tools.gallery.training.assemble import assemble
from doorsight_tools.gallery.training.people import Album
from doorsight_tools.gallery.training.samples import Sample

FOLDS = 10

Outcome = Literal["named", "unsure", "stranger", "wrong_name"]
Fold = tuple[dict[str, Album], list[tuple[str, Sequence[Sample]]]]
"""Who is enrolled on what, and the files to try, each with its person."""


@dataclass(frozen=True)
class Trial:
    """One photograph or video, shown to a gallery that holds nothing of it."""

    person: str
    outcome: Outcome
    best: str
    """The resident who matched best, whether or not their name was given."""
    confidence: float


@dataclass(frozen=True)
class Trials:
    enrolled: list[Trial]
    """The gallery holds the person's other files."""
    unenrolled: list[Trial]
    """The gallery holds nothing of the person."""
    outsiders: list[Trial]
    """The faces in `_strangers/`, before a gallery that was not told of them."""


class Examiner:
    """Gives the daemon's verdict on a visit that ended with these views."""

    def __init__(self, people: Mapping[str, Album], strangers: Sequence[Album], household: Household, rate: float):
        self._names = list(people)
        self._judge = Judge(assemble(people, strangers, household.parts), Settings(false_name_rate=rate))

    def __call__(self, person: str, samples: Sequence[Sample]) -> Trial:
        visit = self._judge.visit_of(samples)
        outcome: Outcome = "stranger" if visit.verdict == "stranger" else "unsure"
        if visit.named is not None:
            outcome = "named" if self._names[visit.named] == person else "wrong_name"
        return Trial(person, outcome, self._names[visit.match.best], float(sigmoid(visit.match.name_odds)))


def cross_validate(household: Household, false_name_rate: float) -> Trials:
    albums = {name: album_of(entries) for name, entries in household.people.items()}

    def trials(folds: Iterator[Fold]) -> Iterator[Trial]:
        for enrolled, held_out in folds:
            judge = Examiner(enrolled, household.strangers, household, false_name_rate)
            yield from (judge(name, samples) for name, samples in held_out)

    outsiders = []
    if household.strangers:
        untold = Examiner(albums, [], household, false_name_rate)
        # No folder's name holds a slash, so these are nobody's.
        outsiders = [untold(f"/{number}", album.samples) for number, album in enumerate(household.strangers)]
    return Trials(list(trials(file_folds(albums))), list(trials(people_folds(albums))), outsiders)


def file_folds(albums: Mapping[str, Album]) -> Iterator[Fold]:
    """Each file is held out once. Someone with a single file stays enrolled, and is not tried."""
    for fold in range(FOLDS):
        enrolled, held_out = {}, []
        for name, album in albums.items():
            kept = list(album.occasions)
            if len(kept) > 1:
                held_out += [(name, samples) for samples in kept[fold::FOLDS]]
                del kept[fold::FOLDS]
            enrolled[name] = Album(kept)
        if held_out:
            yield enrolled, held_out


def people_folds(albums: Mapping[str, Album]) -> Iterator[Fold]:
    """Each person is held out once, and all their files play a stranger."""
    for fold in range(FOLDS):
        absent = list(albums)[fold::FOLDS]
        enrolled = {name: album for name, album in albums.items() if name not in absent}
        if absent and enrolled:
            yield enrolled, [(name, samples) for name in absent for samples in albums[name].occasions]
