"""Turning the picture upright, and watching only a part of it."""

import dataclasses
from collections.abc import Iterator

import cv2
import msgspec

from doorsight.base.arrays import Image
from doorsight.capture.frames import Frame, Source
from doorsight.events import Event

TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Rotated:
    def __init__(self, source: Source, degrees: int) -> None:
        self.live, self._source, self._turn = source.live, source, TURNS[degrees]

    def frames(self) -> Iterator[Frame | None]:
        for frame in self._source.frames():
            yield frame and dataclasses.replace(frame, image=cv2.rotate(frame.image, self._turn))

    def close(self) -> None:
        self._source.close()


class Region:
    """The `region` setting, in the pixels of pictures of one shape."""

    def __init__(self, shares: tuple[float, float, float, float], shape: tuple[int, ...]) -> None:
        self.shape = shape
        height, width = shape[:2]
        self.left, self.top = int(shares[0] * width), int(shares[1] * height)
        self.right = max(round(shares[2] * width), self.left + 1)
        self.bottom = max(round(shares[3] * height), self.top + 1)

    def crop(self, image: Image) -> Image:
        return image[self.top : self.bottom, self.left : self.right]

    def place(self, event: Event) -> Event:
        """Move a box from the crop's pixels to the source's."""
        x, y, width, height = event.box
        return msgspec.structs.replace(event, box=(x + self.left, y + self.top, width, height))
