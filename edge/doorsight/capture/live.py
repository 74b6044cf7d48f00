"""Cameras: a thread takes every frame as it comes and keeps only the newest, so a slow reader drops and never lags."""

import contextvars
import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing

from doorsight.base.picture import Picture
from doorsight.capture.blank import BLACK, FROZEN, BlankWatch
from doorsight.capture.frames import Frame, Pacer, Source
from doorsight.errors import DoorsightError

log = logging.getLogger(__name__)

TICK_S = 0.25
OLDEST_S = 0.8
FIRST_RETRY_S, LAST_RETRY_S = 0.5, 4.0
HUNG_S = 60
"""Every call to a camera has a time-out well under this. One that outlasts it is stuck in a driver."""
BLANK_S, STILL_S = 5, 25
"""How long a picture must be black, or frozen on a face; and frozen on an empty door, which may repeat until the
next key frame in a sound camera."""
NO_KEY_FRAME = "has sent no key frame yet; to start sooner, shorten the camera's I-frame interval"


class Camera(ABC):
    """Its faults are `DoorsightError`s."""

    warning = ""
    """What keeps it from giving every frame, while it stays open."""
    damaged = 0

    @abstractmethod
    def grab(self) -> float | None:
        """Wait for a frame. Returns when it was taken, by an `ArrivalClock`, or None if there is none yet."""

    @abstractmethod
    def retrieve(self) -> Picture:
        """The frame that was last grabbed."""

    @abstractmethod
    def close(self) -> None: ...


class LiveSource(Source):
    live = True

    def __init__(self, camera: Camera, reopen: Callable[[], Camera], pacer: Pacer) -> None:
        super().__init__(pacer)
        self._reopen = reopen
        self._started_s = self._active_s = self._captured_s = time.monotonic()
        self._newest: tuple[Picture, float] | None = None
        self._blank, self._blank_fault, self._withholding = BlankWatch(), "", False
        self._arrival, self._closing = threading.Condition(), threading.Event()
        context = contextvars.copy_context()  # log lines name their door through it
        self._thread = threading.Thread(target=context.run, args=(self._run, camera), name="camera", daemon=True)
        self._thread.start()

    def _read(self) -> Iterator[Frame | None]:
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._newest, TICK_S)
                newest, self._newest = self._newest, None
            if newest and (age_s := time.monotonic() - newest[1]) < OLDEST_S:
                yield Frame(newest[0], newest[1] - self._started_s, newest[1], time.time() - age_s)
            elif self._is_hung():
                raise DoorsightError("the camera's driver has stopped responding; start Doorsight again")
            else:
                yield None

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1.5)

    def _is_hung(self) -> bool:
        if time.monotonic() - self._active_s > HUNG_S:
            time.sleep(min(HUNG_S, 2))  # the whole process may have been stopped, and that thread not yet woken
        return not self._thread.is_alive() or time.monotonic() - self._active_s > HUNG_S

    def _run(self, camera: Camera | None) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            self._active_s = tried_s = time.monotonic()
            try:
                with closing(camera or self._reopen()) as opened:
                    self._drain(opened)
            except DoorsightError as error:
                self._report(str(error))
            retry_s = FIRST_RETRY_S if self._captured_s > tried_s else min(2 * retry_s, LAST_RETRY_S)
            if self._closing.wait(retry_s):
                return
            camera = None

    def _drain(self, camera: Camera) -> None:
        damaged_before = self.damaged
        while not self._closing.is_set():
            captured_s = camera.grab()
            self._active_s, self.damaged = time.monotonic(), damaged_before + camera.damaged
            if captured_s is not None and self._active_s - captured_s < OLDEST_S and self._pacer.admits(captured_s):
                self._captured_s = max(self._captured_s, captured_s)
                self._offer(camera.retrieve())
                self._report(camera.warning or self._blank_fault)
            elif camera.warning:
                self._report(camera.warning)

    def _offer(self, picture: Picture) -> None:
        """A face that froze in view would stay for ever, so those frames are withheld until the picture moves."""
        self._blank.see(picture, self._captured_s)
        stuck_s = self._blank.stuck_s
        self._withholding = stuck_s > 0 if self._withholding else stuck_s > BLANK_S and self.idle is False
        frozen = self._withholding or self._blank.frozen_s > STILL_S
        self._blank_fault = BLACK if self._blank.black_s > BLANK_S else FROZEN if frozen else ""
        if not self._withholding:
            with self._arrival:
                self._newest = picture, self._captured_s
                self._arrival.notify()

    def _report(self, fault: str) -> None:
        if fault and fault != self.fault:
            log.warning("%s", fault)
        self.fault = fault
