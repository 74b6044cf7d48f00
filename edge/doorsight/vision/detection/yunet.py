"""The hybrid engine's detector."""

import math
from functools import lru_cache

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.vision.crops import planes, resampled, window
from doorsight.vision.faces import Box, Face, Pixels, noticeable, without_duplicates
from doorsight.vision.network import Network

STRIDES = (8, 16, 32)
TRACE_SCORE, FAINT_SCORE, LOWEST_SCORE, CLEAR_SCORE = 0.1, 0.25, 0.45, 0.75
"""Worth a closer look where a face is expected; worth one anywhere; a face; and one that needs no closer look."""
GLANCE, DARK_LOOK, CLOSE_LOOK, FINE_LOOK, ROLL_LOOK = (64, 28), (96, 44), (96, 56), (128, 64), (64, 32)
"""The side of the input, and the size of the face in it. A covered face is faint at a glance, and clear from close."""
ROLL_STEP, SCORE_SPREAD = math.radians(35), 0.1
DARK = 55
"""YuNet falters on a dark face, unless it is brightened, smoothed and enlarged."""
ENLARGEMENT, SMALL_REGION_PIXELS = 1.5, 200 * 200
"""A small face that is dark or covered is missed at its own size, so a region is enlarged where that costs little."""
LARGEST_FACE = 260
"""YuNet loses faces beyond about 300 pixels, so a region that could hold one is also searched at a quarter of it."""


class YuNet:
    sure_score = 0.7
    blind_s = 0.0

    def __init__(self, model: bytes) -> None:
        self._network = Network(model)

    def search(self, frame: Pixels, region: Box, scale: float, roll: float = 0) -> list[Face]:
        region = Box(*region.covered_at(roll).rounded())
        faces, factors = [], [scale]
        if min(region.width, region.height) * scale > LARGEST_FACE:
            factors.append(scale / 4)
        elif region.area * scale**2 < SMALL_REGION_PIXELS:
            factors = [ENLARGEMENT * scale]
        for factor in factors:
            size = max(1, round(region.width * factor)), max(1, round(region.height * factor))
            small = _cut(frame, region, size, roll)
            padded = cv2.copyMakeBorder(
                _brightened(small, max(factor, 1)), 0, -size[1] % 32, 0, -size[0] % 32, cv2.BORDER_CONSTANT
            )
            faces += [face.turned(roll, region.centre) for face in self.detect(padded, region[:2], factor)]
        return without_duplicates(faces)

    def follow(self, frame: Pixels, expected: Box, roll: float = 0) -> list[Face]:
        glance, region = _around(frame, expected, roll, *GLANCE)
        if _level(glance[20:-20, 20:-20]) < DARK:
            faces = self._look(frame, expected, roll, *DARK_LOOK)
        else:
            faces = self._faces(glance, region, roll, TRACE_SCORE)
            if faces and not any(face.score > CLEAR_SCORE and face.box.coincides(expected) for face in faces):
                faces = without_duplicates(faces + self._look(frame, expected, roll, *CLOSE_LOOK))
        return [face for face in faces if face.score > LOWEST_SCORE]

    def refine(self, frame: Pixels, face: Face) -> Face:
        found = self._look(frame, face.box, noticeable(face.roll), *FINE_LOOK)
        return next((near for near in found if near.box.overlap(face.box) > 0.4), face)

    def measure_roll(self, frame: Pixels, face: Face, roll: float) -> float:
        """YuNet's landmarks stay all but upright on a face that leans. Its score does fall, so both ways are tried."""
        side, face_size = ROLL_LOOK
        wide = _around(frame, face.box, roll, 3 * side // 2, face_size)[0]
        wide, middle = _brightened(wide, face_size / face.box.size), Box(side / 4, side / 4, side, side)
        turns = ROLL_STEP * np.arange(-1, 2)
        outputs = [self._network(planes(window(wide, middle, (side, side), turn)))[0] for turn in turns]
        scores = np.sqrt([(cells[:, 0] * cells[:, 1]).max() for cells in outputs])
        return roll + float(np.average(turns, weights=np.exp(scores / SCORE_SPREAD)))

    def detect(
        self, image: Image, origin: tuple[float, float] = (0, 0), scale: float = 1, least: float = FAINT_SCORE
    ) -> list[Face]:
        """Faces in an image whose sides are multiples of 32, best first, placed in the frame it was cut from."""
        cells = self._network(planes(image))[0]
        products = cells[:, 0] * cells[:, 1]
        hits = np.flatnonzero(products > least**2)
        if not len(hits):
            return []
        # There are few hits, so plain arithmetic beats arrays until the duplicates are gone.
        anchors, found = _anchors(*image.shape[:2])[hits].tolist(), cells[hits]
        boxes, scores = [], np.sqrt(products[hits]).tolist()
        for (column, row, stride), (dx, dy, log_width, log_height) in zip(anchors, found[:, 2:6].tolist(), strict=True):
            step = stride / scale
            width, height = math.exp(log_width) * step, math.exp(log_height) * step
            x, y = origin[0] + (column + dx) * step, origin[1] + (row + dy) * step
            boxes.append((x - width / 2, y - height / 2, width, height))
        faces = []
        for i in cv2.dnn.NMSBoxes(boxes, scores, least, 0.3):
            column, row, stride = anchors[i]
            step = stride / scale
            corner = origin[0] + column * step, origin[1] + row * step
            faces.append(Face(Box(*boxes[i]), found[i, 6:].reshape(5, 2) * step + corner, scores[i]))
        return faces

    def _look(self, frame: Pixels, box: Box, roll: float, side: int, face_size: int) -> list[Face]:
        image, region = _around(frame, box, roll, side, face_size)
        return self._faces(_brightened(image, face_size / box.size), region, roll)

    def _faces(self, image: Image, region: Box, roll: float, least: float = LOWEST_SCORE) -> list[Face]:
        faces = self.detect(image, region[:2], len(image) / region.width, least)
        return [face.turned(roll, region.centre) for face in faces]


def _around(frame: Pixels, box: Box, roll: float, side: int, face_size: int) -> tuple[Image, Box]:
    """A fixed input size makes the cost the same for a face of any size, and enlarges the small ones."""
    span = max(1, round(box.size * side / face_size))
    region = Box(*Box.around(*box.centre, span, span).rounded())
    return _cut(frame, region, (side, side), roll), region


def _cut(frame: Pixels, region: Box, size: tuple[int, int], roll: float) -> Image:
    if roll or region.share_inside(Box.of(frame)) < 1:
        return window(frame, region, size, roll)
    return resampled(frame, region, size)


def _level(image: Image) -> float:
    return sum(cv2.mean(image)) / 3


def _brightened(image: Image, enlargement: float) -> Image:
    top, left = image.shape[0] // 4, image.shape[1] // 4
    level = _level(image[top : image.shape[0] - top, left : image.shape[1] - left])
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
