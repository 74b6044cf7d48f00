"""The picture that goes with a verdict, when `snapshot` is on."""

from collections.abc import Sequence

import cv2

from doorsight.base.arrays import Image
from doorsight.events import Event

LONGEST_SIDE, JPEG_QUALITY = 320, 80
REMEMBERED_VISITS = 16


def around_face(image: Image, box: tuple[int, int, int, int]) -> Image:
    """A copy of the head and shoulders, and little of whatever else is in view."""
    x, y, width, height = box
    return image[max(y - height // 2, 0) : y + 2 * height, max(x - width, 0) : x + 2 * width].copy()


def as_jpeg(picture: Image) -> bytes:
    if (scale := LONGEST_SIDE / max(picture.shape)) < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


class Snapshots:
    """A verdict may come after the face has gone, so this keeps the largest sight of each visit's face."""

    def __init__(self) -> None:
        self._best: dict[str, Image] = {}

    def watch(self, image: Image, events: Sequence[Event]) -> None:
        """Needs the `frame` events."""
        for event in events:
            if event.event_type == "frame":
                picture = around_face(image, event.box)
                best = self._best.pop(event.visit, picture)
                self._best[event.visit] = picture if picture.size > best.size else best
        while len(self._best) > REMEMBERED_VISITS:  # a visit that is never announced never says that it left
            del self._best[next(iter(self._best))]

    def for_verdicts(self, events: Sequence[Event]) -> list[bytes]:
        verdicts = (event for event in events if event.event_type not in ("frame", "left"))
        pictures = (self._best.get(event.visit) for event in verdicts)
        return [as_jpeg(picture) for picture in pictures if picture is not None and picture.size]
