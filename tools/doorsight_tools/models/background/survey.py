"""Measures every background photograph: as an enrolment photograph, and walking past random cameras."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from doorsight.base.arrays import Array
from doorsight.vision.engine import Engine, EngineParts
from doorsight.vision.faces import Box, Detector
from doorsight.vision.features.restoration import view_cues
from doorsight.vision.sighting import Sighting
from doorsight_tools.gallery.training.samples import Sample
from doorsight_tools.models.background.passages import walk

EVERY_NTH_SIGHTING = 3

_engine: Engine


@dataclass(frozen=True, eq=False)
class MeasuredWalk:
    times_s: Array
    cues: Array
    views: Array


@dataclass(frozen=True, eq=False)
class Surveyed:
    person: str
    sample: Sample
    passages: list[MeasuredWalk]


def central_face(photo: Path, detector: Detector) -> Sighting | None:
    image = cv2.imdecode(np.fromfile(photo, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        return None
    whole = Box.of(image)
    central = [face for face in detector.search(image, whole, 1) if face.box.distance(whole) < face.box.size / 2]
    return Sighting.cut(image, central[0]) if central else None


def survey(photos: Sequence[Path], parts: EngineParts) -> Iterator[Surveyed | None]:
    with ProcessPoolExecutor(initializer=_start_worker, initargs=(parts,)) as pool:
        yield from pool.map(_survey_one, range(len(photos)), photos, [parts.name] * len(photos), chunksize=16)


def _start_worker(parts: EngineParts) -> None:
    global _engine
    cv2.setNumThreads(1)
    _engine = Engine(parts)


def _survey_one(seed: int, photo: Path, engine_name: str) -> Surveyed | None:
    face = central_face(photo, _engine.detector)
    if face is None:
        return None
    rng, passages = np.random.default_rng(seed), []
    for _ in range(2 if engine_name == "hybrid" else 1):
        sightings = list(walk(face, _engine.detector, 16 if engine_name == "hybrid" else 24, rng))
        if ends := range(len(sightings), 2, -EVERY_NTH_SIGHTING)[::-1]:
            views = [_engine.view_features(_engine.portrait(sightings[:end]), end % 2 == 1) for end in ends]
            times_s, cues = [sightings[end - 1].time_s for end in ends], [view_cues(sightings[:end]) for end in ends]
            passages.append(MeasuredWalk(np.array(times_s), np.array(cues), np.array(views)))
    return Surveyed(photo.parent.name, Sample.of(face, _engine.portrait([face]), _engine), passages)
