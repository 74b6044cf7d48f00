"""Sets up every door around one gallery, and looks after the process while they watch."""

import ctypes
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from doorsight.base.files import is_same_file
from doorsight.capture.frames import Source
from doorsight.capture.sources import is_camera, open_source
from doorsight.errors import DoorsightError
from doorsight.publish.stdout import StandardOutput
from doorsight.service.camera import Camera
from doorsight.service.door import Door
from doorsight.service.feeding import TICK_S, Feeder, replay
from doorsight.service.live.protocol import DoorStatus
from doorsight.service.live.server import LiveServer, StatusFile
from doorsight.service.logs import speaking_of
from doorsight.service.notify import Notifier
from doorsight.service.reloading import GalleryFile
from doorsight.settings import DoorSettings, Settings
from doorsight.vision.network import Network

CONNECT_WAIT_S, CLOSE_WAIT_S = 3, 2
M_ARENA_MAX = -8
STUCK_S = 10
"""While a door has been at one frame for longer, systemd's watchdog is not fed."""


def run(doors: Sequence[DoorSettings]) -> None:
    if not doors[0].settings.gallery:
        raise DoorsightError("no gallery is set; make one with `doorsight build`, and name it with --gallery")
    if sys.stdout is None:
        raise DoorsightError("standard output is closed; send it to a file or to /dev/null")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_ARENA_MAX, 1)  # glibc would keep freed memory for each thread, 4 MB a door
    Network.take_turns = True
    with ExitStack() as stack:
        daemon = Daemon(doors, stack)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: daemon.stop())
        daemon.watch()


class Daemon:
    def __init__(
        self, doors: Sequence[DoorSettings], stack: ExitStack, opener: Callable[[Settings], Source] = open_source
    ) -> None:
        """Whatever needs closing goes on `stack`."""
        settings, cameras = doors[0].settings, _cameras(doors)
        self._notifier, self._stdout = Notifier(), StandardOutput()
        self._gallery = GalleryFile(settings.gallery, [door.settings.door for door in doors])
        self._doors = [Door(each, self._gallery.loaded, self._stdout, len(doors) > 1, stack) for each in cameras]
        self._recordings: list[tuple[Door, Camera, Source]] = []
        self._feeders: list[Feeder] = []
        self._stopping, self._stop_asked, self._due_s = threading.Event(), False, 0.0
        for door in self._doors:
            self._open(door, opener, stack)
        self._status_file = StatusFile()
        if settings.live_view:
            stack.enter_context(closing(LiveServer(self._status, {d.settings.door: d.shown for d in self._doors})))
        stack.callback(self._status_file.close)

    def stop(self) -> None:
        self._stop_asked = True  # a signal handler may take no lock

    def watch(self) -> None:
        """Until the last source ends or `stop` is called. However it ends, open visits are closed and published."""
        with ExitStack() as stack:
            self._connect(stack)
            stack.callback(self._finish)
            self._gallery.report()
            self._notifier.set_status(self._summary())
            self._notifier.send("READY=1")
            for feeder in self._feeders:
                feeder.start()
            replay(self._recordings, self._keep_house)
            while any(feeder.is_alive() for feeder in self._feeders) and self._keep_house():
                self._stopping.wait(TICK_S)
        self._raise_failure()

    def _open(self, door: Door, opener: Callable[[Settings], Source], stack: ExitStack) -> None:
        """One of several cameras is left to its feeder, since one that does not answer would hold up the rest."""
        sources = []
        for camera in door.cameras:
            if camera.video:
                stack.enter_context(closing(camera.video))
            if not (camera.label and is_camera(camera.settings)):
                sources.append(source := stack.enter_context(closing(opener(camera.settings))))
                door.attach(camera, source)
        if len(sources) == len(door.cameras) and not any(source.live for source in sources):
            self._recordings += [(door, *pair) for pair in zip(door.cameras, sources, strict=True)]
        else:
            self._feeders += [Feeder(door, camera, self._stopping) for camera in door.cameras]

    def _connect(self, stack: ExitStack) -> None:
        for door in self._doors:
            if door.mqtt:
                door.mqtt.start()
                stack.enter_context(closing(door.mqtt))
        deadline_s = time.monotonic() + CONNECT_WAIT_S
        for door, *_ in self._recordings:  # a recording would be over before the connection was made
            if door.mqtt:
                door.mqtt.wait_for_first_try(deadline_s)

    def _keep_house(self) -> bool:
        """Returns whether to go on. Cheap enough for every frame."""
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + TICK_S / 2
            self._raise_failure()
            if all(now_s - (door.busy_since_s or now_s) < STUCK_S for door in self._doors):
                self._notifier.feed_watchdog()
            self._notifier.set_status(self._summary())
            if self._gallery.reload_if_replaced():
                for door in self._doors:
                    with speaking_of(door.label):
                        door.swap(self._gallery.loaded)
                self._gallery.report()
            self._status_file.update(self._status)
        return not self._stop_asked

    def _raise_failure(self) -> None:
        self._stdout.check()
        for feeder in self._feeders:
            if feeder.error:
                raise feeder.error

    def _finish(self) -> None:
        self._notifier.send("STOPPING=1")
        self._stopping.set()
        for door in self._doors:
            door.finish()
        deadline_s = time.monotonic() + CLOSE_WAIT_S
        for feeder in self._feeders:
            if feeder.is_alive():
                feeder.join(max(0, deadline_s - time.monotonic()))

    def _summary(self) -> str:
        if not (blind := [door.label for door in self._doors if not door.online]):
            return "Watching"
        return f"No picture at {', '.join(blind)}" if blind[0] else "No picture from the camera"

    def _status(self) -> list[DoorStatus]:
        gallery = self._gallery
        return [
            DoorStatus(
                door=door.settings.door,
                online=door.online,
                live_view=door.settings.live_view,
                gallery=str(gallery.path),
                checksum=gallery.serving,
                refused=gallery.refused,
                error=gallery.error,
                cameras=[camera.status() for camera in door.cameras],
                present=door.present if door.settings.live_view else [],
                health=door.health,
            )
            for door in self._doors
        ]


def _cameras(doors: Sequence[DoorSettings]) -> list[list[Camera]]:
    """Cameras that share an `annotate` each get a file of their own, named after them."""
    everyone = [settings for door in doors for settings in door.cameras]
    videos = Counter(settings.annotate for settings in everyone)

    def camera(door: DoorSettings, index: int) -> Camera:
        settings = door.cameras[index]
        names = [settings.door] * (len(everyone) > 1) + [str(index)] * (len(door.cameras) > 1)
        if settings.annotate:
            path = Path(settings.annotate)
            if videos[settings.annotate] > 1:
                path = path.parent / f"{'-'.join([path.stem, *names])}{path.suffix}"
            if any(is_same_file(path, Path(other.source)) for other in everyone):
                raise DoorsightError("annotate names a source, which would be overwritten; give it another file")
            settings = msgspec.structs.replace(settings, annotate=str(path))
        return Camera(settings, index, ", camera ".join(names))

    return [[camera(door, index) for index in range(len(door.cameras))] for door in doors]
