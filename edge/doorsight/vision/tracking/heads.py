"""Stays with a head by its pixels, when it has turned further than the detector can see."""

import cv2

from doorsight.base.arrays import Image
from doorsight.base.picture import Picture
from doorsight.vision import crops
from doorsight.vision.faces import Box
from doorsight.vision.tracking.tracker import Track

SIDE, REACH, SIZES, LEAST_LIKENESS = 32, 12, 1.4, 0.6


def hold(track: Track, frame: Picture, time_s: float) -> None:
    if track.detected_s < time_s:
        if track.head is None:
            return
        likeness = cv2.matchTemplate(_head(frame, track.box, REACH), track.head, cv2.TM_CCOEFF_NORMED)
        _, best, _, at = cv2.minMaxLoc(likeness)
        if best < LEAST_LIKENESS:
            return
        dx, dy = ((offset - REACH) * SIZES * track.box.size / SIDE for offset in at)
        track.move_to(track.box.moved(dx, dy), time_s, detected=False)
    track.head = _head(frame, track.box, 0)


def _head(frame: Picture, box: Box, margin: int) -> Image:
    side = SIDE + 2 * margin
    span = SIZES * box.size * side / SIDE
    return crops.grey_window(frame, Box.around(*box.centre, span, span), (side, side))
