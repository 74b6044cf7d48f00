"""The picture that goes with a verdict, when `snapshot` is on."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2

from doorsight.base.arrays import Image
from doorsight.base.picture import Picture
from doorsight.events import Event

LONGEST_SIDE, JPEG_QUALITY = 720, 85
SLOTS = range(1, 9)
"""Home Assistant's image entities hold one picture each, so visits take turns at this many."""
REMEMBERED_VISITS = 32
WORTH_RETAKING = 1.1

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Snapshot:
    jpeg: bytes
    visit: str
    slot: int
    of_verdict: bool
    """Else it goes with `waiting`."""


class Snapshots:
    """A verdict may come after the face has gone, so this keeps the largest sight of each visit's face."""

    def __init__(self) -> None:
        self._best: dict[str, tuple[int, Image]] = {}
        """The face's width and its picture. The visit that was seen longest ago comes first."""
        self._slots: dict[int, str | None] = dict.fromkeys(SLOTS)

    def watch(self, picture: Picture, seen: Iterable[tuple[str, Box]]) -> None:
        for visit, box in seen:
            best = self._best.pop(visit, None)
            if not best or box[2] > WORTH_RETAKING * best[0]:
                best = box[2], _head_and_shoulders(picture, box)
            self._best[visit] = best
        while len(self._best) > REMEMBERED_VISITS:  # a visit that is never announced never says that it left
            del self._best[next(iter(self._best))]

    def take(self, event: Event) -> Snapshot | None:
        if event.event_type == "left":
            self._best.pop(event.visit, None)
        if event.event_type == "frame" or event.visit not in self._best or not self._best[event.visit][1].size:
            return None
        image = self._best[event.visit][1]
        scale = LONGEST_SIDE / max(image.shape)
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        return Snapshot(jpeg, event.visit, self._slot_for(event.visit), event.event_type != "waiting")

    def _slot_for(self, visit: str) -> int:
        """The one that it has, or the one that was filled longest ago."""
        slot = next((slot for slot, holder in self._slots.items() if holder == visit), next(iter(self._slots)))
        del self._slots[slot]
        self._slots[slot] = visit
        return slot


def _head_and_shoulders(picture: Picture, box: Box) -> Image:
    """A copy, with little of whatever else is in view."""
    x, y, width, height = box
    part = picture.region(slice(max(y - height // 2, 0), y + 2 * height), slice(max(x - width, 0), x + 2 * width))
    if (scale := LONGEST_SIDE / max(part.shape)) < 1:
        return part.resized((max(1, round(part.shape[1] * scale)), max(1, round(part.shape[0] * scale))))
    return part.bgr().copy()
