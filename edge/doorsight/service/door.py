"""One door: its cameras feed one `Doorway`, whose events go to the door's outputs."""

import logging
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

import msgspec

from doorsight.capture.frames import Frame, Source
from doorsight.doorway import Doorway
from doorsight.events import Event, Presence
from doorsight.gallery.loaded import LoadedGallery
from doorsight.publish.recording.recorder import VisitRecorder
from doorsight.publish.snapshot import Snapshots
from doorsight.publish.stdout import StandardOutput
from doorsight.service.camera import OFFLINE_AFTER_S, Camera
from doorsight.service.health import Health, HealthMeter, numbered
from doorsight.service.live.server import Shown
from doorsight.service.logs import speaking_of

if TYPE_CHECKING:
    from doorsight.publish.mqtt.publisher import MqttPublisher

log = logging.getLogger(__name__)

HELD_UP_S = 8
PRESENT_PERIOD_S = 10
"""A third of the time in which that state expires."""


class Door:
    """Any thread may call it, and they take turns."""

    def __init__(
        self,
        cameras: Sequence[Camera],
        gallery: LoadedGallery,
        stdout: StandardOutput,
        several_doors: bool,
        stack: ExitStack,
    ) -> None:
        """Whatever needs closing goes on `stack`."""
        self.cameras, self._stdout = cameras, stdout
        self.settings = settings = cameras[0].settings
        self.label = settings.door if several_doors else ""
        recorder = stack.enter_context(closing(VisitRecorder(settings))) if settings.visits_dir else None
        # Annotations follow the per-frame labels, whether or not those are published.
        watching = msgspec.structs.replace(settings, frames=settings.frames or bool(settings.annotate))
        self._snapshots = snapshots = Snapshots() if settings.snapshot and settings.mqtt else None
        self._doorway = Doorway(
            gallery, watching, recorder.record if recorder else None, snapshots.keep if snapshots else None
        )
        self.mqtt: MqttPublisher | None = None
        if settings.mqtt:
            from doorsight.publish.mqtt import publisher

            with speaking_of(self.label):
                self.mqtt = publisher.MqttPublisher(settings, gallery.people, several_doors)
        self._meter = HealthMeter(self._doorway.dropped)
        self.health: Health | None = None
        self.present: list[Presence] = []
        self.shown: list[Shown | None] = [None] * len(cameras)
        self.busy_since_s: float | None = None
        self._started_s, self._time_s, self._present_due_s = time.monotonic(), 0.0, 0.0
        self._live = self._finished = False
        self._held_up = -math.inf, 0.0
        """The source's time and the monotonic time at which the daemon last stood still."""
        self._lock, self._turnstile = threading.Lock(), threading.Lock()

    @property
    def online(self) -> bool:
        return any(camera.online for camera in self.cameras)

    def attach(self, camera: Camera, source: Source) -> None:
        with self._turn():
            camera.source, camera.failure, camera.pictured_s = source, "", time.monotonic()
            self._set_online(camera, True)

    def look(self, camera: Camera, frame: Frame | None) -> None:
        """With no frame, it only keeps time."""
        with self._turn():
            if self._finished:
                return
            if frame:
                self._process(camera, frame)
            elif camera.is_overdue:
                log.warning("offline: the source has given no picture for %d s", OFFLINE_AFTER_S)
                self._lose(camera)
            self._report_present()
            if self._meter.due or (self.health and self.health.warning != self._warning()):
                self._report_health()

    def end(self, camera: Camera) -> None:
        """Its recording is over."""
        with self._turn():
            camera.ended = True
            self._lose(camera)
            self._report_present()

    def swap(self, gallery: LoadedGallery) -> None:
        with self._turn():
            self._publish(self._doorway.swap(gallery))
            self._report_present()
            if self.mqtt:
                self.mqtt.set_people(gallery.people)

    def finish(self) -> None:
        """Close and publish the open visits. Frames that still come are ignored."""
        with self._turn(), speaking_of(self.label):
            self._finished = True
            self._publish(self._doorway.flush())
            self._report_present()
            self._report_health()
            if self.mqtt:
                self.mqtt.stop()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        # The next in line holds the turnstile, so a camera that always has a frame cannot starve another.
        with self._turnstile:
            self._lock.acquire()
        self.busy_since_s = time.monotonic()
        try:
            yield
        finally:
            self.busy_since_s = None
            self._lock.release()

    def _process(self, camera: Camera, frame: Frame) -> None:
        if not camera.online:
            log.info("online: the source gives pictures again")
            self._set_online(camera, True)
        self._live = frame.captured_s is not None
        time_s = frame.time_s if frame.captured_s is None else frame.captured_s - self._started_s
        self._time_s = max(self._time_s, time_s)  # cameras differ in their delays
        picture = frame.picture
        if picture.shape != camera.region.shape:
            self._flush(camera)  # while their boxes can still be placed in the old picture
            camera.resize(picture.shape)
        events = self._doorway.process(camera.region.crop(picture), self._time_s, camera.index, frame.taken_at)
        if time.monotonic() - camera.pictured_s > HELD_UP_S:
            self._held_up = self._time_s, camera.pictured_s
        for each in self.cameras:
            if each.source:
                each.source.idle = self._doorway.idle
        self._publish(events)
        if camera.video:
            camera.video.write(picture, self._time_s)
        if self.settings.live_view:
            faces = [box.moved(camera.region.left, camera.region.top).rounded() for box in self._doorway.seen]
            self.shown[camera.index] = Shown(picture, self._time_s, faces)
        camera.pictured_s = time.monotonic()
        self._meter.count_frame(None if frame.captured_s is None else camera.pictured_s - frame.captured_s)

    def _flush(self, camera: Camera) -> None:
        """End the camera's tracks, and the visits too unless another camera may still see them."""
        others_watch = any(other.online for other in self.cameras if other is not camera)
        self._publish(self._doorway.flush(camera.index if others_watch else None))

    def _lose(self, camera: Camera) -> None:
        self._flush(camera)
        self.shown[camera.index] = None
        self._set_online(camera, False)

    def _set_online(self, camera: Camera, online: bool) -> None:
        camera.online = online
        if self.mqtt and not self._finished:
            self.mqtt.set_online(self.online)

    def _publish(self, events: list[Event]) -> None:
        if not events:
            return
        events = [self.cameras[event.camera].region.place(event) for event in events]
        for camera in self.cameras:
            if camera.video:
                camera.video.annotator.note(events)
        for event in events:
            if self.settings.frames or event.event_type != "frame":
                if self.mqtt:
                    snapshot = self._snapshots.take(event) if self._snapshots else None
                    self.mqtt.publish(event, self._due_s(event), snapshot)
                self._stdout.publish(event)

    def _due_s(self, event: Event) -> float:
        """When a daemon that nothing held up would have said this, by `time.monotonic`."""
        if self._live:
            seen_s = self._started_s + event.seen_s
        else:  # a recording's timestamps say nothing of when it was read
            seen_s = self._held_up[1] if event.seen_s <= self._held_up[0] else math.inf
        unknown_for_s = self.settings.cooldown_s if event.event_type == "left" else 0
        return min(seen_s + unknown_for_s, time.monotonic())

    def _report_present(self) -> None:
        if not (self.mqtt or self.settings.live_view):
            return
        before, self.present = self.present, self._doorway.present
        if self.mqtt and (self.present != before or time.monotonic() >= self._present_due_s):
            self._present_due_s = time.monotonic() + PRESENT_PERIOD_S
            self.mqtt.set_present(self.present)

    def _warning(self) -> str | None:
        return ". ".join(numbered([camera.fault for camera in self.cameras])) or None

    def _report_health(self) -> None:
        with speaking_of(self.label):
            self.health = self._meter.report(
                self._warning(),
                sum(camera.source.damaged for camera in self.cameras if camera.source),
                *((self.mqtt.waiting, self.mqtt.dropped) if self.mqtt else (0, 0)),
            )
        if self.mqtt:
            self.mqtt.set_health(msgspec.json.encode(self.health))
