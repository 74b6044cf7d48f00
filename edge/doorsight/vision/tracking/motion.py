"""The motion gate: which parts of a frame are worth a search for new faces."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.vision import crops
from doorsight.vision.faces import Box

CELLS_ACROSS = 80
LEAST_CHANGE, RELATIVE_CHANGE, UNREST_FACTOR = 2.5, 0.04, 2.5
UNREST_RISE, UNREST_FALL = 1.5, 0.5
"""Grey levels a second. At three to one, the unrest settles on the upper quartile of a cell's flicker."""
PROBE_S, SWEEP_S = 1.5, 20.0
PAUSE_S, PAUSE_PER_FRAME_AREA_S = 0.15, 0.3
MOST_REGIONS = 6
_SOLID, _MARGIN = np.ones((2, 2), np.uint8), np.ones((9, 9), np.uint8)


class MotionGate:
    """Compares each cell of a coarse grid with how it looked when it was last searched.

    Change adds up between searches, so nobody is too slow to be noticed. A cell that always flickers (noise, rain,
    leaves) needs a larger change, except in a probe every `PROBE_S`, which finds whoever that hides.
    """

    def __init__(self) -> None:
        self._searched: Array = np.empty(0)
        self._previous = self._unrest = self._searched
        self._time_s = self._probed_s = self._swept_s = self._paused_until_s = -math.inf

    def regions(self, frame: Image, time_s: float, watched: Sequence[Box] = ()) -> list[Box]:
        """The parts to search now, in the frame's pixels. They count as searched from here on, and so do `watched`."""
        if time_s < self._paused_until_s:
            return []
        cells = _cells(frame)
        if cells.shape != self._searched.shape:
            self._unrest, self._time_s, self._probed_s = np.zeros_like(cells), time_s, time_s
            return self._sweep(frame, cells, time_s)
        ratios = (cells[::4, ::4] / self._searched[::4, ::4]).ravel()
        levelled = cells / np.partition(ratios, len(ratios) // 2)[len(ratios) // 2]
        across, down = frame.shape[1] / cells.shape[1], frame.shape[0] / cells.shape[0]
        for box in watched:
            x, y, width, height = box.intersection(Box.of(frame))
            part = np.s_[round(y / down) : round((y + height) / down), round(x / across) : round((x + width) / across)]
            self._searched[part] = self._previous[part] = levelled[part]
        elapsed = min(time_s - self._time_s, 1)
        rising = cv2.absdiff(levelled, self._previous) > self._unrest
        self._unrest += np.where(rising, np.float32(UNREST_RISE * elapsed), np.float32(-UNREST_FALL * elapsed))
        self._previous, self._time_s = levelled, time_s
        if time_s - self._swept_s >= SWEEP_S:
            return self._sweep(frame, cells, time_s)

        excess = cv2.absdiff(levelled, self._searched) - (LEAST_CHANGE + RELATIVE_CHANGE * self._searched)
        changed: Array = (excess > 0).view(np.uint8)
        if time_s - self._probed_s >= PROBE_S:
            self._probed_s = time_s
        elif changed.any():
            # Flicker comes in specks and streaks. A head is a solid patch.
            unusual = (excess > UNREST_FACTOR * np.maximum(self._unrest, 0)).view(np.uint8)
            changed = cv2.erode(unusual, _SOLID)
        if not changed.any():
            return []
        patches = cv2.connectedComponentsWithStats(cv2.dilate(changed, _MARGIN))[2][1:, :4].tolist()
        share = sum(width * height for _, _, width, height in patches) / cells.size
        if share > 0.7 or len(patches) > MOST_REGIONS:
            return self._sweep(frame, cells, time_s)
        self._paused_until_s = time_s + PAUSE_S + PAUSE_PER_FRAME_AREA_S * share
        for x, y, width, height in patches:
            self._searched[y : y + height, x : x + width] = levelled[y : y + height, x : x + width]
        return [Box(x * across, y * down, width * across, height * down) for x, y, width, height in patches]

    def _sweep(self, frame: Image, cells: Array, time_s: float) -> list[Box]:
        self._searched, self._previous, self._swept_s = cells.copy(), cells, time_s
        self._paused_until_s = time_s + PAUSE_S + PAUSE_PER_FRAME_AREA_S
        return [Box.of(frame)]


def _cells(frame: Image) -> Array:
    """Mean grey levels, plus one so that they can divide. Halving is the reduction that OpenCV has fast code for."""
    height, width = frame.shape[:2]
    columns, rows = (max(1, round(CELLS_ACROSS * side / max(width, height))) for side in (width, height))
    image = crops.grey(cv2.resize(frame, (4 * columns, 4 * rows)))
    for factor in (2, 1):
        image = cv2.resize(image, (factor * columns, factor * rows), interpolation=cv2.INTER_AREA)
    return image + np.float32(1)
