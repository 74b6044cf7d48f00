"""Tells living faces from those that are part of the scene, such as a poster or a hubcap."""

import math
from collections import deque
from enum import Enum, auto

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.vision import crops
from doorsight.vision.faces import Box

SIDE, REACH = 40, 8
LEAST_SHIFT, LEAST_SHIFT_PIXELS = 0.8, 0.7
"""In the template's pixels (2% of the face), and in the frame's."""
MOST_FIXTURES, FORGET_AFTER_S = 32, 3.0


class Change(Enum):
    STILL = auto()
    MOVED = auto()
    UNLIKE = auto()
    """Covered, turned or gone."""


class Anchor:
    """How a face looked, and where. A detector's boxes jitter with noise and light; the pixels' edges do not."""

    def __init__(self, frame: Image, box: Box) -> None:
        self.box = box
        self.unlike_since_s: float | None = None
        self._template = self._edges(frame)[REACH:-REACH, REACH:-REACH]
        self._scene = _overview(frame)

    def compare(self, frame: Image, time_s: float) -> Change:
        change = self._change(frame)
        if change is Change.MOVED and self.unlike_since_s is not None:
            change = Change.UNLIKE  # one face passing over another can look like a shift
        if change is Change.STILL:
            self.unlike_since_s = None
        elif self.unlike_since_s is None:
            self.unlike_since_s = time_s
        return change

    def holds(self, box: Box) -> bool:
        """Whether `box` could be this face, just where it was, with part of it covered."""
        return box.share_inside(self.box.scaled(1.2)) > 0.9 and box.size > 0.55 * self.box.size

    def _change(self, frame: Image) -> Change:
        likeness = cv2.matchTemplate(self._edges(frame), self._template, cv2.TM_CCOEFF_NORMED)
        _, best, _, (column, row) = cv2.minMaxLoc(likeness)
        if best < 0.55:
            return Change.UNLIKE
        shift = np.array([_peak(likeness[row], column), _peak(likeness[:, column], row)]) - REACH
        in_pixels = shift * self.box.size / SIDE
        if np.hypot(*shift) < LEAST_SHIFT or np.hypot(*in_pixels) < LEAST_SHIFT_PIXELS:
            return Change.STILL
        if best < 0.7:
            return Change.UNLIKE
        return Change.STILL if self._camera_shook(frame, in_pixels) else Change.MOVED

    def _edges(self, frame: Image) -> Array:
        side = SIDE + 2 * REACH
        span = self.box.size * side / SIDE
        image = crops.grey(crops.window(frame, Box.around(*self.box.centre, span, span), (side, side)))
        light = np.log(image.astype(np.float32) + 8)
        edges: Array = cv2.GaussianBlur(light, (0, 0), 1) - cv2.GaussianBlur(light, (0, 0), 3)
        return edges

    def _camera_shook(self, frame: Image, shift: Array) -> bool:
        """Whether the parts of the scene away from this head and its body made the same move."""
        height, width = frame.shape[0] / 4, frame.shape[1] / 4
        person = Box(self.box.x - self.box.width, self.box.y - self.box.height / 2, 3 * self.box.width, math.inf)
        tiles = [Box(x * width, y * height, width, height) for y in range(4) for x in range(4)]
        away = np.array([tile.share_inside(person) < 0.05 for tile in tiles]).reshape(4, 4)
        now = _overview(frame)
        dx, dy = shift * now.shape[1] / frame.shape[1]
        moved = crops.warp(self._scene, np.array([[1, 0, dx], [0, 1, dy]]), (now.shape[1], now.shape[0]))
        if_still, if_moved = (
            cv2.resize(cv2.absdiff(now, then).astype(np.float32) ** 2, (4, 4), interpolation=cv2.INTER_AREA)[away]
            for then in (self._scene, moved)
        )
        return bool(
            (if_moved < 0.8 * if_still).sum() >= max(3, away.sum() / 2) and not (if_still < 0.8 * if_moved).any()
        )


class StaticFaces:
    """The faces that have never moved."""

    def __init__(self) -> None:
        self._fixtures: deque[Anchor] = deque(maxlen=MOST_FIXTURES)

    def add(self, anchor: Anchor) -> None:
        self._fixtures.append(anchor)

    def check(self, frame: Image, box: Box, time_s: float) -> Change | None:
        """What became of the fixture at `box`, if there is one. One that moves or stays unlike itself is forgotten."""
        fixture = next((anchor for anchor in self._fixtures if anchor.box.overlap(box) > 0.2), None)
        if fixture is None:
            return None
        change = fixture.compare(frame, time_s)
        if change is Change.STILL and fixture.box.overlap(box) < 0.4:
            return None  # somebody beside it
        if change is Change.MOVED or time_s - (fixture.unlike_since_s or math.inf) > FORGET_AFTER_S:
            self._fixtures.remove(fixture)
            return change
        return Change.STILL if fixture.holds(box) else change


def _overview(frame: Image) -> Image:
    small = cv2.resize(frame, (320, max(3, round(320 * frame.shape[0] / frame.shape[1]))))
    return cv2.blur(crops.grey(small), (3, 3))


def _peak(values: Array, index: int) -> float:
    """Where the parabola through a maximum and its neighbours peaks."""
    if not 0 < index < len(values) - 1:
        return index
    before, at, after = values[index - 1 : index + 2].tolist()
    return float(index + 0.5 * (before - after) / min(before - 2 * at + after, -1e-9))
