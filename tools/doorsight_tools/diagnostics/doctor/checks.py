"""Tries each thing that the daemon needs, the way the daemon would."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from doorsight.capture.blank import BLACK, FROZEN
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.gallery.loaded import LoadedGallery
from doorsight.publish.mqtt.broker import Broker
from doorsight.publish.mqtt.session import Session
from doorsight.settings import Settings
from doorsight.vision.faces import Detector
from doorsight_tools import cameras
from doorsight_tools.diagnostics.doctor import mount
from doorsight_tools.diagnostics.doctor.watching import Watched, watch
from doorsight_tools.terminal import counted

LOWEST_FPS = 4
"""A walker is in view for two or three seconds, and several views are needed."""


@dataclass(frozen=True)
class Finding:
    part: str
    level: Literal["ok", "note", "FAULT"]
    text: str


def examine(
    name: str | None, config: Path | None, flags: Mapping[str, Any], only_camera: int | None, picture: Path | None
) -> Iterator[Finding]:
    if picture:
        mount.check_saving(picture)
    try:
        doors, config = cameras.find_doors(name, config, flags)
        chosen = [
            list(enumerate(door.cameras))
            if only_camera is None
            else [(only_camera, cameras.pick_camera(door, only_camera))]
            for door in doors
        ]
    except DoorsightError as error:
        hint = ", or run this with sudo" if isinstance(error.__cause__, PermissionError) else ""
        yield Finding("settings", "FAULT", f"{error}{hint}")
        return
    names = f"door{'s' * (len(doors) > 1)} {', '.join(door.settings.door for door in doors)}"
    yield Finding("settings", "ok", f"the {names}, from {config or 'the flags and the environment'}")
    detector = None
    try:
        gallery = _load_gallery(doors[0].settings)
        detector = LoadedGallery(gallery).engine.detector
        yield from _describe(gallery, any(door.settings.picture_check for door in doors))
    except DoorsightError as error:
        yield Finding("gallery", "FAULT", str(error))
    several = sum(map(len, chosen)) > 1
    for door, own in zip(doors, chosen, strict=True):
        for index, settings in own:
            path = picture.with_stem(f"{picture.stem}-{settings.door}-{index}") if picture and several else picture
            findings = _check_camera(settings, None if flags.get("source") else index, detector, path)
            yield from _labelled("camera", f"{settings.door}, camera {index}: " * several, findings)
        yield from _labelled("broker", f"{door.settings.door}: " * (len(doors) > 1), _check_broker(door.settings))


def _labelled(part: str, label: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from (Finding(finding.part, finding.level, label + finding.text) for finding in findings)
    except DoorsightError as error:
        yield Finding(part, "FAULT", f"{label}{error}")


def _load_gallery(settings: Settings) -> Gallery:
    if not settings.gallery:
        raise DoorsightError("no gallery is set; make one with `doorsight build`, and name it with --gallery")
    try:
        gallery = Gallery.load(settings.gallery)
    except DoorsightError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            raise DoorsightError(f"{error}, and copy it here with `doorsight push`") from error
        raise
    path = Path(settings.gallery)
    if _owner(path.parent) == "doorsight" != _owner(path) and not path.stat().st_mode & stat.S_IROTH:
        raise DoorsightError(f"the service cannot read {path}; run: sudo chown doorsight: {path}")
    return gallery


def _owner(path: Path) -> str | None:
    try:
        return path.owner()
    except (KeyError, NotImplementedError):  # an id with no name, as in a container; or Windows
        return None


def _describe(gallery: Gallery, picture_check: bool) -> Iterator[Finding]:
    people = counted(len(gallery.people), "person")
    yield Finding("gallery", "ok", f"{people}, {gallery.engine.name} engine, built {gallery.built_at}")
    if picture_check and not gallery.engine.minifasnet:
        remedy = "with --engine hybrid" if gallery.engine.name == "classic" else "where the model hub can be reached"
        lack = "it lacks MiniFASNet, the picture check's network, so a photograph is told only by how it moves"
        yield Finding("gallery", "note", f"{lack}; build it again {remedy}")


def _check_camera(
    settings: Settings, index: int | None, detector: Detector | None, picture: Path | None
) -> Iterator[Finding]:
    try:
        source = cameras.open_camera(settings, index)
    except cameras.HeldByServiceError as error:
        yield Finding("camera", "FAULT" if picture or error.fault else "note", error.fault or str(error))
        return
    with closing(source):
        watched = watch(source, partial(mount.Shot.of, settings=settings, detector=detector), bool(detector))
    best, viewed = mount.best_of(watched.shots), isinstance(source, cameras.Viewed)
    height, width, _ = best.picture.shape
    # A daemon takes fewer frames while its door is empty, so only a low rate says something of the camera.
    how = ", through the running service" if viewed else f", {watched.fps:.0f} a second" if watched.fps else ""
    faults = list(_picture_faults(watched, source.fault, settings))
    if all(finding.level != "FAULT" for finding in faults):
        yield Finding("camera", "ok", f"pictures of {width}x{height}{how}")
    yield from faults
    if source.damaged:
        yield Finding("camera", "note", "parts of the video were damaged; check the network, or copy the file again")
    if detector is None:
        yield Finding("aim", "note", "faces were not looked for, since the detector is part of the gallery")
    elif turn := mount.better_turn(watched.shots, detector):
        yield Finding("aim", "FAULT", f"the picture is not upright; set rotation = {(settings.rotation + turn) % 360}")
    elif advice := mount.advice(watched.shots, settings, detector):
        yield from (Finding("aim", "note", text) for text in advice if not watched.is_black)
    else:
        yield Finding("aim", "ok", f"an upright, well-lit face, {best.face_width:.0f} px wide")
    if picture:
        best.save(picture)
        yield Finding("aim", "ok", f"saved {picture}")


def _picture_faults(watched: Watched, fault: str, settings: Settings) -> Iterator[Finding]:
    if watched.is_black:
        yield Finding("camera", "FAULT", BLACK)
    elif watched.is_frozen and any(shot.faces for shot in watched.shots):
        yield Finding("camera", "FAULT", FROZEN)
    elif fault:
        yield Finding("camera", "FAULT", fault)
    elif watched.is_frozen:  # an encoder may repeat an empty scene until its next key frame
        yield Finding("camera", "note", f"no pixel changed; wave at the camera and try again. If none does, {FROZEN}")
    if watched.fps and watched.fps < LOWEST_FPS:
        remedy = "raise the camera's frame rate to 10, give its stream in place of a still picture, or add light"
        lead = f"the frame rate is too low to name walkers, at {watched.fps:.1f} a second"
        yield Finding("camera", "note", f"{lead}; {'set fps = 10' if settings.fps < LOWEST_FPS else remedy}")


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
