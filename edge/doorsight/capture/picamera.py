"""A Raspberry Pi camera module, through picamera2."""

import logging
import os
import time
from contextlib import suppress
from typing import Any

import numpy as np

from doorsight.base.arrays import Image
from doorsight.errors import DoorsightError

FRAME_TIMEOUT_S = 5.0
"""The first frame can take over 3 s at a low rate."""
CHECK_CABLE = "check the ribbon cable with `rpicam-hello --list-cameras`"


class PiCamera:
    _image: Image

    def __init__(self, width: int, fps: float) -> None:
        self._camera = _acquire()
        try:
            if not (modes := [mode for mode in self._camera.sensor_modes if "crop_limits" in mode]):
                self.close()
                raise DoorsightError("picamera2 found only a USB camera; set source to its number, such as 0")
            mode = full_view_mode(modes, width)
            mode_width, mode_height = mode["size"]
            width = min(width, mode_width) // 2 * 2
            configuration = self._camera.create_video_configuration(
                # RGB888 is blue, green, red in memory, so the camera's hardware does all the converting.
                main={"size": (width, round(width * mode_height / mode_width / 2) * 2), "format": "RGB888"},
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
                controls={"FrameDurationLimits": (round(1e6 / fps),) * 2},
                buffer_count=4,
                queue=False,
            )
            self._camera.configure(configuration)
            self._camera.start()
        except (RuntimeError, OSError, ValueError) as error:
            self.close()
            raise DoorsightError(
                f"cannot start the Pi camera ({error}); lower camera_width, and {CHECK_CABLE}"
            ) from error

    def grab(self) -> float:
        try:
            self._image = self._camera.capture_array("main", wait=FRAME_TIMEOUT_S)
        except (TimeoutError, RuntimeError) as error:
            raise DoorsightError(f"the Pi camera sends no pictures; {CHECK_CABLE}") from error
        return time.monotonic()

    def retrieve(self) -> Image:
        return np.ascontiguousarray(self._image)  # it may be a view of padded rows

    def close(self) -> None:
        # A capture that timed out stays queued, and `close` would wait behind it for ever.
        self._camera.cancel_all_and_flush()
        with suppress(RuntimeError):
            self._camera.close()


def full_view_mode(modes: list[dict[str, Any]], width: int) -> dict[str, Any]:
    """The smallest sensor mode that sees the whole scene. Left to itself, libcamera crops for a small picture."""

    def view(mode: dict[str, Any]) -> int:
        return int(mode["crop_limits"][2] * mode["crop_limits"][3])

    whole = [mode for mode in modes if view(mode) >= 0.95 * max(map(view, modes))]
    whole.sort(key=lambda mode: (mode["size"][0], -mode["bit_depth"]))
    return next((mode for mode in whole if mode["size"][0] >= width), whole[-1])


def _acquire() -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:FATAL")
    logging.getLogger("picamera2").setLevel(logging.CRITICAL)
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        remedy = "on a Pi, run systemd/install.sh; elsewhere name another source, such as --source 0 for a webcam"
        raise DoorsightError(f"the Pi camera needs picamera2 ({error}); {remedy}") from error
    except ValueError as error:
        raise DoorsightError("picamera2 does not work with this numpy; run systemd/install.sh again") from error
    try:
        return Picamera2()
    except (RuntimeError, IndexError) as error:
        if "busy" in str(error.__cause__).lower():
            raise DoorsightError("the Pi camera is busy; stop the other program that uses it") from error
        raise DoorsightError(f"found no Pi camera; {CHECK_CABLE}") from error
