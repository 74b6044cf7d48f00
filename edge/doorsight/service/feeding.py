"""Brings frames to doors: recordings together in the order of their timestamps, and each camera on its own thread."""

import dataclasses
import heapq
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from doorsight.capture.frames import Frame, Source
from doorsight.capture.sources import open_source
from doorsight.errors import DoorsightError
from doorsight.service.camera import Camera
from doorsight.service.door import Door
from doorsight.service.logs import speaking_of

log = logging.getLogger(__name__)

RETRY_S, TICK_S = 5, 0.25


def replay(recordings: Sequence[tuple[Door, Camera, Source]], go_on: Callable[[], bool]) -> None:
    """As fast as it can. Ties go in the order of the settings, so that every run is the same."""

    def steps(door: Door, camera: Camera, source: Source) -> Iterator[tuple[float, Door, Camera, Frame | None]]:
        time_s = 0.0
        for frame in source.frames():
            if frame:
                yield (time_s := frame.time_s), door, camera, frame
        yield time_s, door, camera, None

    runs = [steps(*each) for each in recordings]
    # Merging a single run would keep its first frame for ever, which is 15 MB at 4K.
    for _, door, camera, frame in runs[0] if len(runs) == 1 else heapq.merge(*runs, key=lambda step: step[0]):
        with speaking_of(camera.label):
            if frame:
                door.look(camera, frame)
            else:
                door.end(camera)
        if not go_on():
            return


class Feeder(threading.Thread):
    """Opens its camera if that is not open yet, and again after a failure, unless it is the process's only one."""

    def __init__(self, door: Door, camera: Camera, stopping: threading.Event) -> None:
        super().__init__(name="camera", daemon=True)
        self._door, self._camera, self._stopping = door, camera, stopping
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            with speaking_of(self._camera.label):
                for frame in self._frames():
                    if self._stopping.is_set():
                        return
                    self._door.look(self._camera, frame)
                self._door.end(self._camera)
        except BaseException as error:  # the main thread raises it, once the visits are closed
            self.error = error

    def _frames(self) -> Iterator[Frame | None]:
        camera = self._camera
        while True:
            try:
                with closing(camera.source or open_source(camera.settings)) as source:
                    self._door.attach(camera, source)
                    yield from source.frames() if source.live else self._in_real_time(source)
                    return
            except DoorsightError as error:
                if not camera.label or (camera.source and not camera.source.live):  # a replay would repeat visits
                    raise
                if camera.failure != str(error):
                    log.warning("%s", error)
                camera.source, camera.failure = None, str(error)
            yield from self._until(time.monotonic() + RETRY_S)

    def _in_real_time(self, recording: Source) -> Iterator[Frame | None]:
        """For a recording that shares its door's clock with a camera."""
        started_s = time.monotonic()
        for frame in recording.frames():
            if frame:
                yield from self._until(started_s + frame.time_s)
                yield dataclasses.replace(frame, captured_s=time.monotonic(), taken_at=time.time())

    def _until(self, deadline_s: float) -> Iterator[None]:
        while (left_s := deadline_s - time.monotonic()) > 0:
            self._stopping.wait(min(left_s, TICK_S))
            yield None
