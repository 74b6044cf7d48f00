"""Whether a new view still shows the person whose visit it is."""

from enum import Enum, auto

from doorsight.recognition.views import FAIR_QUALITY, View, ViewSet
from doorsight.visits.matcher import Matcher
from doorsight.visits.visit import Visit

COMPARABLE_QUALITY = 0.45
SAME_SHARE, OWN_SCORE = 0.7, 2.5
"""Of the likeness that two people hardly ever reach; and the score that a named visitor nearly always keeps."""
FRONTAL_YAW = 0.2


class Continuity(Enum):
    SAME = auto()
    UNCLEAR = auto()
    SUSPECT = auto()
    """Once, this may be a grimace or a shadow."""
    OTHER = auto()


def continuity(visit: Visit, view: View, yaw: float, matcher: Matcher) -> Continuity:
    if not visit.views:
        return Continuity.SAME
    alone = ViewSet([view])
    likeness = visit.views.likeness(alone)
    if likeness >= SAME_SHARE * matcher.same_face:
        return Continuity.SAME
    named = visit.match.named if visit.person and visit.match else None
    if named is not None and matcher.match(alone).scores[named] >= OWN_SCORE:
        return Continuity.SAME
    if named is None and visit.views.quality < COMPARABLE_QUALITY:
        return Continuity.SAME  # there is nothing worth keeping apart
    if not matcher.sees_past_pose:
        telling = named is not None and abs(yaw) < FRONTAL_YAW
        return Continuity.SUSPECT if telling else Continuity.UNCLEAR
    if view.quality >= COMPARABLE_QUALITY and likeness < matcher.background.calibration.other_face:
        return Continuity.OTHER
    return Continuity.SUSPECT if view.quality >= FAIR_QUALITY else Continuity.UNCLEAR
