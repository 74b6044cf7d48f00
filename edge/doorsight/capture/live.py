"""Cameras: a thread takes every frame as it comes and keeps only the newest, so a slow reader drops and never lags."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Protocol

from doorsight.base.arrays import Image
from doorsight.capture.frames import Frame, Pacer
from doorsight.errors import DoorsightError

log = logging.getLogger(__name__)

TICK_S = 0.25
OLDEST_S = 0.8
FIRST_RETRY_S, LAST_RETRY_S = 0.5, 4.0
HUNG_S = 60
"""Every call to a camera has a time-out well under this. One that outlasts it is stuck in a driver."""


class Camera(Protocol):
    """Its faults are `DoorsightError`s."""

    def grab(self) -> float | None:
        """Wait for a frame. Returns when it was taken, by `time.monotonic`, or None if it is too old to use."""

    def retrieve(self) -> Image:
        """Convert the frame that was last grabbed."""

    def close(self) -> None: ...


class LiveSource:
    live = True

    def __init__(self, camera: Camera, reopen: Callable[[], Camera], fps: float) -> None:
        self._reopen, self._pacer = reopen, Pacer(fps)
        self._started_s = self._active_s = time.monotonic()
        self._time_s = 0.0
        self._newest: Frame | None = None
        self._trouble = ""
        self._arrival, self._closing = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=(camera,), name="camera", daemon=True)
        self._thread.start()

    def frames(self) -> Iterator[Frame | None]:
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._newest, TICK_S)
                frame, self._newest = self._newest, None
            if frame and time.monotonic() - (frame.captured_s or math.inf) < OLDEST_S:
                yield frame
            elif self._thread.is_alive() and time.monotonic() - self._active_s < HUNG_S:
                yield None
            else:
                raise DoorsightError("the camera's driver has stopped responding; start Doorsight again")

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1.5)

    def _run(self, camera: Camera | None) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            self._active_s = time.monotonic()
            try:
                with closing(camera or self._reopen()) as opened:
                    retry_s = FIRST_RETRY_S
                    self._drain(opened)
            except DoorsightError as error:
                if self._trouble != str(error):
                    log.warning("%s", error)
                self._trouble = str(error)
            if self._closing.wait(retry_s):
                return
            camera, retry_s = None, min(2 * retry_s, LAST_RETRY_S)

    def _drain(self, camera: Camera) -> None:
        while not self._closing.is_set():
            captured_s = camera.grab()
            self._active_s = time.monotonic()
            if captured_s is not None and self._pacer.admits(captured_s):
                self._time_s, self._trouble = max(self._time_s, captured_s - self._started_s), ""
                frame = Frame(camera.retrieve(), self._time_s, captured_s)
                with self._arrival:
                    self._newest = frame
                    self._arrival.notify()
