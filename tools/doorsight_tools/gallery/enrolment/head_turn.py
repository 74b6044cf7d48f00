"""`doorsight enrol`: records a head turn at a camera. It needs the base install alone."""

import errno
import io
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

import av
import click

from doorsight.base.arrays import Image
from doorsight.base.files import write_atomically
from doorsight.base.picture import Picture
from doorsight.capture.frames import Frame, Source
from doorsight.capture.framing import Region
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.gallery.loaded import LoadedGallery
from doorsight.vision import crops
from doorsight.vision.detection.roll import faces_in
from doorsight.vision.engine import Engine
from doorsight.vision.faces import Box, Detector, Face, noticeable, without_duplicates
from doorsight_tools.gallery.enrolment.poses import POSES, PoseCollector
from doorsight_tools.models import pretrained

SEARCH_SIDE, SMALLEST_FACE, RIVAL_SIZE, SAME_PLACE = 480, 40, 0.6, 0.1
LIVING_SHIFT, LIVING_YAW = 0.1, 0.25
"""More than a detector jitters on a poster. The shift is in face sizes."""
CLIP_SIDE, CLIP_FPS, CLIP_FACE_SIZES = 320, 5, 2.0
"""The clip holds the head alone, at a rate at which a build looks at every frame."""


def choose_detector(gallery: Path | None, models: Path | None) -> Detector:
    if gallery:
        return LoadedGallery(Gallery.load(gallery)).engine.detector
    if find_spec("onnx"):
        with suppress(pretrained.NetworksUnavailableError):
            return Engine(pretrained.engine_parts("hybrid", "gabor", models)).detector
    click.echo("Using the classic detector, which loses a turned head sooner; --gallery lends a better one", err=True)
    return Engine(pretrained.engine_parts("classic")).detector


def record(
    camera: Source, region: tuple[float, float, float, float], detector: Detector, seconds: float
) -> PoseCollector:
    click.echo("Face the camera, then turn your head slowly to the left, and slowly to the right.", err=True)
    poses = _watch(camera, region, detector, seconds)
    if not poses.pictures:
        raise DoorsightError(
            camera.fault or "saw nobody face the camera; stand within a metre of it, alone and in good light"
        )
    return poses


def save(poses: PoseCollector, folder: Path) -> Path:
    path = folder / f"camera-{datetime.now():%Y-%m-%d-%H%M%S}.avi"
    with new_folder(folder):
        write_atomically(path, _clip(poses.pictures))
    return path


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    """Makes it if need be, and takes it away again if the block fails: an empty folder would count as a person."""
    made = list(takewhile(lambda path: not os.path.lexists(path), (folder, *folder.parents)))
    try:
        for path in reversed(made):
            path.mkdir(0o700, exist_ok=True)
        yield
        made.clear()
    except OSError as error:
        remedy = "free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "name another with --people"
        raise DoorsightError(f"cannot write in {folder}: {error.strerror}; {remedy}, and record again") from error
    finally:
        for path in made:
            with suppress(OSError):
                path.rmdir()


class _Track:
    """One face's stay in one place. Poses are never pooled across two, which may be two people or a poster."""

    def __init__(self, first: Face) -> None:
        self.box, self.poses, self.is_alive = first.box, PoseCollector(), False
        self._first = first

    def add(self, frame: Picture, face: Face) -> None:
        self.box = face.box
        self.is_alive |= face.box.distance(self._first.box) > LIVING_SHIFT * face.box.size
        self.is_alive |= abs(face.yaw - self._first.yaw) > LIVING_YAW
        self.poses.add(face.yaw, _head(frame, face))


def _watch(
    camera: Source, region: tuple[float, float, float, float], detector: Detector, seconds: float
) -> PoseCollector:
    """The poses of the track that gave the most."""
    track, best = None, PoseCollector()
    with closing(_StatusLine()) as status:
        for frame in _frames(camera, seconds):
            picture = Region(region, frame.picture.shape).crop(frame.picture) if frame else None
            faces = _faces(picture, detector) if picture else []
            advice = _obstacle([face.box.size for face in faces]) if picture else "waiting for the camera"
            if picture and not advice:
                face = detector.refine(picture, faces[0])
                if not track or track.box.overlap(face.box) < SAME_PLACE:
                    track = _Track(face)
                track.add(picture, face)
                if track.is_alive and len(track.poses.pictures) > len(best.pictures):
                    best = track.poses
            if picture or not track:  # a camera slower than its ticks would make the line flicker
                status.show(track.poses.missing if track else list(POSES), advice)
            if not best.missing:
                break
    return best


def _faces(frame: Picture, detector: Detector) -> list[Face]:
    """The largest first."""
    found = faces_in(detector, frame, min(1, SEARCH_SIDE / max(frame.shape)))
    return sorted(without_duplicates(found), key=lambda face: -face.box.size)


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


def _head(frame: Picture, face: Face) -> Image:
    side = CLIP_FACE_SIZES * face.box.size
    return crops.window(frame, Box.around(*face.box.centre, side, side), (CLIP_SIDE, CLIP_SIDE), noticeable(face.roll))


def _clip(pictures: list[Image]) -> bytes:
    """One video is one occasion to a build, where as many photographs would pass for as many days."""
    with av.open(content := io.BytesIO(), "w", "avi") as container:
        stream = container.add_stream("mjpeg", CLIP_FPS, {"qmin": "2", "qmax": "2"})
        stream.width, stream.height, stream.pix_fmt = CLIP_SIDE, CLIP_SIDE, "yuvj420p"
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode())
    return content.getvalue()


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
