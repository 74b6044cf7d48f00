"""Looks for new faces where something moves, at a bounded cost whatever the size of the frame."""

import math
from collections.abc import Sequence

from doorsight.base.picture import Picture
from doorsight.vision.detection.roll import OTHER_ROLLS, Tilt, looked_at_again
from doorsight.vision.faces import Box, Detector, Face, noticeable, without_duplicates
from doorsight.vision.tracking.motion import VIEW_PIXELS, MotionGate

MOST_SEARCH_PIXELS = 448 * 336
MOST_HINTS = 4
PERSON_SIZES = 3
SEARCHES_BETWEEN_TURNS = 4


class Search:
    def __init__(self, detector: Detector, tilt: Tilt) -> None:
        self._detector, self._tilt, self._gate = detector, tilt, MotionGate()
        self._fruitless = self._turns = 0

    def faces(self, frame: Picture, time_s: float, known: Sequence[Box]) -> list[Face]:
        """The faces where the picture has changed, but for those at `known`."""
        regions = self._gate.regions(frame, time_s, known)
        if not regions:
            return []
        roll = self._tilt.roll
        faces = self._new(frame, [(region, search_scale(region)) for region in regions], roll, known)
        # Motion that no face explains may hide one that is too small for that search, or that leans too far.
        people = [box.scaled(PERSON_SIZES) for box in (*known, *(face.box for face in faces))]
        unexplained = [region for region in regions if not any(region.intersection(box).area for box in people)]
        if not unexplained:
            return faces
        region = max(unexplained, key=lambda region: region.area)
        if region.area > 1.5 * VIEW_PIXELS:
            region = self._gate.busiest_view()
            faces += self._new(frame, [(region, search_scale(region))], roll, known)
        self._fruitless += not faces
        if self._fruitless > (SEARCHES_BETWEEN_TURNS if self._tilt.is_known else 0):
            self._fruitless, self._turns = 0, self._turns + 1
            faces += self._new(frame, [(region, search_scale(region))], roll + OTHER_ROLLS[self._turns % 2], known)
        return faces

    def _new(self, frame: Picture, searches: list[tuple[Box, float]], roll: float, known: Sequence[Box]) -> list[Face]:
        detector, roll = self._detector, noticeable(roll)
        found = without_duplicates([face for each in searches for face in detector.search(frame, *each, roll)])
        new = [face for face in found if not _is_among(face.box, known)]
        hints = [face for face in new if face.score < detector.sure_score][:MOST_HINTS]
        confirmed = [face for hint in hints if (face := looked_at_again(detector, frame, hint, roll))]
        return [face for face in new if face.score >= detector.sure_score] + confirmed


def _is_among(box: Box, known: Sequence[Box]) -> bool:
    return any(box.share_inside(other) > 0.5 for other in known)


def search_scale(region: Box) -> float:
    return min(1, math.sqrt(MOST_SEARCH_PIXELS / region.area))
