"""The cue that needs neither colour nor a download: a held picture's outline moves with the face.

Beside a living head is a wall that stays where it is, and below it is a body that goes on. Around a picture there is
paper or a case, which moves as the face does and ends a little under the chin.
"""

import cv2
import numpy as np

from doorsight.base.arrays import Array
from doorsight.vision import crops
from doorsight.vision.faces import Box
from doorsight.vision.features.registration import registration
from doorsight.vision.sighting import PATCH_BOXES, Sighting

SIDE, CELLS = 72, 24
LEAST_SHIFT = 0.75
"""In the pixels of `SIDE`. With less, the pair shows nothing."""
FAINTEST_EDGE = 1e-4
WALL_WEIGHT = 3

_PLACES = (np.arange(CELLS) + 0.5 - CELLS / 2) * PATCH_BOXES / CELLS
"""Of each row and column of cells, in face boxes from the centre."""
_DOWN, _ACROSS = _PLACES[:, None], np.abs(_PLACES)
_MARGIN, _ALONG = (_PLACES > 0.56) & (_PLACES < 1.2), _ACROSS < 0.75
_BESIDE = (_ACROSS > 0.56) & (_ACROSS < 1.02) & (np.abs(_DOWN) < 0.7)
_BEYOND, _BELOW = np.maximum(_ACROSS, np.abs(_DOWN)) > 1.13, _PLACES > 1.02
_AROUND_FACE = round(SIDE * (1 - 1 / PATCH_BOXES) / 2)


def outline_score(earlier: Sighting, later: Sighting) -> float | None:
    """Near 0 or below for a living head, and higher for a picture. None unless the face has moved, rigidly."""
    staying = _to_window(earlier, later.box)
    now, now_known = _resampled(later, _to_window(later, later.box))
    if (moving := _registration(earlier, now)) is None:
        return None
    if np.abs((moving - staying) @ (*earlier.face.box.centre, 1)).max() < LEAST_SHIFT:
        return None
    edges = _edges(now)
    energy = _pooled((edges * edges).sum(0))
    with_face, with_wall = (_agreement(edges, energy, *_resampled(earlier, way)) for way in (moving, staying))
    known = cv2.erode(now_known, np.ones((3, 3), np.uint8))
    upright = _pooled(edges[0] ** 2) / (energy + 1e-9)
    carried, left_behind = (np.maximum(sign * (with_face - with_wall), 0) * known for sign in (1, -1))
    vertical, horizontal, carried, left_behind = (
        cv2.resize(part, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        for part in (carried * upright**2, carried * (1 - upright) ** 2, carried, left_behind)
    )
    bottom, right, left = (
        lines[_MARGIN][:, _ALONG].mean(1).max() for lines in (horizontal, vertical.T, vertical.T[::-1])
    )
    # A shaking camera carries everything, and a body goes on downward.
    unbounded = 2 * carried[_BEYOND].mean() + carried[_BELOW].mean()
    return float(bottom + (left + right) / 2 - unbounded - WALL_WEIGHT * left_behind[_BESIDE].mean())


def _to_window(sighting: Sighting, face: Box) -> Array:
    """From the pixels of the sighting's patch to a square window around where `face` is in the frame."""
    window, patch = face.scaled(PATCH_BOXES), sighting.patch_box
    across, down, step = SIDE / window.width, SIDE / window.height, patch.width / sighting.patch.shape[1]
    x, y = patch.x + (step - 1) / 2 - window.x, patch.y + (step - 1) / 2 - window.y
    return np.array([[across * step, 0, x * across], [0, down * step, y * down], [0, 0, 1]])


def _resampled(sighting: Sighting, transform: Array) -> tuple[Array, Array]:
    """The window's grey levels, and where the patch has any."""
    known = cv2.warpAffine(np.ones(sighting.patch.shape[:2], np.uint8), transform[:2], (SIDE, SIDE), flags=0)
    return crops.warp(sighting.grey, transform[:2], (SIDE, SIDE)).astype(np.float32), known


def _registration(earlier: Sighting, now: Array) -> Array | None:
    """The transform that lays the earlier face exactly over the present one."""
    rough = _to_window(earlier, earlier.box)
    correction = registration(now, _resampled(earlier, rough)[0], _AROUND_FACE, smoothing=1)
    return None if correction is None else correction @ rough


def _edges(levels: Array) -> Array:
    """The gradient of the logarithm, which exposure does not change."""
    light = cv2.GaussianBlur(np.log(levels + 15), (0, 0), 0.7)
    return np.array([cv2.Sobel(light, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))])


def _agreement(edges: Array, energy: Array, levels: Array, known: Array) -> Array:
    """Near 1 where these levels have the same edges, and 0 where they have others or there are none."""
    theirs = _edges(levels)
    alike = 2 * _pooled((edges * theirs).sum(0)) / (energy + _pooled((theirs * theirs).sum(0)) + FAINTEST_EDGE)
    agreement: Array = np.maximum(alike, 0) ** 2 * known
    return agreement


def _pooled(values: Array) -> Array:
    return cv2.blur(values, (4, 4))
