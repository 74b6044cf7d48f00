"""`doorsight bench`: what each stage costs here. It needs only the base install, so that it runs on a Pi."""

import json
import os
import platform
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.metadata import version
from itertools import count
from pathlib import Path

import click
import cv2
import numpy as np

from doorsight.base.arrays import Image
from doorsight.base.images import grey
from doorsight.base.picture import Picture
from doorsight.capture.recorded import VideoFile
from doorsight.doorway import Doorway
from doorsight.errors import DoorsightError
from doorsight.gallery.file import Gallery
from doorsight.gallery.loaded import LoadedGallery
from doorsight.recognition.tunables import SET_SIZE
from doorsight.recognition.views import ViewSet
from doorsight.vision import crops
from doorsight.vision.faces import Box, Face
from doorsight.vision.features import dog, gabor
from doorsight.vision.liveness.check import liveness
from doorsight.vision.sighting import Sighting
from doorsight.vision.tracking.motion import MotionGate
from doorsight.vision.tracking.search import search_scale

TIMING_S = 0.3
FPS, WALK_FRAMES, AWAY_FRAMES = 10, 25, 15

Stages = Iterator[tuple[str, Callable[[], object]]]


def print_costs(gallery_path: Path | None, clip: Path | None, as_json: bool) -> None:
    if clip and not gallery_path:
        raise DoorsightError("--source needs a gallery to recognise with; name one with --gallery")
    gallery = Gallery.load(gallery_path) if gallery_path else None
    facts = _hardware()
    costs = {name: _cpu_ms(stage) for name, stage in _stages(gallery)}
    if gallery:
        facts["gallery"] = f"{len(gallery.people)} people, {gallery.engine.name} engine"
        costs |= _whole(gallery) | (_of_clip(gallery, clip) if clip else {})
    if as_json:
        click.echo(json.dumps({"hardware": facts, "cpu_ms": {name: round(cost, 4) for name, cost in costs.items()}}))
        return
    for name, fact in facts.items():
        click.echo(f"{name:10}{fact}")
    click.echo(f"\n{'CPU time':58}{'ms':>8}")
    for name, cost in costs.items():
        click.echo(f"{name:58}{cost:8.3f}")
    if not gallery:
        click.echo("\nWith --gallery FILE this also times the detector, the networks, KL and the whole pipeline.")


def _hardware() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"^(?:Model|model name)\s*: (.+)", cpuinfo.read_text(), re.M) if cpuinfo.exists() else []
    return {
        "hardware": f"{models[-1] if models else platform.processor()}, {platform.machine()}, {os.cpu_count()} cores",
        "software": f"Doorsight {version('doorsight')}, Python {platform.python_version()}, numpy {np.__version__}, "
        f"OpenCV {cv2.__version__}, onnxruntime {version('onnxruntime')}",
    }


def _cpu_ms(stage: Callable[[], object]) -> float:
    stage()
    start, runs = time.process_time(), 0
    while (spent := time.process_time() - start) < TIMING_S or runs < 3:
        stage()
        runs += 1
    return 1000 * spent / runs


def _stages(gallery: Gallery | None) -> Stages:
    frame, face = _scene(40)
    gate, clock, sighting = MotionGate(), count(), Sighting.cut(frame, face)
    yield "motion gate, 640x480 frame", lambda: gate.regions(frame, next(clock) / FPS)
    large, large_gate = Picture(cv2.resize(grey(frame), (1920, 1080))), MotionGate()
    yield "motion gate, 1920x1080 frame", lambda: large_gate.regions(large, next(clock) / FPS)
    yield "crop, align and rate a face", lambda: Sighting.cut(frame, face).cues
    yield "DoG of a face", lambda: dog.zero_crossings(sighting.thumbnail)
    yield "Gabor of a face", lambda: gabor.magnitudes(sighting.thumbnail)
    if gallery is None:
        return
    loaded, whole = LoadedGallery(gallery), Box.of(frame)
    engine, sightings = loaded.engine, [sighting] * 5
    portrait = engine.portrait(sightings)
    views = [
        gallery.background.view(engine.view_features(np.roll(portrait, shift, 0)), sighting.cues)
        for shift in range(SET_SIZE)
    ]
    yield f"{gallery.engine.features} features, whitening and RBF of a face", lambda: loaded.label(sighting)
    yield "detector: follow a face", lambda: engine.detector.follow(frame, face.box)
    yield "detector: measure a face's roll", lambda: engine.detector.measure_roll(frame, face, 0)
    yield "detector: search a whole frame", lambda: engine.detector.search(frame, whole, search_scale(whole))
    yield "restore a portrait from 5 frames", lambda: engine.portrait(sightings)
    yield f"{gallery.engine.view_features} features of a view", lambda: engine.view_features(portrait)
    yield "picture check of a face", lambda: liveness(engine.minifasnet, sighting, sighting)
    yield f"KL match of a set of {SET_SIZE} views", lambda: loaded.matcher.match(ViewSet(views))


def _whole(gallery: Gallery) -> dict[str, float]:
    doorway, clock, empty = Doorway(gallery), count(), _scene(0)[0]
    walk = [_scene(1 / nearness)[0] for nearness in np.linspace(1 / 24, 1 / 80, WALK_FRAMES)] + [empty] * AWAY_FRAMES

    def play(frames: list[Image]) -> int:
        return sum(len(doorway.process(frame, next(clock) / FPS)) for frame in frames)

    costs = {"whole: a frame of an empty doorway": _cpu_ms(lambda: play([empty] * 200)) / 200}
    if play(walk):  # a detector that does not see the drawing would make the figure meaningless
        costs["whole: a frame of a 4 s visit by a drawn face"] = _cpu_ms(lambda: play(walk)) / len(walk)
    return costs


def _of_clip(gallery: Gallery, clip: Path) -> dict[str, float]:
    doorway, pipeline_s, frames, start = Doorway(gallery), 0.0, 0, time.process_time()
    with closing(VideoFile(clip, FPS)) as source:
        for frame in source.frames():
            before = time.process_time()
            doorway.process(frame.picture, frame.time_s)
            pipeline_s, frames = pipeline_s + time.process_time() - before, frames + 1
    decoding_s = time.process_time() - start - pipeline_s
    return {
        "clip: decoding a frame": 1000 * decoding_s / frames,
        "whole: a frame of the clip": 1000 * pipeline_s / frames,
    }


def _scene(width: float) -> tuple[Image, Face]:
    """A wall with a drawn face of this width on it, so that no photograph has to be installed."""
    drawing = np.full((160, 160, 3), (120, 130, 135), np.uint8)
    landmarks = np.add(crops.PORTRAIT_LANDMARKS, 24)
    shapes = [((80, 62), (50, 52), (30, 35, 45)), ((80, 84), (43, 58), (135, 160, 205))]
    for x in (62, 98):
        shapes += [((x, 74), (13, 8), (100, 120, 160)), ((x, 66), (12, 2), (35, 40, 55))]
        shapes += [((x, 76), (8, 3), (200, 205, 210)), ((x, 76), (4, 4), (35, 30, 30))]
    shapes += [
        ((80, 99), (9, 3), (85, 100, 145)),
        ((80, 88), (4, 11), (155, 180, 220)),
        ((80, 117), (15, 4), (80, 85, 150)),
    ]
    for centre, axes, colour in shapes:
        cv2.ellipse(drawing, centre, axes, 0, 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
    scale = max(width, 1) / 86
    shift = np.array([240 + width, 120 + width]) if width else np.array([-9.0, -9.0])
    frame = crops.warp(cv2.GaussianBlur(drawing, (0, 0), 1.5), np.column_stack([np.eye(2) * scale, shift]), (640, 480))
    box = Box(37 * scale, 30 * scale, 86 * scale, 112 * scale).moved(*shift)
    return frame, Face(box, landmarks * scale + shift, 0.9)
