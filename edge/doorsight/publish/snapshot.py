"""The picture that goes with a verdict, when `snapshot` is on."""

from dataclasses import dataclass

import cv2

from doorsight.base.arrays import Image
from doorsight.base.images import jpeg
from doorsight.events import Event

LONGEST_SIDE, JPEG_QUALITY = 720, 85
SLOTS = range(1, 9)
"""Home Assistant's image entities hold one picture each, so visits take turns at this many."""


@dataclass(frozen=True)
class Snapshot:
    jpeg: bytes
    visit: str
    slot: int
    of_verdict: bool
    """Else it goes with `waiting`."""


class Snapshots:
    def __init__(self) -> None:
        self._images: dict[str, Image] = {}
        self._slots: dict[int, str | None] = dict.fromkeys(SLOTS)

    def keep(self, visit: str, image: Image) -> None:
        self._images[visit] = image

    def take(self, event: Event) -> Snapshot | None:
        if event.event_type == "left":
            self._images.pop(event.visit, None)
        if event.event_type in ("left", "frame"):
            return None
        image = self._images[event.visit]
        scale = LONGEST_SIDE / max(image.shape)
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        return Snapshot(
            jpeg(image, JPEG_QUALITY), event.visit, self._slot_for(event.visit), event.event_type != "waiting"
        )

    def _slot_for(self, visit: str) -> int:
        """The one that it has, or the one that was filled longest ago."""
        slot = next((slot for slot, holder in self._slots.items() if holder == visit), next(iter(self._slots)))
        del self._slots[slot]
        self._slots[slot] = visit
        return slot
