"""Says whom a new gallery would name less well than the one that it replaces."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from doorsight.gallery.file import Gallery
from doorsight_tools.gallery.enrolment.household import Household
from doorsight_tools.gallery.enrolment.selection import album_of
from doorsight_tools.gallery.recorded.judging import Judge
from doorsight_tools.gallery.recorded.visits import LoadedVisit

MOST_PICTURES, MOST_EACH = 200, 10
NOTABLE_SHARE = 0.1
"""Any rebuild moves a few visits that were near the bar, one way or the other."""


@dataclass(frozen=True)
class Tally:
    """What became of one person's pictures and visits. The name None stands for visits by strangers."""

    name: str | None
    tried: int
    named_before: int
    named: int
    misnamed_before: int
    misnamed: int

    def setbacks(self) -> Iterator[str]:
        whose = f"{self.name}'s {self.tried} pictures and visits" if self.name else f"{self.tried} strangers' visits"
        if self.named < (1 - NOTABLE_SHARE) * self.named_before:
            yield f"{self.name} would be named less well: on {self.named} of {whose}, down from {self.named_before}"
        if self.misnamed > self.misnamed_before:
            yield f"{self.misnamed} of {whose} would get a wrong name, up from {self.misnamed_before}"


def compare(
    old: Gallery | None,
    new: Gallery,
    household: Household,
    visits: Sequence[tuple[LoadedVisit, str | None]],
    names_by_id: Mapping[str, str],
) -> list[Tally]:
    """`visits` come with whose they are. Galleries of different engines cannot judge the same features."""
    if not old or old.engine.view_features != new.engine.view_features:
        return []
    counts: dict[str | None, Counter[str]] = defaultdict(Counter)
    each = min(MOST_EACH, max(1, MOST_PICTURES // max(1, len(household.people))))
    pictures = [(samples, name) for name, own in household.people.items() for samples in album_of(own).occasions[:each]]
    for suffix, gallery in (("_before", old), ("", new)):
        judge, names = Judge(gallery), {person.name: names_by_id.get(person.id) for person in gallery.people}
        verdicts: list[tuple[str | None, str | None]] = [
            (judge.name_for_samples(samples), name) for samples, name in pictures
        ]
        verdicts += [(judge.name_for(visit), name) for visit, name in visits]
        for given, name in verdicts:
            counts[name]["tried"] += gallery is new
            if given:
                counts[name][("named" if name and names[given] == name else "misnamed") + suffix] += 1
    fields = ("tried", "named_before", "named", "misnamed_before", "misnamed")
    return [Tally(name, *(count[field] for field in fields)) for name, count in counts.items()]
