"""Makes one photograph turn, change its expression and wear things, as a visitor does."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.vision import crops
from doorsight.vision.sighting import Sighting

Points = Callable[[Array | list[tuple[float, float]]], Array]
"""From the pixels of a portrait to those of the photograph."""


class Head:
    """The photograph laid over an ellipsoid. That is crude, and holds for turns of up to about 30°."""

    def __init__(self, photo: Sighting) -> None:
        self._patch, self._size = photo.patch, photo.face.box.size
        self._rows, self._columns = np.indices(photo.patch.shape[:2], np.float32)
        box, (_, _, nose, left_lip, right_lip) = photo.face.box, photo.face.landmarks
        across, down = (self._columns - box.centre[0]) / box.width, (self._rows - box.centre[1]) / box.height
        dome = np.sqrt(np.maximum(1 - (across / 0.68) ** 2 - (down / 0.8) ** 2, 0))
        self._depth = cv2.GaussianBlur(0.4 * (dome - 0.8) + 0.12 * self._near(nose, 0.1), (0, 0), self._size / 20)
        self._smile = self._near(right_lip, 0.1) - self._near(left_lip, 0.1)
        self._jaw = self._near((left_lip + right_lip) / 2 + (0, 0.16 * self._size), 0.13)

    def posed(self, yaw: float, pitch: float, smile: float, gape: float) -> Image:
        """Angles are in radians, and expressions from −1 to 1."""
        right = self._depth * np.tan(yaw) + 0.04 * smile * self._smile
        down = self._depth * np.tan(pitch) - 0.03 * smile * np.abs(self._smile) + 0.05 * gape * self._jaw
        columns, rows = (
            (place - self._size * shift).astype(np.float32)
            for place, shift in ((self._columns, right), (self._rows, down))
        )
        return cv2.remap(self._patch, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _near(self, point: Array, reach: float) -> Array:
        distances = (self._columns - float(point[0])) ** 2 + (self._rows - float(point[1])) ** 2
        weights: Array = np.exp(-distances / (2 * (reach * self._size) ** 2))
        return weights


def wearing(photo: Sighting, cover: str, rng: np.random.Generator) -> Sighting:
    """`cover` is a key of `COVERS`."""
    to_photo = crops.similarity(crops.PORTRAIT_LANDMARKS, photo.face.landmarks)

    def points(portrait_points: Array | list[tuple[float, float]]) -> Array:
        placed: Array = np.rint(np.array(portrait_points) @ to_photo[:, :2].T + to_photo[:, 2]).astype(np.int32)
        return placed

    shape = np.zeros(photo.patch.shape[:2], np.uint8)
    colour, opacity, grain = COVERS[cover](shape, points, rng)
    folds = cv2.resize(
        rng.normal(1, grain, (*rng.integers(3, 30, 2), 1)), shape.shape[::-1], None, 0, 0, cv2.INTER_CUBIC
    )
    cloth = np.clip(folds[..., None] * colour, 0, 255).astype(np.uint8)
    share = cv2.GaussianBlur(shape, (0, 0), 0.8).astype(np.float32) * np.float32(opacity / 255)
    return replace(photo, patch=cv2.blendLinear(cloth, photo.patch, share, 1 - share))


def _oval(x: float, y: float, width: float, height: float, squareness: float = 1) -> Array:
    angles = np.linspace(0, 2 * np.pi, 32)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline: Array = np.sign(circle) * np.abs(circle) ** (1 / squareness) * (width, height) + (x, y)
    return outline


def _sunglasses(shape: Image, points: Points, rng: np.random.Generator) -> tuple[Array, float, float]:
    width, height, squareness, y = rng.uniform((12, 7.5, 1, 50), (18, 14, 2, 56))
    for x in (37.5, 74.5):
        cv2.fillPoly(shape, [points(_oval(x, y, width, height, squareness))], 255)
    cv2.polylines(shape, [points([(14, y - 5), (56, y - 4), (98, y - 5)])], False, 255, int(rng.integers(1, 5)))
    return rng.uniform(5, 50) * rng.uniform(0.6, 1.4, 3), min(rng.uniform(0.75, 1.2), 1), rng.uniform(0, 0.4)


def _mask(shape: Image, points: Points, rng: np.random.Generator) -> tuple[Array, float, float]:
    nose, cheek, half, chin = rng.uniform((56, 63, 36, 114), (72, 76, 45, 124))
    side = [(9, nose + 2), (half, cheek), (half - 3, 96), (half / 2, chin - 4), (0, chin)]
    outline = [(56 + x, y) for x, y in side] + [(56 - x, y) for x, y in side[::-1]]
    cv2.fillPoly(shape, [points([(56, nose), *outline])], 255)
    palette = np.array([(225, 225, 225), (220, 190, 150), (30, 30, 30), rng.uniform(20, 220, 3)])
    return palette[rng.integers(4)] * rng.uniform(0.7, 1.1), 1, rng.uniform(0.02, 0.15)


def _cap(shape: Image, points: Points, rng: np.random.Generator) -> tuple[Array, float, float]:
    cv2.fillPoly(shape, [points(_oval(56, rng.uniform(2, 16), rng.uniform(48, 60), 32, 1.5))], 255)
    return rng.uniform(10, 160) * rng.uniform(0.6, 1.4, 3), 1, 0.1


def _hand(shape: Image, points: Points, rng: np.random.Generator) -> tuple[Array, float, float]:
    x, y, width, height = rng.uniform((18, 55, 14, 18), (30, 100, 26, 40))
    cv2.fillPoly(shape, [points(_oval(rng.choice([x, 112 - x]), y, width, height))], 255)
    return np.array([120, 145, 195]) * rng.uniform(0.3, 1.1), 1, 0.12


def _hair(shape: Image, points: Points, rng: np.random.Generator) -> tuple[Array, float, float]:
    cv2.fillPoly(shape, [points(_oval(56, 55, *rng.uniform((40, 55), (52, 70))))], 255)
    return np.array([60, 80, 105]) * rng.uniform(0.2, 1.8), 1, rng.uniform(0.05, 0.35)


COVERS = {"eyes": _sunglasses, "mouth": _mask, "brow": _cap, "cheek": _hand, "all": _hair}
"""By the part that each hides. Each draws its shape, and gives its colour, its opacity and how uneven it is."""
