"""Stands in for picamera2, with a Camera Module 2's modes. It pads rows, stalls and hangs as the real one does."""

import time

import numpy as np

SENSOR_MODES = [
    {"size": (640, 480), "bit_depth": 10, "crop_limits": (1000, 752, 1280, 960)},
    {"size": (1640, 1232), "bit_depth": 10, "crop_limits": (0, 0, 3280, 2464)},
    {"size": (1920, 1080), "bit_depth": 10, "crop_limits": (680, 692, 1920, 1080)},
    {"size": (3280, 2464), "bit_depth": 10, "crop_limits": (0, 0, 3280, 2464)},
    {"size": (1640, 1232), "bit_depth": 8, "crop_limits": (0, 0, 3280, 2464)},
]
SCENE_BGR = (200, 100, 20)


class Picamera2:
    fault = None
    """Raised on opening."""
    holder = None

    def __init__(self, camera_num=0):
        if self.fault:
            raise self.fault
        if Picamera2.holder:
            cause = RuntimeError("Failed to acquire camera: Device or resource busy")
            raise RuntimeError("Camera __init__ sequence did not complete.") from cause
        Picamera2.holder = self
        self.stalled = self._started = self._dead_job = False

    @property
    def sensor_modes(self):
        self.config = None  # reading them reconfigures the camera
        return SENSOR_MODES

    def create_video_configuration(self, main=None, *, buffer_count=6, controls=None, queue=True, sensor=None):
        return {"main": main, "controls": controls, "queue": queue, "sensor": sensor}

    def configure(self, camera_config=None):
        self.config = camera_config

    def start(self):
        self._started = bool(self.config)

    def capture_array(self, name="main", wait=None):
        assert self._started
        assert wait, "this could block for ever"
        if self.stalled:
            self._dead_job = True
            time.sleep(wait)
            raise TimeoutError
        time.sleep(self.config["controls"]["FrameDurationLimits"][0] / 1e6)
        width, height = self.config[name]["size"]
        rows = np.zeros((height, width + 32, 3), np.uint8)
        rows[:, :width] = {"RGB888": SCENE_BGR, "BGR888": SCENE_BGR[::-1]}[self.config[name]["format"]]
        return rows[:, :width]

    def cancel_all_and_flush(self):
        self._dead_job = False

    def close(self):
        assert not self._dead_job, "this would hang behind the capture that timed out"
        Picamera2.holder = None
