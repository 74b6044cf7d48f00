"""Wires a source to the pipeline, and the pipeline to its outputs."""

import logging
import signal
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from doorsight.base.files import is_same_file
from doorsight.capture.frames import Frame, Source
from doorsight.capture.framing import Region
from doorsight.capture.sources import open_source
from doorsight.doorway import Doorway
from doorsight.errors import DoorsightError
from doorsight.events import Event
from doorsight.gallery.file import Gallery
from doorsight.publish.annotation import AnnotatedVideo
from doorsight.publish.outputs import Outputs
from doorsight.publish.recording.recorder import VisitRecorder
from doorsight.publish.snapshot import Snapshots
from doorsight.service.health import HealthMeter
from doorsight.service.notify import Notifier
from doorsight.service.reloading import GalleryFile
from doorsight.settings import Settings

log = logging.getLogger(__name__)

OFFLINE_AFTER_S = 3


def run(settings: Settings) -> None:
    if not settings.gallery:
        raise DoorsightError("no gallery is set; make one with `doorsight build`, and name it with --gallery")
    if sys.stdout is None:
        raise DoorsightError("standard output is closed; send it to a file or to /dev/null")
    for role, path in (("source", settings.source), ("gallery", settings.gallery)):
        if settings.annotate and is_same_file(Path(settings.annotate), Path(path)):
            raise DoorsightError(f"annotate names the {role}, which would be overwritten; give it another file")
    with ExitStack() as stack:
        daemon = Daemon(settings, stack)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: daemon.stop())
        with closing(open_source(settings)) as source:
            daemon.watch(source)


class Daemon:
    """Whatever needs closing goes on `stack`."""

    def __init__(self, settings: Settings, stack: ExitStack) -> None:
        self._settings, self._notifier = settings, Notifier()
        self._gallery_file = GalleryFile(settings.gallery)
        gallery = self._gallery_file.load()
        recorder = stack.enter_context(closing(VisitRecorder(settings))) if settings.visits_dir else None
        # Annotations and snapshots follow the per-frame labels, whether or not those are published.
        labelled = settings.frames or settings.snapshot or bool(settings.annotate)
        watching = msgspec.structs.replace(settings, frames=labelled)
        self._doorway = Doorway(gallery, watching, recorder.record if recorder else None)
        people = gallery.people
        del gallery  # its networks are 11 MB, and the broker's libraries have yet to load
        self._outputs = Outputs(settings, people)
        self._mqtt = self._outputs.mqtt
        self._snapshots = Snapshots() if settings.snapshot and self._mqtt else None
        self._video = None
        if settings.annotate:
            self._video = stack.enter_context(closing(AnnotatedVideo(Path(settings.annotate), settings.fps)))
        self._region = Region(settings.region, (0, 0))
        self._stopping = self._online = False

    def stop(self) -> None:
        self._stopping = True

    def watch(self, source: Source) -> None:
        """Until the source ends or `stop` is called. However it ends, open visits are closed and published."""
        self._health, self._pictured_s = HealthMeter(self._doorway.dropped), time.monotonic()
        self._set_online(True)
        with closing(self._outputs):
            if self._mqtt:
                # A recording would be over before the connection was made.
                self._mqtt.start(wait=not source.live)
            self._gallery_file.report()
            self._notifier.send("READY=1")
            try:
                for frame in source.frames():
                    if self._stopping:
                        break
                    if frame:
                        self._look_at(frame)
                    elif self._online and time.monotonic() - self._pictured_s > OFFLINE_AFTER_S:
                        log.warning("offline: the source has given no picture for %d s", OFFLINE_AFTER_S)
                        self._end_visits()
                        self._set_online(False)
                    self._keep_house()
            finally:
                self._notifier.send("STOPPING=1")
                self._end_visits()
                self._report_health()
            self._outputs.check()

    def _look_at(self, frame: Frame) -> None:
        if not self._online:
            log.info("online: the source gives pictures again")
            self._set_online(True)
        if frame.image.shape != self._region.shape:
            self._end_visits()
            self._region = Region(self._settings.region, frame.image.shape)
            if frame.captured_s is not None:
                log.info("the camera gives pictures of %dx%d", *frame.image.shape[1::-1])
        events = self._publish(self._doorway.process(self._region.crop(frame.image), frame.time_s), frame)
        if self._video:
            self._video.write(frame, events)
        self._pictured_s = time.monotonic()
        self._health.count_frame(None if frame.captured_s is None else self._pictured_s - frame.captured_s)

    def _keep_house(self) -> None:
        self._outputs.check()
        self._notifier.feed_watchdog()
        self._gallery_file.offer_replacement(self._swap)
        if self._health.due:
            self._report_health()

    def _swap(self, gallery: Gallery) -> None:
        self._end_visits()
        try:
            self._doorway.swap(gallery)
        except Exception as error:  # onnxruntime's errors have no common base
            raise DoorsightError(f"its networks do not load here ({error}); upgrade Doorsight here") from error
        if self._mqtt:
            self._mqtt.set_people(gallery.people)

    def _end_visits(self) -> None:
        self._publish(self._doorway.flush())

    def _publish(self, events: list[Event], frame: Frame | None = None) -> list[Event]:
        events = [self._region.place(event) for event in events]
        if self._snapshots and self._mqtt:
            if frame:
                self._snapshots.watch(frame.image, events)
            for jpeg in self._snapshots.for_verdicts(events):
                self._mqtt.publish_snapshot(jpeg)
        self._outputs.publish(events)
        return events

    def _set_online(self, online: bool) -> None:
        self._online = online
        self._notifier.send("STATUS=Watching" if online else "STATUS=No picture from the camera")
        if self._mqtt:
            self._mqtt.set_online(online)

    def _report_health(self) -> None:
        health = self._health.report(*((self._mqtt.waiting, self._mqtt.dropped) if self._mqtt else (0, 0)))
        if self._mqtt:
            self._mqtt.set_health(msgspec.json.encode(health))
