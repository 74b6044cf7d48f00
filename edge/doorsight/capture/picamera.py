"""A Raspberry Pi camera module, through picamera2."""

import logging
import math
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from doorsight.base.picture import Picture
from doorsight.capture.clock import ArrivalClock
from doorsight.capture.live import Camera
from doorsight.errors import DoorsightError

FRAME_TIMEOUT_S = 5.0
SENSOR_FPS = 30
"""However few frames are looked at: long frames allow long exposures, and libcamera withholds the first seven."""
NARROWEST_MODE = 1280
"""Narrower modes skip pixels where wider ones bin them, and are noisy."""
WHOLE_VIEW = 0.9
CHECK_CABLE = "check the ribbon cable with `rpicam-hello --list-cameras`"


@dataclass(frozen=True)
class _Mode:
    size: tuple[int, int]
    bit_depth: int


class PiCamera(Camera):
    def __init__(self, width: int, fps: float, tuning: str = "") -> None:
        self._camera, self._request = _acquire(tuning), None
        try:
            mode = self._whole_view_mode(width)
            self._configure(mode, width, buffers=4, controls=self._controls(fps))
            self._camera.start()
        except DoorsightError:
            self.close()
            raise
        except (RuntimeError, OSError, ValueError) as error:
            self.close()
            raise DoorsightError(
                f"cannot start the Pi camera ({error}); lower camera_width, and {CHECK_CABLE}"
            ) from error
        self._clock = ArrivalClock(time.monotonic())

    def grab(self) -> float:
        self._release()
        try:
            self._request = self._camera.capture_request(wait=FRAME_TIMEOUT_S)
        except (TimeoutError, RuntimeError) as error:
            raise DoorsightError(f"the Pi camera sends no pictures; {CHECK_CABLE}") from error
        assert self._request
        return self._clock.taken_s(time.monotonic(), self._request.get_metadata()["SensorTimestamp"] / 1e9)

    def retrieve(self) -> Picture:
        assert self._request
        return Picture(np.ascontiguousarray(self._request.make_array("main")))  # a copy, perhaps of padded rows

    def close(self) -> None:
        # A capture that timed out stays queued, and `close` would wait behind it for ever.
        self._camera.cancel_all_and_flush()
        with suppress(RuntimeError):
            self._release()
        with suppress(RuntimeError):
            self._camera.close()

    def _release(self) -> None:
        request, self._request = self._request, None
        if request:
            request.release()

    def _whole_view_mode(self, width: int) -> _Mode:
        """The smallest mode that is wide enough and sees the whole scene, or else the one that sees the most.

        Only configuring a mode tells what it sees. `sensor_modes` tries them all, with more buffers than a Zero 2 W
        has room for.
        """
        if not (modes := self._modes()):
            raise DoorsightError("picamera2 found only a USB camera; set source to its number, such as 0")
        least = min(max(width, NARROWEST_MODE), max(mode.size[0] for mode in modes))
        views: dict[_Mode, float] = {}
        for mode in (mode for mode in modes if mode.size[0] >= least):
            try:
                self._configure(mode, width, buffers=1, controls={})
            except (RuntimeError, OSError):
                if not views:
                    raise
                break
            _, _, *crop = self._camera.camera_controls["ScalerCrop"][1]
            views[mode] = math.prod(crop) / math.prod(self._camera.camera_properties["PixelArraySize"])
            if views[mode] >= WHOLE_VIEW:
                break
        return max(views, key=views.__getitem__)

    def _modes(self) -> list[_Mode]:
        """The smallest first. Of one size, 10 bits are best: 8 are coarse in the dark, and 12 only take more room."""
        import libcamera

        formats = self._camera.camera.generate_configuration([libcamera.StreamRole.Raw]).at(0).formats
        modes = [
            _Mode((size.width, size.height), int(raw[1]))
            for pixel_format in formats.pixel_formats
            if (raw := re.match(r"(?:S[RGB]{4}|R)([0-9]+)", str(pixel_format)))
            for size in formats.sizes(pixel_format)
        ]
        return sorted(modes, key=lambda mode: (math.prod(mode.size), mode.bit_depth < 10, mode.bit_depth))

    def _controls(self, fps: float) -> dict[str, Any]:
        import libcamera

        controls: dict[str, Any] = {"FrameDurationLimits": (round(1e6 / max(fps, SENSOR_FPS)),) * 2}
        if "AeExposureMode" in self._camera.camera_controls:  # raise the gain before the exposure, for walkers
            controls["AeExposureMode"] = libcamera.controls.AeExposureModeEnum.Short
        return controls

    def _configure(self, mode: _Mode, width: int, buffers: int, controls: dict[str, Any]) -> None:
        width = min(width, mode.size[0]) // 2 * 2
        configuration = self._camera.create_video_configuration(
            # RGB888 is blue, green, red in memory, so the camera's hardware does all the converting.
            main={"size": (width, round(width * mode.size[1] / mode.size[0] / 2) * 2), "format": "RGB888"},
            raw=None,
            sensor={"output_size": mode.size, "bit_depth": mode.bit_depth},
            controls=controls,
            buffer_count=buffers,
            queue=False,
        )
        self._camera.configure(configuration)


def _acquire(tuning: str) -> Any:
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
        tuned = Picamera2.load_tuning_file(tuning) if tuning else None
    except (RuntimeError, OSError, ValueError) as error:
        remedy = "set camera_tuning to a file in /usr/share/libcamera/ipa/rpi, such as imx219_noir.json"
        raise DoorsightError(f"cannot read the tuning file {tuning} ({error}); {remedy}") from error
    try:
        return Picamera2(tuning=tuned)
    except (RuntimeError, IndexError) as error:
        if "busy" in str(error.__cause__).lower():
            raise DoorsightError("the Pi camera is busy; stop the other program that uses it") from error
        suspect = ", and that camera_tuning is for this sensor" if tuning else ""
        raise DoorsightError(f"found no Pi camera; {CHECK_CABLE}{suspect}") from error
