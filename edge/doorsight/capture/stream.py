"""A network camera, through OpenCV's FFmpeg."""

import math
import os
import re
import threading
import time
from contextlib import closing, suppress

import cv2

from doorsight.base.arrays import Image
from doorsight.capture.webcam import OpenCvCamera
from doorsight.errors import DoorsightError

OPEN_TIMEOUT_S, READ_TIMEOUT_S = 10, 5
RESCALES_FROM_MINOR_VERSION = 14


class Lateness:
    """How far behind a stream its reader is. The frame that came soonest for its timestamp counts as on time."""

    TOLERATED_S, PATIENCE_S = 0.5, 2.0
    DRIFT = 0.002
    """The camera's clock may run this much slower than ours."""
    BUSY_SHARE = 0.1
    RARE_JUMP_S = 300
    """Timestamps that go wrong twice in this time are not used again."""

    def __init__(self, opened_s: float) -> None:
        self._opened_s = self._last_s = opened_s
        self._best_offset_s = math.inf
        self._behind_since: tuple[float, float] | None = None
        self._trusted, self._jumped_s = True, -math.inf

    def captured_s(self, stamp_s: float, now_s: float, cpu_s: float) -> float | None:
        """When the frame was taken, or None if that is too long ago. `cpu_s` is the reader's CPU time."""
        if not self._trusted:
            return now_s
        late_s = now_s - stamp_s - self._best_offset_s
        self._best_offset_s = min(self._best_offset_s + self.DRIFT * (now_s - self._last_s), now_s - stamp_s)
        self._last_s = now_s
        if late_s < -0.01 and now_s - self._opened_s < 1:
            return None  # what FFmpeg gathered while it probed the stream comes in one burst
        if late_s <= self.TOLERATED_S:
            self._behind_since = None
            return now_s - max(late_s, 0)
        since_s, since_cpu_s = self._behind_since = self._behind_since or (now_s, cpu_s)
        if now_s - since_s > self.PATIENCE_S:
            if cpu_s - since_cpu_s > self.BUSY_SHARE * (now_s - since_s):
                raise DoorsightError("the stream comes faster than it can be decoded; use the camera's smaller stream")
            # An idle reader has no backlog, so the timestamps have jumped, or run at the wrong rate.
            self._trusted, self._jumped_s = now_s - self._jumped_s > self.RARE_JUMP_S, now_s
            self._best_offset_s, self._behind_since = now_s - stamp_s, None
        return None


class SizeWatch:
    """When a stream changes size without hanging up, OpenCV 4.11 goes on with a frozen or garbled picture.

    Either way its last row stops changing. So does a still scene's, and a second connection tells them apart.
    """

    STILL_S, PAUSE_S = 3, 60

    def __init__(self, url: str) -> None:
        self.changed = False
        self._url, self._row = url, b""
        self._moved_s = self._asked_s = -math.inf

    def see(self, image: Image) -> None:
        now_s, row = time.monotonic(), image[-1].tobytes()
        if row != self._row:
            self._row, self._moved_s = row, now_s
        elif now_s - self._moved_s > self.STILL_S and now_s - self._asked_s > self.PAUSE_S:
            self._asked_s = now_s
            threading.Thread(target=self._compare, args=(image.shape,), name="camera", daemon=True).start()

    def _compare(self, shape: tuple[int, ...]) -> None:
        with suppress(DoorsightError), closing(Stream(self._url)) as fresh:
            self.changed = fresh.retrieve().shape != shape


class Stream(OpenCvCamera):
    def __init__(self, url: str) -> None:
        # OpenCV 4.11 would try UDP first, which loses parts of pictures whenever the reader is held up.
        os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
        options = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: 1000 * OPEN_TIMEOUT_S,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: 1000 * READ_TIMEOUT_S,
            cv2.CAP_PROP_N_THREADS: 1,  # each further thread holds back a frame
        }
        # Without a named backend, OpenCV prints a URL that fails, password and all.
        capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [number for option in options.items() for number in option])
        super().__init__(capture, f"the stream from {_origin(url)}")
        if not capture.grab():
            self.close()
            raise DoorsightError(f"cannot open {self._name}; check the address, the path and the password")
        rtsp = url.startswith("rtsp")
        self.is_recording = not rtsp and capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1
        # Motion JPEG over HTTP has no timestamps but those that FFmpeg makes up.
        self._lateness = Lateness(time.monotonic()) if rtsp else None
        self._size_watch = SizeWatch(url) if cv2.getVersionMinor() < RESCALES_FROM_MINOR_VERSION else None

    def grab(self) -> float | None:
        arrived_s = super().grab()
        if not self._lateness:
            return arrived_s
        stamp_s = self.capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        return self._lateness.captured_s(stamp_s, time.monotonic(), time.thread_time())

    def retrieve(self) -> Image:
        image = super().retrieve()
        if self._size_watch:
            if self._size_watch.changed:
                raise DoorsightError(f"{self._name} has changed its resolution; opening it again")
            self._size_watch.see(image)
        return image


def _origin(url: str) -> str:
    """The host and port alone, since cameras take passwords and tokens in every other part of a URL."""
    rest = url.partition("://")[2]
    if re.search(r"[/?#].*@", rest):
        return "the camera"  # with an unescaped password, there is no telling where the host is
    return re.split(r"[/?#]", rest.rpartition("@")[2])[0]
