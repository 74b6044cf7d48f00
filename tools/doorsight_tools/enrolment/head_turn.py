"""`doorsight enrol`: records a head turn at a camera. It needs the base install alone."""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import click
import cv2
import numpy as np

from doorsight.arrays import Image
from doorsight.capture.frames import Frame, Source
from doorsight.capture.sources import open_source
from doorsight.errors import DoorsightError
from doorsight.files import write_atomically
from doorsight.gallery import Gallery
from doorsight.packing import unpack
from doorsight.settings import Settings
from doorsight.vision import crops
from doorsight.vision.engine import Engine, EngineParts
from doorsight.vision.faces import Box, Detector
from doorsight.vision.scanner import Scanner
from doorsight_tools.enrolment.folder import folder_for
from doorsight_tools.enrolment.poses import POSES, PoseCollector

SMALLEST_FACE, RIVAL_SIZE = 40, 0.6
CLIP_SIDE, CLIP_FPS, CLIP_FACE_SIZES = 320, 5, 2.0
"""The clip holds the head alone, at a rate at which a build looks at every frame."""


def choose_detector(gallery: Path | None, models: Path | None) -> Detector:
    if gallery:
        parts = Gallery.load(gallery).engine
    elif find_spec("onnx"):
        from doorsight_tools import pretrained

        try:
            parts = pretrained.engine_parts("hybrid", "gabor", models)
        except pretrained.NetworksUnavailableError:
            parts = _classic()
    else:
        parts = _classic()
    return Engine(parts).detector


def _classic() -> EngineParts:
    click.echo("Using the classic detector, which loses a turned head sooner; --gallery lends a better one", err=True)
    steps = unpack((files("doorsight_models") / "landmarks.steps").read_bytes(), np.ndarray)
    return EngineParts("classic", "gabor", landmark_steps=steps)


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


def _watch(camera: Source, detector: Detector, seconds: float) -> PoseCollector:
    scanner, poses, status = Scanner(detector, Counter()), PoseCollector(), _StatusLine()
    with closing(status):
        for frame in _frames(camera, seconds):
            advice = "waiting for the camera"
            if frame:
                seen = scanner.scan(frame.image, frame.time_s).seen
                living = (sighting for track, sighting in seen.items() if scanner.has_moved(track))
                sightings = sorted(living, key=lambda sighting: -sighting.box.size)
                if not (advice := _obstacle([sighting.box.size for sighting in sightings])):
                    nearest = sightings[0]
                    poses.add(detector.refine(nearest.patch, nearest.face).yaw, _head(frame.image, nearest.box))
            status.show(poses.missing, advice)
            if not poses.missing:
                break
    return poses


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
        text = f"Still missing: {', '.join(missing)}" if missing else "Got every pose"
        text += f" ({advice})" if advice else ""
        if text != self._text:
            click.echo(f"\r{text}\033[K" if self._in_place else text, nl=not self._in_place, err=True)
        self._text = text

    def close(self) -> None:
        if self._in_place and self._text:
            click.echo(err=True)
