"""Puts visits that show the same face together, the most doubtful first."""

from collections.abc import Iterator, Sequence

import numpy as np

from doorsight_tools.gallery.recorded.visits import LoadedVisit
from doorsight_tools.models import pretrained

GROUP_SIZE = 9
"""One click decides a whole group, so all of its faces must fit in one look."""
MARGINS = {"sface": 0.15, "gabor": 0.3, "dog": 0.3}
"""Above `same_face`, which holds for one pair. Here each visit meets hundreds, all seen by one camera."""

DOUBT_ORDER = ("unsure", "stranger", "recognized")


def group_visits(visits: Sequence[LoadedVisit], features: str) -> list[list[LoadedVisit]]:
    """Faces too poor to learn from come last, in the order of time."""
    poor = sorted((visit for visit in visits if not visit.views), key=lambda visit: visit.id)
    measured = sorted((visit for visit in visits if visit.views), key=_certainty)
    bar = pretrained.background(features).calibration.same_face + MARGINS[features]
    return [*_alike(measured, bar), *(poor[at : at + GROUP_SIZE] for at in range(0, len(poor), GROUP_SIZE))]


def _certainty(visit: LoadedVisit) -> tuple[int, float]:
    """Among names the weakest is the most doubtful, and among the others the nearest miss."""
    score = max((near.score for near in visit.record.nearest), default=0)
    return DOUBT_ORDER.index(visit.record.verdict), score if visit.record.name else -score


def _alike(visits: Sequence[LoadedVisit], bar: float) -> Iterator[list[LoadedVisit]]:
    """A visit joins only if it is like every member, so no chain of poor views leads from one person to another."""
    faces = np.array([visit.views.direction() for visit in visits])
    names = np.array([visit.record.name or "" for visit in visits])
    free = np.ones(len(visits), bool)
    for leader in range(len(visits)):
        if not free[leader]:
            continue
        members, candidates = [leader], np.flatnonzero(free)[1:]
        least = (faces @ faces[leader])[candidates]
        while len(members) < GROUP_SIZE:
            name = names[members[-1]]
            fit = (least >= bar) & (np.isin(names[candidates], ("", name)) if name else True)
            candidates, least = candidates[fit], least[fit]
            if not len(candidates):
                break
            best = int(least.argmax())
            members.append(int(candidates[best]))
            least = np.minimum(least, faces[candidates] @ faces[members[-1]])
            least[best] = -1
        free[members] = False
        yield [visits[index] for index in sorted(members)]
