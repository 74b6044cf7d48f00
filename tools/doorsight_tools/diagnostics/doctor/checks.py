"""Tries each thing that the daemon needs, the way the daemon would."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from doorsight.base.arrays import Image
from doorsight.capture.frames import Source
from doorsight.capture.sources import open_source
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.publish.mqtt.broker import Broker
from doorsight.publish.mqtt.session import Session
from doorsight.settings import Settings, load_settings
from doorsight.vision.engine import Engine
from doorsight.vision.faces import Detector
from doorsight_tools.diagnostics.doctor.aiming import best_shot

WATCH_S, SAMPLE_PERIOD_S = 3, 0.5


@dataclass(frozen=True)
class Finding:
    part: str
    level: Literal["ok", "note", "FAULT"]
    text: str


def examine(config: Path | None, flags: Mapping[str, Any], picture: Path | None) -> Iterator[Finding]:
    try:
        settings = load_settings(config, flags)
    except DoorsightError as error:
        hint = ", or run this with sudo" if isinstance(error.__cause__, PermissionError) else ""
        yield Finding("settings", "FAULT", f"{error}{hint}")
        return
    yield Finding("settings", "ok", f"the door {settings.door}, from {config or 'the flags and the environment'}")
    detector = None
    try:
        finding, detector = _check_gallery(settings)
        yield finding
    except DoorsightError as error:
        yield Finding("gallery", "FAULT", str(error))
    for part, findings in (("camera", _check_camera(settings, detector, picture)), ("broker", _check_broker(settings))):
        try:
            yield from findings
        except DoorsightError as error:
            yield Finding(part, "FAULT", str(error))


def _check_gallery(settings: Settings) -> tuple[Finding, Detector]:
    if not settings.gallery:
        raise DoorsightError("no gallery is set; make one with `doorsight build`, and name it with --gallery")
    try:
        gallery = Gallery.load(settings.gallery)
    except DoorsightError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise DoorsightError(f"{error}, and copy it here with `doorsight push`") from error
        raise
    path = Path(settings.gallery)
    status = path.stat()
    if path.parent.owner() == "doorsight" != path.owner() and not status.st_mode & 0o004:
        raise DoorsightError(f"the service cannot read {path}; run: sudo chown doorsight: {path}")
    noun = "person" if len(gallery.people) == 1 else "people"
    text = f"{len(gallery.people)} {noun}, {gallery.engine.name} engine, built {gallery.built_at}"
    return Finding("gallery", "ok", text), Engine(gallery.engine).detector


def _check_camera(settings: Settings, detector: Detector | None, picture: Path | None) -> Iterator[Finding]:
    try:
        source = open_source(settings)
    except DoorsightError as error:
        if "busy" not in str(error) or not (units := _running_services()):
            raise
        pause = f"pause it with `sudo systemctl stop {units}`, run this again, then `sudo systemctl start {units}`"
        yield Finding("camera", "FAULT" if picture else "note", f"the service holds the camera; {pause}")
        return
    with closing(source):
        shot = best_shot(_samples(source), settings, detector)
    yield Finding("camera", "ok", "pictures of {}x{}".format(*shot.image.shape[1::-1]))
    if detector is None:
        yield Finding("aim", "note", "faces were not looked for, since the detector is part of the gallery")
    elif advice := shot.advice():
        yield from (Finding("aim", "note", text) for text in advice)
    else:
        yield Finding("aim", "ok", f"a well-lit face, {shot.face_width:.0f} px wide")
    if picture:
        shot.save(picture)
        yield Finding("aim", "ok", f"saved {picture}")


def _samples(source: Source) -> Iterator[Image]:
    started_s, due_s = time.monotonic(), 0.0
    for frame in source.frames():
        if frame and frame.time_s >= due_s:
            due_s = frame.time_s + SAMPLE_PERIOD_S
            yield frame.image
        if (frame.time_s if frame else time.monotonic() - started_s) > WATCH_S:
            return


def _running_services() -> str:
    if not shutil.which("systemctl"):
        return ""
    command = ["systemctl", "list-units", "--state=active", "--plain", "--no-legend", "doorsight@*.service"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return " ".join(line.split()[0].removesuffix(".service") for line in lines)


def _check_broker(settings: Settings) -> Iterator[Finding]:
    if not settings.mqtt:
        yield Finding("broker", "note", "none is set, so events go only to standard output; set mqtt")
        return
    broker, topic = Broker.from_settings(settings), f"doorsight/{settings.door}/doctor"
    # Its own id and no will, so that a running daemon stays connected and online.
    with closing(Session.open(broker, f"doorsight-doctor-{os.getpid()}")) as session:
        session.publish(topic, b"")
        while not (answers := session.poll(1)):
            pass
        session.say_goodbye()
        modern = session.modern
    if refusal := answers[0].refusal:
        raise DoorsightError(f"{broker} refused a message to {topic} ({refusal}); let this user write to doorsight/#")
    yield Finding("broker", "ok", f"logged in to {broker} with MQTT {'5' if modern else '3.1.1'}")
