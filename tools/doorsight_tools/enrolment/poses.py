"""Sorts the moments of a head turn into poses, and keeps a few pictures of each."""

import statistics

from doorsight.arrays import Image
from doorsight.vision.faces import Face

POSES = ("straight", "left", "right", "up", "down")
"""Left and right are the person's own, in a picture that is not mirrored."""
PICTURES_A_POSE = 3
STRAIGHT_YAW, TURNED_YAW, TILTED = 0.12, 0.22, 0.07


def nose_height(face: Face) -> float:
    """Where the nose's tip is, from 0 at the eyes to 1 at the mouth. It rises as the head tilts back."""
    left_eye, right_eye, nose, left_lip, right_lip = face.landmarks
    eyes = (left_eye + right_eye) / 2
    down = (left_lip + right_lip) / 2 - eyes
    return float((nose - eyes) @ down / (down @ down or 1))


class PoseCollector:
    def __init__(self) -> None:
        self._kept: dict[str, list[Image]] = {pose: [] for pose in POSES}
        self._level: list[float] = []
        """Noses and cameras differ, so a tilt is measured from the person's own first straight look."""

    @property
    def missing(self) -> list[str]:
        return [pose for pose, kept in self._kept.items() if len(kept) < PICTURES_A_POSE]

    @property
    def pictures(self) -> list[Image]:
        return [picture for kept in self._kept.values() for picture in kept]

    def add(self, face: Face, picture: Image) -> None:
        if (pose := self._pose(face)) and pose in self.missing:
            self._kept[pose].append(picture)
            if pose == "straight":
                self._level.append(nose_height(face))

    def _pose(self, face: Face) -> str | None:
        if abs(face.yaw) >= TURNED_YAW:
            return "left" if face.yaw > 0 else "right"
        if "straight" in self.missing:
            return "straight" if abs(face.yaw) <= STRAIGHT_YAW else None
        tilt = nose_height(face) - statistics.median(self._level)
        return None if abs(tilt) < TILTED else "down" if tilt > 0 else "up"
