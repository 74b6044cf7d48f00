"""Sorts the moments of a head turn into poses, and keeps a few pictures of each."""

from doorsight.base.arrays import Image

POSES = {
    "straight": (-0.12, 0.12),
    "half left": (0.12, 0.34),
    "left": (0.34, 0.9),
    "half right": (-0.34, -0.12),
    "right": (-0.9, -0.34),
}
"""Spans of `Face.yaw`: about 0°, 15° and 30° or more. Left is the person's own, in a picture that is not mirrored.

There is no up or down, since five landmarks move less with a nod than they jitter.
"""
PICTURES_A_POSE = 3


class PoseCollector:
    def __init__(self) -> None:
        self._kept: dict[str, list[Image]] = {pose: [] for pose in POSES}

    @property
    def missing(self) -> list[str]:
        return [pose for pose, kept in self._kept.items() if len(kept) < PICTURES_A_POSE]

    @property
    def pictures(self) -> list[Image]:
        return [picture for kept in self._kept.values() for picture in kept]

    def add(self, yaw: float, picture: Image) -> None:
        for pose in self.missing:
            if POSES[pose][0] <= yaw <= POSES[pose][1]:
                self._kept[pose].append(picture)
