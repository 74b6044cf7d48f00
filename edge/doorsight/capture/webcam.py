"""A USB or built-in camera, through OpenCV, which speaks to each system's own camera interface."""

import math
import os
import sys
import time
from pathlib import Path

import cv2

from doorsight.base.picture import Picture
from doorsight.capture.clock import ArrivalClock
from doorsight.capture.live import Camera
from doorsight.errors import DoorsightError

WIDEST_RAW = 640
"""USB 2 carries wider uncompressed pictures at a few frames a second."""


class Webcam(Camera):
    def __init__(self, device: int | str, width: int) -> None:
        self._name = f"webcam {device}"
        self._capture = cv2.VideoCapture(device, cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)
        if width > WIDEST_RAW:  # before the size, which depends on it; a camera without MJPEG keeps its own format
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, width * 3 // 4)  # the driver picks the nearest size that it has
        if not self._capture.grab():
            self.close()
            raise DoorsightError(f"cannot open {self._name}: {_obstacle(device)}")
        self._clock = ArrivalClock(time.monotonic())

    def grab(self) -> float:
        if not self._capture.grab():
            raise DoorsightError(f"{self._name} stopped sending pictures; check its power and its connection")
        return self._clock.taken_s(time.monotonic())

    def retrieve(self) -> Picture:
        decoded, image = self._capture.retrieve()
        if decoded and len(image) == 1:
            # OpenCV 4.11 hands over a BGR24 webcam's picture as one long row.
            shape = *(int(self._capture.get(side)) for side in (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH)), 3
            decoded = image.size == math.prod(shape)
            image = image.reshape(shape) if decoded else image
        if not decoded:
            raise DoorsightError(f"{self._name} sent a picture that cannot be decoded; try another resolution")
        return Picture(image)

    def close(self) -> None:
        self._capture.release()


def _obstacle(device: int | str) -> str:
    if sys.platform != "linux":
        return "it is absent or busy; close other programs that use it, and allow this terminal to use the camera"
    path = Path(f"/dev/video{device}" if isinstance(device, int) else device)
    if not path.exists():
        return f"there is no {path}; plug it in, or try another number"
    if not os.access(path, os.R_OK | os.W_OK):
        return f"this user may not use {path}; join the group `video`"
    return "it is busy, or not a camera; close other programs that use it, or try another number"
