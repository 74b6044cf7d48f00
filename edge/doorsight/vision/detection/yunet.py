"""The hybrid engine's detector."""

import math
from functools import lru_cache

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.vision.crops import planes, window
from doorsight.vision.faces import Box, Face, without_duplicates
from doorsight.vision.network import Network

STRIDES = (8, 16, 32)
LOWEST_SCORE = 0.45
DARK, DARK_ENLARGEMENT, SMALL_REGION_PIXELS = 55, 1.5, 200 * 200
"""YuNet falters on a dark face, unless it is brightened, smoothed and enlarged."""
LARGEST_FACE = 260
"""YuNet loses faces beyond about 300 pixels, so a region that could hold one is also searched at a quarter of it."""


class YuNet:
    sure_score = 0.7
    blind_s = 0.0

    def __init__(self, model: bytes) -> None:
        self._network = Network(model)

    def search(self, frame: Image, region: Box, scale: float) -> list[Face]:
        x, y, width, height = region.rounded()
        part = frame[y : y + height, x : x + width]
        faces, factors = [], [scale]
        if min(width, height) * scale > LARGEST_FACE:
            factors.append(scale / 4)
        elif region.area * scale**2 < SMALL_REGION_PIXELS and _level(part) < DARK:
            factors = [DARK_ENLARGEMENT * scale]
        for factor in factors:
            size = max(1, round(width * factor)), max(1, round(height * factor))
            small = cv2.resize(part, size, interpolation=cv2.INTER_AREA if factor <= 0.5 else cv2.INTER_LINEAR)
            padded = cv2.copyMakeBorder(
                _brightened(small, max(factor, 1)), 0, -size[1] % 32, 0, -size[0] % 32, cv2.BORDER_CONSTANT
            )
            faces += self.detect(padded, (x, y), factor)
        return without_duplicates(sorted(faces, key=lambda face: -face.score))

    def follow(self, frame: Image, expected: Box) -> list[Face]:
        if _level(window(frame, expected.scaled(1.6), (8, 8))) < DARK:
            return self._look_around(frame, expected, side=96, face_size=44)
        return self._look_around(frame, expected, side=64, face_size=28)

    def refine(self, frame: Image, face: Face) -> Face:
        found = self._look_around(frame, face.box, side=128, face_size=64)
        return next((near for near in found if near.box.overlap(face.box) > 0.4), face)

    def detect(self, image: Image, origin: tuple[float, float] = (0, 0), scale: float = 1) -> list[Face]:
        """Faces in an image whose sides are multiples of 32, best first, placed in the frame it was cut from."""
        cells = self._network(planes(image))[0]
        products = cells[:, 0] * cells[:, 1]
        hits = np.flatnonzero(products > LOWEST_SCORE**2)
        if not len(hits):
            return []
        found, anchors, scores = cells[hits], _anchors(*image.shape[:2])[hits], np.sqrt(products[hits])
        corner, stride = anchors[:, :2], anchors[:, 2:] / scale
        sizes = np.exp(found[:, 4:6]) * stride
        boxes = np.hstack([(corner + found[:, 2:4]) * stride - sizes / 2 + origin, sizes]).tolist()
        return [
            Face(Box(*boxes[i]), (found[i, 6:].reshape(5, 2) + corner[i]) * stride[i] + origin, float(scores[i]))
            for i in cv2.dnn.NMSBoxes(boxes, scores.tolist(), LOWEST_SCORE, 0.3)
        ]

    def _look_around(self, frame: Image, box: Box, side: int, face_size: int) -> list[Face]:
        """A fixed input size makes the cost the same for a face of any size, and enlarges the small ones."""
        scale = face_size / box.size
        region = Box.around(*box.centre, side / scale, side / scale)
        return self.detect(_brightened(window(frame, region, (side, side)), scale), (region.x, region.y), scale)


def _level(image: Image) -> float:
    """The mean grey level of the middle."""
    top, left = image.shape[0] // 4, image.shape[1] // 4
    return sum(cv2.mean(image[top : image.shape[0] - top, left : image.shape[1] - left])) / 3


def _brightened(image: Image, enlargement: float) -> Image:
    level = _level(image)
    if level >= DARK:
        return image
    return cv2.convertScaleAbs(cv2.GaussianBlur(image, (0, 0), 0.8 * min(enlargement, 3)), alpha=100 / (level + 10))


@lru_cache(maxsize=16)
def _anchors(height: int, width: int) -> Array:
    """Column, row and stride of each cell of the network's output."""
    levels = []
    for stride in STRIDES:
        rows, columns = np.indices((math.ceil(height / stride), math.ceil(width / stride))).reshape(2, -1)
        levels.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.vstack(levels).astype(np.float32)
