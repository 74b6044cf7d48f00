"""Wires a source to the pipeline, and the pipeline to its outputs."""

import sys
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from doorsight.annotation import AnnotatedVideo
from doorsight.capture.sources import open_source
from doorsight.doorway import Doorway
from doorsight.errors import DoorsightError
from doorsight.events import Event
from doorsight.gallery import Gallery
from doorsight.recording import VisitRecorder
from doorsight.settings import Settings


def run(settings: Settings) -> None:
    if not settings.gallery:
        raise DoorsightError("no gallery is set; make one with `doorsight build`, and name it with --gallery")

    def publish(events: list[Event]) -> None:
        for event in events:
            if settings.frames or event.event_type != "frame":
                if mqtt:
                    mqtt.publish(event)
                sys.stdout.buffer.write(event.to_json() + b"\n")
                sys.stdout.buffer.flush()

    with ExitStack() as stack:
        recorder = stack.enter_context(closing(VisitRecorder(settings))) if settings.visits_dir else None
        # The annotation draws the per-frame labels, whether or not they are published.
        watching = msgspec.structs.replace(settings, frames=settings.frames or bool(settings.annotate))
        gallery = Gallery.load(settings.gallery)
        doorway, people = Doorway(gallery, watching, recorder.record if recorder else None), gallery.people
        del gallery
        source = stack.enter_context(closing(open_source(settings)))
        mqtt = None
        if settings.mqtt:
            from doorsight.publish.mqtt import MqttPublisher

            mqtt = stack.enter_context(closing(MqttPublisher(settings, people)))
            mqtt.set_online(True)
            mqtt.wait_for_first_attempt()
        video = (
            stack.enter_context(closing(AnnotatedVideo(Path(settings.annotate), settings.fps)))
            if settings.annotate
            else None
        )
        for frame in source.frames():
            if frame is not None:
                events = doorway.process(frame.image, frame.time_s)
                publish(events)
                if video:
                    video.write(frame, events)
        publish(doorway.flush())
