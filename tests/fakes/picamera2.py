"""Stands in for picamera2. Like the real one, it pads rows, runs out of memory, withholds frames and hangs."""

import math
import time
from types import SimpleNamespace

import numpy as np

SENSORS = {
    "imx219": {
        (640, 480): (1280, 960),
        (1640, 1232): (3280, 2464),
        (1920, 1080): (1920, 1080),
        (3280, 2464): (3280, 2464),
    },
    "ov5647": {
        (640, 480): (2560, 1920),
        (1296, 972): (2592, 1944),
        (1920, 1080): (1928, 1080),
        (2592, 1944): (2592, 1944),
    },
    "imx708": {(1536, 864): (3072, 1728), (2304, 1296): (4608, 2592), (4608, 2592): (4608, 2592)},
    "imx477": {
        (1332, 990): (2664, 1980),
        (2028, 1080): (4056, 2160),
        (2028, 1520): (4056, 3040),
        (4056, 3040): (4056, 3040),
    },
    "imx296": {(1456, 1088): (1456, 1088)},
}
"""The size of each mode, and of the part of the sensor that it sees."""
FORMATS = {"imx219": ["SRGGB8", "SRGGB10_CSI2P"], "imx477": ["SRGGB12_CSI2P"], "imx296": ["R10_CSI2P"]}
SCENE_BGR = (200, 100, 20)
WITHHELD_FRAMES = 7


class Request:
    def __init__(self, camera):
        self._camera, self._stamp_ns = camera, time.monotonic_ns() + 10**12
        camera.requests += 1
        camera.held += 1

    def get_metadata(self):
        return {"SensorTimestamp": self._stamp_ns}

    def make_array(self, name):
        self._camera.copies += 1
        width, height = self._camera.config[name]["size"]
        rows = np.zeros((height, width + 32, 3), np.uint8)
        rows[:, :width] = {"RGB888": SCENE_BGR, "BGR888": SCENE_BGR[::-1]}[self._camera.config[name]["format"]]
        return rows[:, :width]

    def release(self):
        self._camera.held -= 1


class Picamera2:
    fault = None
    """Raised on opening."""
    holder = None
    sensor, memory = "imx219", math.inf

    def __init__(self, camera_num=0, *, tuning=None):
        if self.fault:
            raise self.fault
        if Picamera2.holder:
            cause = RuntimeError("Failed to acquire camera: Device or resource busy")
            raise RuntimeError("Camera __init__ sequence did not complete.") from cause
        Picamera2.holder, self.tuning, self.config = self, tuning, None
        self.stalled = self._started = self._dead_job = False
        self.requests = self.copies = self.held = 0
        modes = SENSORS[self.sensor]
        formats = SimpleNamespace(
            pixel_formats=FORMATS.get(self.sensor, ["SBGGR10_CSI2P"]),
            sizes=lambda _: [SimpleNamespace(width=width, height=height) for width, height in modes],
        )
        raw = SimpleNamespace(at=lambda _: SimpleNamespace(formats=formats))
        self.camera = SimpleNamespace(generate_configuration=lambda _: raw)
        self.camera_properties = {"PixelArraySize": max(modes)}

    @staticmethod
    def load_tuning_file(tuning_file):
        if not tuning_file.endswith(".json"):
            raise RuntimeError("Tuning file not found")
        return {"name": tuning_file}

    @property
    def camera_controls(self):
        crop = (0, 0, *SENSORS[self.sensor][self.config["sensor"]["output_size"]])
        return {"ScalerCrop": ((0, 0, 64, 64), crop, crop), "AeExposureMode": (0, 3, 0)}

    def create_video_configuration(self, main=None, *, raw=(), buffer_count=6, controls=None, queue=True, sensor=None):
        return dict(main=main, raw=raw, buffer_count=buffer_count, controls=controls, queue=queue, sensor=sensor)  # noqa: C408

    def configure(self, camera_config=None):
        raw_buffers = 4 if camera_config["raw"] is None else max(4, camera_config["buffer_count"])
        raw_bytes = raw_buffers * math.prod(camera_config["sensor"]["output_size"]) * 1.25
        if raw_bytes + camera_config["buffer_count"] * 3 * math.prod(camera_config["main"]["size"]) > self.memory:
            raise OSError(12, "Cannot allocate memory")
        self.config = camera_config

    def start(self):
        self._started = bool(self.config)

    def capture_request(self, wait=None):
        assert self._started
        assert wait, "this could block for ever"
        assert self.held < self.config["buffer_count"], "no buffer is left for the sensor"
        frames = 1 if self.requests else 1 + WITHHELD_FRAMES
        takes_s = math.inf if self.stalled else frames * self.config["controls"]["FrameDurationLimits"][0] / 1e6
        time.sleep(min(wait, takes_s))
        if takes_s > wait:
            self._dead_job = True
            raise TimeoutError
        return Request(self)

    def cancel_all_and_flush(self):
        self._dead_job = False

    def close(self):
        assert not self._dead_job, "this would hang behind the capture that timed out"
        Picamera2.holder = None
