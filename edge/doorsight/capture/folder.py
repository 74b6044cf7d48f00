"""A folder of frames."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from doorsight.base.picture import Picture
from doorsight.capture.frames import Frame, Pacer, Recording
from doorsight.errors import DoorsightError

log = logging.getLogger(__name__)

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class FrameFolder(Recording):
    def __init__(self, folder: Path, fps: float) -> None:
        super().__init__(Pacer(fps))
        try:
            images = [path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES]
        except OSError as error:
            raise DoorsightError(f"cannot list {folder}: {error.strerror}; check its permissions") from error
        self._folder, self._paths = folder, sorted((path for path in images if path.name[0] != "."), key=natural_order)

    def _read(self) -> Iterator[Frame]:
        for number, path in enumerate(self._paths):
            try:
                image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
            except (OSError, cv2.error):
                image = None
            if image is None:
                self.damaged += 1
                log.warning("skipped %s, which is not a readable image", path)
            else:
                yield Frame(Picture(image), number / self._pacer.fps)
        if self.damaged == len(self._paths):
            raise DoorsightError(f"{self._folder} holds no readable frames; put JPEG or PNG files directly in it")

    def close(self) -> None:
        self._paths = []


def natural_order(path: Path) -> list[int | str]:
    """A sort key that puts `2.jpg` before `10.jpg`."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))]
