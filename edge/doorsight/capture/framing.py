"""Watching only a part of the picture."""

import msgspec

from doorsight.base.arrays import Image
from doorsight.base.picture import Picture
from doorsight.events import Event


class Region:
    """The `region` setting, in the pixels of pictures of one shape."""

    def __init__(self, shares: tuple[float, float, float, float], shape: tuple[int, ...]) -> None:
        self.shape = shape
        height, width = shape[:2]
        self.left, self.top = int(shares[0] * width), int(shares[1] * height)
        self.right = max(round(shares[2] * width), self.left + 1)
        self.bottom = max(round(shares[3] * height), self.top + 1)

    def crop(self, frame: Picture | Image) -> Picture:
        return Picture.of(frame).region(slice(self.top, self.bottom), slice(self.left, self.right))

    def place(self, event: Event) -> Event:
        """Move a box from the crop's pixels to the source's."""
        x, y, width, height = event.box
        return msgspec.structs.replace(event, box=(x + self.left, y + self.top, width, height))
