"""Whether a face has moved against the scene. A detector's boxes jitter with noise and light; the pixels do not."""

import math
from enum import Enum, auto

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.base.picture import Picture
from doorsight.vision import crops
from doorsight.vision.faces import Box

SIDE, REACH = 40, 8
LEAST_SHIFT, LEAST_SHIFT_PIXELS = 0.02, 0.7
"""As a share of the face, and in the frame's pixels."""
STILL_LIKENESS, SHIFT_LIKENESS = 0.55, 0.7
SCENE_SIZES, LEAST_SCENE, SCENE_SIDE = 16, 1280, 240
CORNER_GAP, CORNER_SIDE, CONTRAST = 20, 11, 300
FLASH = 0.25
"""A change of the light by more than this share is a new exposure, across which nothing can be told."""
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 8)


class Change(Enum):
    STILL = auto()
    MOVED = auto()
    CARRIED = auto()
    """Changed, but so has the whole picture: the camera has moved, or its exposure has."""
    UNLIKE = auto()
    """Covered, turned or lit anew."""


class Anchor:
    """How a face and the scene around it looked at one moment."""

    def __init__(self, frame: Picture, box: Box, time_s: float) -> None:
        self.box, self.time_s = box, time_s
        self.unlike_since_s: float | None = None
        self._template = self._face(frame)[REACH:-REACH, REACH:-REACH]
        span = max(SCENE_SIZES * box.size, LEAST_SCENE)
        self._around = Box.around(*box.centre, span, span).intersection(Box.of(frame))
        self._scene = self._surroundings(frame)

    def compare(self, frame: Picture, box: Box, time_s: float) -> Change:
        """What has become of the face, given that one is now found at `box`."""
        change = self._change(frame, box)
        if change is Change.UNLIKE and self.unlike_since_s is None:
            self.unlike_since_s = time_s
        return change

    def holds(self, box: Box) -> bool:
        """Whether `box` could be this face, just where it was, with part of it covered."""
        return box.share_inside(self.box.scaled(1.2)) > 0.9 and box.size > 0.55 * self.box.size

    def is_still(self, frame: Picture) -> bool:
        return self._is_still(*self._match(frame))

    def _is_still(self, likeness: float, shift: Array) -> bool:
        if likeness < STILL_LIKENESS or math.hypot(*shift) >= max(LEAST_SHIFT * self.box.size, LEAST_SHIFT_PIXELS):
            return False
        self.unlike_since_s = None
        return True

    def _match(self, frame: Picture) -> tuple[float, Array]:
        """How like the face the best match nearby is, and its shift in the frame's pixels."""
        likeness = cv2.matchTemplate(self._face(frame), self._template, cv2.TM_CCOEFF_NORMED)
        _, best, _, (column, row) = cv2.minMaxLoc(likeness)
        peak = np.array([_peak(likeness[row], column), _peak(likeness[:, column], row)])
        return best, (peak - REACH) * self.box.size / SIDE

    def _change(self, frame: Picture, box: Box) -> Change:
        best, shift = self._match(frame)
        if self._is_still(best, shift):
            return Change.STILL
        # One face that passes over another can look like a shift, but not straight from the moment before.
        if best < SHIFT_LIKENESS or self.unlike_since_s is not None:
            if self.box.overlap(box) >= 0.6 or self.holds(box):
                return Change.UNLIKE
            shift = np.subtract(box.centre, self.box.centre)
        return Change.CARRIED if self._camera_changed(frame, box, shift) else Change.MOVED

    def _face(self, frame: Picture) -> Array:
        side = SIDE + 2 * REACH
        span = self.box.size * side / SIDE
        return _edges(crops.grey_window(frame, Box.around(*self.box.centre, span, span), (side, side)))

    def _surroundings(self, frame: Picture) -> Image:
        scale = min(1, SCENE_SIDE / max(self._around[2:]))
        width, height = (math.ceil(side * scale) for side in self._around[2:])
        return crops.resampled(frame, self._around, (width, height), colour=False)

    def _camera_changed(self, frame: Picture, box: Box, shift: Array) -> bool:
        """Whether the scene, away from this head and its body, is lit anew or has gone the way of the face."""
        scene, head = self._surroundings(frame), self.box.union(box).moved(-self._around.x, -self._around.y)
        scale, away = scene.shape[1] / self._around.width, np.ones_like(scene)
        for reach, top in ((0.6, head.y - 0.5 * box.size), (1.6, head.y + 0.7 * min(box.height, self.box.height))):
            edges = top, head.x - reach * box.size, head.x + head.width + reach * box.size
            row, left, right = (max(0, round(scale * edge)) for edge in edges)
            away[row:, left:right] = 0
        if abs(math.log((cv2.mean(scene, away)[0] + 8) / (cv2.mean(self._scene, away)[0] + 8))) > FLASH:
            return True
        then, now = (np.clip(_edges(image) * CONTRAST + 128, 0, 255).astype(np.uint8) for image in (self._scene, scene))
        # Any shift smooths the noise, and so fits a little better than none: the opposite one is the control.
        if_still, if_moved, if_opposite = (
            cv2.norm(now, _shifted(then, sign * scale * shift) if sign else then, cv2.NORM_L1, away)
            for sign in (0, 1, -1)
        )
        if if_moved < 0.9 * min(if_still, if_opposite) or if_still < 0.7 * if_moved:
            return if_moved < if_still
        # A lens bends a pan, and the frame's edge bends a box, so the whole may not match where its corners do.
        points = cv2.goodFeaturesToTrack(then, 0, 0.01, CORNER_GAP, mask=away)
        if points is None:
            return False
        flows, length = _flows(then, now, points[:, 0], shift * scale) / scale, math.hypot(*shift)
        along, stayed = (flows @ shift > 0.4 * length**2).sum(), (np.hypot(*flows.T) < 0.4 * length).sum()
        return bool(along > 2.5 * stayed)


def _shifted(image: Image, shift: Array) -> Image:
    return crops.warp(image, np.column_stack([np.eye(2), shift]), (image.shape[1], image.shape[0]))


def _flows(then: Image, now: Image, corners: Array, guess: Array) -> Array:
    """How far the corners that are found again have gone. Each is sought twice: where it was, and `guess` away."""
    starts, guesses = np.vstack([corners, corners]), np.vstack([corners, corners + guess], dtype=np.float32)
    side = CORNER_SIDE, CORNER_SIDE
    ends, status, errors = cv2.calcOpticalFlowPyrLK(
        then, now, starts, guesses, winSize=side, maxLevel=2, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    found = np.flatnonzero(status)
    columns, rows = starts[found].astype(int).T
    contrasts = cv2.blur(cv2.absdiff(then, np.full_like(then, 128)), side)[rows, columns]
    flows: Array = (ends[found] - starts[found])[errors[found, 0] < 0.6 * contrasts]
    return flows


def _edges(image: Image) -> Array:
    """What is left of a picture when the strength of the light, its gradients and the finest noise are taken out."""
    light = cv2.LUT(image, _LOGARITHMS)
    edges: Array = cv2.GaussianBlur(light, (5, 5), 1) - cv2.blur(light, (9, 9))
    return edges


def _peak(values: Array, index: int) -> float:
    """Where the parabola through a maximum and its neighbours peaks."""
    if not 0 < index < len(values) - 1:
        return index
    before, at, after = values[index - 1 : index + 2].tolist()
    return float(index + 0.5 * (before - after) / min(before - 2 * at + after, -1e-9))
