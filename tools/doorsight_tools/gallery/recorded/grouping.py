"""Puts visits that show the same face together, the most doubtful first."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from doorsight.base.arrays import Array
from doorsight.recognition.matcher import Matcher
from doorsight.settings import Settings
from doorsight_tools.gallery.recorded.visits import LoadedVisit
from doorsight_tools.gallery.training.cohort import fit_templates
from doorsight_tools.models import pretrained

GROUP_SIZE = 9
"""One click decides a whole group, so all of its faces must fit in one look."""
DOUBT_ORDER = ("unsure", "stranger", "recognized")


def group_visits(visits: Sequence[LoadedVisit], features: str) -> list[list[LoadedVisit]]:
    """Faces too poor to learn from come last, in the order of time."""
    poor = sorted((visit for visit in visits if not visit.views), key=lambda visit: visit.id)
    measured = sorted((visit for visit in visits if visit.views), key=_certainty)
    background = pretrained.background(features)
    matcher = Matcher(background, fit_templates([], 0, background))
    return [*_alike(measured, matcher), *(poor[at : at + GROUP_SIZE] for at in range(0, len(poor), GROUP_SIZE))]


def _certainty(visit: LoadedVisit) -> tuple[int, float]:
    """Among names the weakest is the most doubtful, and among the others the nearest miss."""
    score = max((near.score for near in visit.record.nearest), default=0)
    return DOUBT_ORDER.index(visit.record.verdict), score if visit.record.name else -score


def _alike(visits: Sequence[LoadedVisit], matcher: Matcher) -> Iterator[list[LoadedVisit]]:
    """A visit joins only if it is like every member, so no chain of poor views leads from one person to another."""
    if not visits:
        return
    faces = matcher.gaussians([visit.views for visit in visits])
    # The odds that a name needs, with the prior shared among all the visits.
    bar = matcher.background.calibration.bounds(Settings().false_name_rate).name + math.log(len(visits))

    def likeness(member: int) -> Array:
        return matcher.ratios(matcher.gaussians([visits[member].views]), faces, same_day=False)

    names = np.array([visit.record.name or "" for visit in visits])
    free = np.ones(len(visits), bool)
    for leader in range(len(visits)):
        if not free[leader]:
            continue
        members, candidates = [leader], np.flatnonzero(free)[1:]
        least = likeness(leader)[candidates]
        while len(members) < GROUP_SIZE:
            name = names[members[-1]]
            fit = (least >= bar) & (np.isin(names[candidates], ("", name)) if name else True)
            candidates, least = candidates[fit], least[fit]
            if not len(candidates):
                break
            best = int(least.argmax())
            members.append(int(candidates[best]))
            least = np.minimum(least, likeness(members[-1])[candidates])
            least[best] = -np.inf
        free[members] = False
        yield [visits[index] for index in sorted(members)]
