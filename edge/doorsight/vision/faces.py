"""Boxes, faces and what a detector must do."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.base.picture import Picture

Pixels = Image | Picture
SLIGHT_ROLL = math.radians(8)


class Box(NamedTuple):
    """A rectangle in the pixels of a frame."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        return cls(x - width / 2, y - height / 2, width, height)

    @classmethod
    def of(cls, image: Pixels) -> "Box":
        return cls(0, 0, image.shape[1], image.shape[0])

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def size(self) -> float:
        """A measure of length that changes less than the width does when a head turns."""
        return math.sqrt(self.width * self.height)

    def moved(self, dx: float, dy: float) -> "Box":
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def scaled(self, factor: float) -> "Box":
        """Grown about its centre."""
        return Box.around(*self.centre, self.width * factor, self.height * factor)

    def covered_at(self, roll: float) -> "Box":
        """The box that covers this one when it is turned by `roll` about their centre."""
        cos, sin = abs(math.cos(roll)), abs(math.sin(roll))
        return Box.around(*self.centre, self.width * cos + self.height * sin, self.width * sin + self.height * cos)

    def intersection(self, other: "Box") -> "Box":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(0, right - x), max(0, bottom - y))

    def union(self, other: "Box") -> "Box":
        x, y = min(self.x, other.x), min(self.y, other.y)
        right = max(self.x + self.width, other.x + other.width)
        bottom = max(self.y + self.height, other.y + other.height)
        return Box(x, y, right - x, bottom - y)

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared)

    def coincides(self, other: "Box") -> bool:
        """Whether one covers most of the other."""
        if abs(self.x - other.x) >= max(self.width, other.width):
            return False
        return self.intersection(other).area >= 0.55 * min(self.area, other.area)

    def share_inside(self, other: "Box") -> float:
        return self.intersection(other).area / self.area

    def distance(self, other: "Box") -> float:
        (x, y, width, height), (other_x, other_y, other_width, other_height) = self, other
        return math.hypot(x - other_x + (width - other_width) / 2, y - other_y + (height - other_height) / 2)

    def rounded(self) -> tuple[int, int, int, int]:
        return round(self.x), round(self.y), round(self.width), round(self.height)


@dataclass(frozen=True, eq=False)
class Face:
    """A detection, in the pixels of its frame."""

    box: Box
    landmarks: Array
    """5 × (x, y): the eyes, the tip of the nose and the corners of the mouth, each pair from left to right."""
    score: float
    """How sure the detector is, from 0 to 1."""

    def moved(self, dx: float, dy: float) -> "Face":
        return Face(self.box.moved(dx, dy), np.add(self.landmarks, (dx, dy)), self.score)

    def turned(self, roll: float, about: tuple[float, float]) -> "Face":
        """Clockwise, in radians. The box moves, but its sides stay level."""
        if not roll:
            return self
        cos, sin = math.cos(roll), math.sin(roll)
        points = (np.vstack([self.landmarks, self.box.centre]) - about) @ [[cos, sin], [-sin, cos]] + about
        x, y = points[5].tolist()
        return Face(Box.around(x, y, self.box.width, self.box.height), points[:5], self.score)

    @property
    def roll(self) -> float:
        """How far the landmarks lean clockwise, in radians."""
        left_eye, right_eye, _, left_lip, right_lip = (complex(x, y) for x, y in self.landmarks.tolist())
        across, down = right_eye - left_eye + right_lip - left_lip, left_lip + right_lip - left_eye - right_eye
        return cmath.phase(across - 1j * down)

    @property
    def yaw(self) -> float:
        """How far the nose is off the face's midline: 0 when facing the camera, about ±0.5 at 45°, ±1 in profile."""
        left_eye, right_eye, nose, left_lip, right_lip = (complex(x, y) for x, y in self.landmarks.tolist())
        eyes, mouth = (left_eye + right_eye) / 2, (left_lip + right_lip) / 2
        return -2 * ((nose - eyes) / (mouth - eyes or 1)).imag


class Detector(Protocol):
    """It sees faces that lean by about `roll`: clockwise, in radians."""

    sure_score: float
    """Below this a detection may continue a track, but not start one."""
    blind_s: float
    """How long a head that has turned out of the detector's sight may be followed by its pixels alone."""

    def search(self, frame: Pixels, region: Box, scale: float, roll: float = 0) -> list[Face]:
        """Faces of any size in `region`, looked at `scale` times its size, best first. The faintest are mere hints."""

    def follow(self, frame: Pixels, expected: Box, roll: float = 0) -> list[Face]:
        """Faces near `expected`, and of about its size."""

    def refine(self, frame: Pixels, face: Face) -> Face:
        """The same face with landmarks precise enough to recognise it by."""

    def measure_roll(self, frame: Pixels, face: Face, roll: float) -> float:
        """How far a face that was looked for at `roll` really leans."""


def noticeable(roll: float) -> float:
    """The roll to look at a face with. A slight one is within the error of measuring it, and does no harm."""
    return roll if abs(roll) > SLIGHT_ROLL else 0


def without_duplicates(faces: list[Face]) -> list[Face]:
    """Of detections that mostly cover each other, the best. They come best first."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.score):
        if not any(face.box.coincides(other.box) for other in kept):
            kept.append(face)
    return kept
