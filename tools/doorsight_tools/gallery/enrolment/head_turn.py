"""`doorsight enrol`: records a head turn at a camera. It needs the base install alone."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

import click
import cv2

from doorsight.base.arrays import Image
from doorsight.base.files import write_atomically
from doorsight.capture.frames import Frame, Source
from doorsight.capture.sources import open_source
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.settings import Settings
from doorsight.vision import crops
from doorsight.vision.engine import Engine
from doorsight.vision.faces import Box, Detector, Face, without_duplicates
from doorsight_tools.gallery.enrolment.folder import folder_for
from doorsight_tools.gallery.enrolment.poses import POSES, PoseCollector
from doorsight_tools.models import pretrained

SEARCH_SIDE, SMALLEST_FACE, RIVAL_SIZE, SAME_PLACE = 480, 40, 0.6, 0.1
LIVING_SHIFT, LIVING_YAW = 0.1, 0.25
"""More than a detector jitters on a poster. The shift is in face sizes."""
CLIP_SIDE, CLIP_FPS, CLIP_FACE_SIZES = 320, 5, 2.0
"""The clip holds the head alone, at a rate at which a build looks at every frame."""


def choose_detector(gallery: Path | None, models: Path | None) -> Detector:
    if gallery:
        return Engine(Gallery.load(gallery).engine).detector
    if find_spec("onnx"):
        with suppress(pretrained.NetworksUnavailableError):
            return Engine(pretrained.engine_parts("hybrid", "gabor", models)).detector
    click.echo("Using the classic detector, which loses a turned head sooner; --gallery lends a better one", err=True)
    return Engine(pretrained.engine_parts("classic")).detector


def enrol(name: str, people: Path, source: str, detector: Detector, seconds: float) -> None:
    folder = folder_for(people, name)
    with closing(open_source(Settings(source=source))) as camera:
        click.echo("Face the camera, then turn your head slowly to the left, and slowly to the right.", err=True)
        poses = _watch(camera, detector, seconds)
    if not poses.pictures:
        raise DoorsightError("saw nobody face the camera; stand within a metre of it, alone and in good light")
    people.mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    path = folder / f"camera-{datetime.now():%Y-%m-%d-%H%M%S}.avi"
    write_atomically(path, _clip(poses.pictures))
    missing = f"; missing: {', '.join(poses.missing)}" if poses.missing else ""
    click.echo(f"Wrote {path}: {len(POSES) - len(poses.missing)} of {len(POSES)} poses{missing}")
    click.echo("Run `doorsight build` to put them in the gallery")


class _Sitting:
    """One face's stay in one place. Poses are never pooled across two, which may be two people or a poster."""

    def __init__(self, first: Face) -> None:
        self.box, self.poses, self.is_alive = first.box, PoseCollector(), False
        self._first = first

    def add(self, frame: Image, face: Face) -> None:
        self.box = face.box
        self.is_alive |= face.box.distance(self._first.box) > LIVING_SHIFT * face.box.size
        self.is_alive |= abs(face.yaw - self._first.yaw) > LIVING_YAW
        self.poses.add(face.yaw, _head(frame, face.box))


def _watch(camera: Source, detector: Detector, seconds: float) -> PoseCollector:
    """The poses of the sitting that gave the most."""
    sitting, best = None, PoseCollector()
    with closing(_StatusLine()) as status:
        for frame in _frames(camera, seconds):
            faces = _faces(frame.image, detector) if frame else []
            advice = _obstacle([face.box.size for face in faces]) if frame else "waiting for the camera"
            if frame and not advice:
                face = detector.refine(frame.image, faces[0])
                if not sitting or sitting.box.overlap(face.box) < SAME_PLACE:
                    sitting = _Sitting(face)
                sitting.add(frame.image, face)
                if sitting.is_alive and len(sitting.poses.pictures) > len(best.pictures):
                    best = sitting.poses
            status.show(sitting.poses.missing if sitting else list(POSES), advice)
            if not best.missing:
                break
    return best


def _faces(frame: Image, detector: Detector) -> list[Face]:
    """The largest first."""
    found = detector.search(frame, Box.of(frame), min(1, SEARCH_SIDE / max(frame.shape[:2])))
    sure = without_duplicates([face for face in found if face.score >= detector.sure_score])
    return sorted(sure, key=lambda face: -face.box.size)


def _frames(camera: Source, seconds: float) -> Iterator[Frame | None]:
    started_s = time.monotonic()
    for frame in camera.frames():
        if (frame.time_s if frame and not camera.live else time.monotonic() - started_s) > seconds:
            return
        yield frame


def _obstacle(sizes: list[float]) -> str:
    """What keeps faces of these sizes, the largest first, from being recorded."""
    if not sizes:
        return "no face in view"
    if len(sizes) > 1 and sizes[1] >= RIVAL_SIZE * sizes[0]:
        return "one person at a time"
    return "come closer" if sizes[0] < SMALLEST_FACE else ""


def _head(frame: Image, box: Box) -> Image:
    side = CLIP_FACE_SIZES * box.size
    return crops.window(frame, Box.around(*box.centre, side, side), (CLIP_SIDE, CLIP_SIDE))


def _clip(pictures: list[Image]) -> bytes:
    """One video is one occasion to a build, where as many photographs would pass for as many days."""
    with tempfile.TemporaryDirectory() as folder:
        path, codec = Path(folder, "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG")
        video = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, codec, CLIP_FPS, (CLIP_SIDE, CLIP_SIDE))
        video.set(cv2.VIDEOWRITER_PROP_QUALITY, 95)
        for picture in pictures:
            video.write(picture)
        video.release()
        return path.read_bytes()


class _StatusLine:
    """Rewrites one line on a terminal. Anywhere else it prints a line for each change."""

    def __init__(self) -> None:
        self._text, self._in_place = "", sys.stderr.isatty()

    def show(self, missing: list[str], advice: str) -> None:
        text = f"Missing: {', '.join(missing)}" if missing else "Got every pose"
        text += f" ({advice})" if advice else ""
        if text != self._text:
            click.echo(f"\r{text}\033[K" if self._in_place else text, nl=not self._in_place, err=True)
        self._text = text

    def close(self) -> None:
        if self._in_place and self._text:
            click.echo(err=True)
