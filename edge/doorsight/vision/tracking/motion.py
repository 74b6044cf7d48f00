"""The motion gate: which parts of a frame are worth a search for new faces."""

import math
from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from doorsight.base.arrays import Array
from doorsight.base.picture import Picture
from doorsight.vision.faces import Box, Pixels

VIEW_WIDTH, VIEW_HEIGHT = 640, 480
VIEW_PIXELS = VIEW_WIDTH * VIEW_HEIGHT
"""As much as one search takes in without losing the smallest faces."""
CELLS_ACROSS = 80
"""In a frame no longer than a view. In a longer one, the cells grow in number as much as in size."""
LEAST_CHANGE, RELATIVE_CHANGE, UNREST_FACTOR = 2.5, 0.04, 2.5
UNREST_RISE, UNREST_FALL = 1.5, 0.5
"""Grey levels a second. At three to one, the unrest settles on the upper quartile of a cell's flicker."""
PROBE_S, SWEEP_S = 1.5, 20.0
PAUSE_S, PAUSE_PER_VIEW_S = 0.15, 0.3
MOST_REGIONS = 6
BODY_WIDTHS, BODY_HEIGHTS = 3.5, 9
HAIR_SIZES, HAIR_CELLS = 0.45, 2
"""The margin around a face: so much of its size, but no more cells than could hide a distant face."""
_SOLID, _MARGIN = np.ones((2, 2), np.uint8), np.ones((9, 9), np.uint8)


class MotionGate:
    """Compares each cell of a coarse grid with how it looked when it was last searched.

    Change adds up between searches, so nobody is too slow to be noticed. A cell that always flickers (noise, rain,
    leaves) needs a larger change, except in a probe every `PROBE_S`, which finds whoever that hides.
    """

    def __init__(self) -> None:
        self._searched: Array = np.empty(0)
        self._previous = self._unrest = self._searched
        self._activity: Array = self._searched
        self._whole = Box(0, 0, 0, 0)
        self._time_s = self._probed_s = self._swept_s = self._paused_until_s = -math.inf

    def regions(self, frame: Pixels, time_s: float, faces: Sequence[Box] = ()) -> list[Box]:
        """The parts to search now, in the frame's pixels. They count as searched from here on.

        The heads and bodies that go with `faces`, which are followed anyway, are searched only by a probe.
        """
        if time_s < self._paused_until_s:
            return []
        cells, self._whole = _cells(Picture.of(frame)), Box.of(frame)
        if cells.shape != self._searched.shape:
            self._unrest, self._activity = np.zeros_like(cells), np.zeros_like(cells)
            self._time_s = self._probed_s = time_s
            return self._sweep(cells, time_s)
        ratios = (cells[::4, ::4] / self._searched[::4, ::4]).ravel()
        levelled = cells / np.partition(ratios, len(ratios) // 2)[len(ratios) // 2]
        across, down = frame.shape[1] / cells.shape[1], frame.shape[0] / cells.shape[0]
        elapsed = min(time_s - self._time_s, 1)
        rising = cv2.absdiff(levelled, self._previous) > self._unrest
        self._unrest += np.where(rising, np.float32(UNREST_RISE * elapsed), np.float32(-UNREST_FALL * elapsed))
        self._previous, self._time_s = levelled, time_s
        if time_s - self._swept_s >= SWEEP_S:
            return self._sweep(cells, time_s)

        excess = cv2.absdiff(levelled, self._searched) - (LEAST_CHANGE + RELATIVE_CHANGE * self._searched)
        changed: Array = (excess > 0).view(np.uint8)
        if time_s + elapsed - self._probed_s > PROBE_S:  # the next frame would come too late
            self._probed_s = time_s
        elif changed.any():
            # Flicker comes in specks and streaks. A head is a solid patch.
            unusual = (excess > UNREST_FACTOR * np.maximum(self._unrest, 0)).view(np.uint8)
            for face in faces:
                hair = 2 * min(HAIR_SIZES * face.size, HAIR_CELLS * across)
                unusual[self._cells_in(Box.around(*face.centre, face.width + hair, face.height + hair))] = 0
                width, height = BODY_WIDTHS * face.width, BODY_HEIGHTS * face.height
                unusual[self._cells_in(Box(face.centre[0] - width / 2, face.y + face.height, width, height))] = 0
            changed = cv2.erode(unusual, _SOLID)
        if not changed.any():
            return []
        self._activity += changed
        patches = [
            Box(*patch) for patch in cv2.connectedComponentsWithStats(cv2.dilate(changed, _MARGIN))[2][1:, :4].tolist()
        ]
        if len(patches) > MOST_REGIONS:
            patches = [reduce(Box.union, patches)]
        if sum(patch.area for patch in patches) > 0.7 * cells.size:
            return self._sweep(cells, time_s)
        for x, y, width, height in map(Box.rounded, patches):
            self._searched[y : y + height, x : x + width] = levelled[y : y + height, x : x + width]
        return self._pause([Box(x * across, y * down, w * across, h * down) for x, y, w, h in patches], time_s)

    def busiest_view(self) -> Box:
        """The view that has changed most since it was last handed out here."""
        rows, columns = self._activity.shape
        across, down = self._whole.width / columns, self._whole.height / rows
        width, height = min(columns, round(VIEW_WIDTH / across)), min(rows, round(VIEW_HEIGHT / down))
        # A blur, and no plain sum, so that the change comes to lie in the middle.
        spread = cv2.GaussianBlur(self._activity, (0, 0), width / 4, sigmaY=height / 4)
        row, column = divmod(int(spread.argmax()), columns)
        x, y = min(max(column - width // 2, 0), columns - width), min(max(row - height // 2, 0), rows - height)
        self._activity[y : y + height, x : x + width] = 0
        return Box(x * across, y * down, width * across, height * down)

    def _cells_in(self, box: Box) -> tuple[slice, slice]:
        x, y, width, height = box.intersection(self._whole)
        down, across = self._searched.shape[0] / self._whole.height, self._searched.shape[1] / self._whole.width
        return slice(round(y * down), round((y + height) * down)), slice(round(x * across), round((x + width) * across))

    def _sweep(self, cells: Array, time_s: float) -> list[Box]:
        self._searched, self._previous, self._swept_s = cells.copy(), cells, time_s
        return self._pause([self._whole], time_s)

    def _pause(self, regions: list[Box], time_s: float) -> list[Box]:
        views = sum(min(region.area / VIEW_PIXELS, 1) for region in regions)
        self._paused_until_s = time_s + PAUSE_S + PAUSE_PER_VIEW_S * views
        return regions


def _cells(frame: Picture) -> Array:
    """Mean grey levels, plus one so that they can divide. Halving is the reduction that OpenCV has fast code for."""
    height, width = frame.shape[:2]
    longest = max(width, height)
    count = CELLS_ACROSS * math.sqrt(max(1, longest / VIEW_WIDTH))
    columns, rows = (max(1, round(count * side / longest)) for side in (width, height))
    factors = (4, 2, 1) if longest <= VIEW_WIDTH else (2, 1)  # any other reduction is slow, so it takes fewer samples
    image = frame.grey((factors[0] * columns, factors[0] * rows), cv2.INTER_LINEAR)
    for factor in factors[1:]:
        image = cv2.resize(image, (factor * columns, factor * rows), interpolation=cv2.INTER_AREA)
    return image + np.float32(1)
