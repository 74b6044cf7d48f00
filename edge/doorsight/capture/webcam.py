"""A USB or built-in camera, through OpenCV."""

import math
import os
import sys
import time
from pathlib import Path

import cv2

from doorsight.base.arrays import Image
from doorsight.errors import DoorsightError


class OpenCvCamera:
    def __init__(self, capture: cv2.VideoCapture, name: str) -> None:
        self.capture, self._name = capture, name

    def grab(self) -> float | None:
        if not self.capture.grab():
            raise DoorsightError(f"{self._name} stopped sending pictures; check its power and its connection")
        return time.monotonic()

    def retrieve(self) -> Image:
        decoded, image = self.capture.retrieve()
        if decoded and len(image) == 1:
            # OpenCV 4.11 hands over a BGR24 webcam's picture as one long row.
            shape = int(self.capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(self.capture.get(cv2.CAP_PROP_FRAME_WIDTH)), 3
            decoded = image.size == math.prod(shape)
            image = image.reshape(shape) if decoded else image
        if not decoded:
            raise DoorsightError(f"{self._name} sent a picture that cannot be decoded; try another resolution")
        return image

    def close(self) -> None:
        self.capture.release()


def open_webcam(device: int | str, width: int) -> OpenCvCamera:
    capture = cv2.VideoCapture(device, cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, width * 3 // 4)  # the driver picks the nearest size that it has
    if not capture.grab():
        capture.release()
        raise DoorsightError(f"cannot open webcam {device}: {_obstacle(device)}")
    return OpenCvCamera(capture, f"webcam {device}")


def _obstacle(device: int | str) -> str:
    if sys.platform != "linux":
        return "it is absent or busy; close other programs that use it, and allow this terminal to use the camera"
    path = Path(f"/dev/video{device}" if isinstance(device, int) else device)
    if not path.exists():
        return f"there is no {path}; plug it in, or try another number"
    if not os.access(path, os.R_OK | os.W_OK):
        return f"this user may not use {path}; join the group `video`"
    return "it is busy, or not a camera; close other programs that use it, or try another number"
