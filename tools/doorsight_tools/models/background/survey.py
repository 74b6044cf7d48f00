"""Measures photographs: each as an enrolment photograph, and walking past random cameras."""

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
from doorsight_tools.gallery.enrolment.media import UnusableFileError, read_photo
from doorsight_tools.gallery.training.samples import Sample
from doorsight_tools.models.background.passages import Passage

PASSAGES, EVERY_NTH_SIGHTING = 2, 4

_engines: list[Engine]


@dataclass(frozen=True, eq=False)
class MeasuredWalk:
    cover: str
    times_s: Array
    yaws: Array
    cues: Array
    features: Array


@dataclass(frozen=True, eq=False)
class Surveyed:
    person: str
    sample: Sample
    walks: list[MeasuredWalk]


def central_face(photo: Path, detector: Detector) -> Sighting | None:
    try:
        image = read_photo(photo)
    except UnusableFileError:
        return None
    whole = Box.of(image)
    sure = (face for face in detector.search(image, whole, 1) if face.score >= detector.sure_score)
    return next((Sighting.cut(image, face) for face in sure if face.box.distance(whole) < face.box.size / 2), None)


def survey(photos: Sequence[Path], engines: Sequence[EngineParts]) -> list[list[Surveyed]]:
    """For each engine, the photographs in which it finds a face. To save time, only the first sees every passage."""
    with ProcessPoolExecutor(initializer=_start_worker, initargs=(engines,)) as pool:
        found = list(pool.map(_survey_one, range(len(photos)), photos, chunksize=16))
    return [[each[index] for each in found if index in each] for index in range(len(engines))]


def _start_worker(engines: Sequence[EngineParts]) -> None:
    global _engines
    cv2.setNumThreads(1)
    _engines = [Engine(parts) for parts in engines]


def _survey_one(seed: int, photo: Path) -> dict[int, Surveyed]:
    faces = [central_face(photo, engine.detector) for engine in _engines]
    if faces[0] is None:
        return {}
    rng = np.random.default_rng(seed)
    passages = [Passage.of(faces[0], rng) for _ in range(PASSAGES)]
    return {
        index: Surveyed(
            photo.parent.name,
            Sample.of(face, engine.portrait([face]), engine),
            [*_walks(passages[: 1 if index else PASSAGES], engine)],
        )
        for index, (engine, face) in enumerate(zip(_engines, faces, strict=True))
        if face
    }


def _walks(passages: Sequence[Passage], engine: Engine) -> Iterator[MeasuredWalk]:
    for passage in passages:
        sightings = list(passage.seen_by(engine.detector))
        if runs := [sightings[:end] for end in range(len(sightings), 1, -EVERY_NTH_SIGHTING)[::-1]]:
            yield MeasuredWalk(
                passage.cover,
                np.array([run[-1].time_s for run in runs]),
                np.array([run[-1].face.yaw for run in runs]),
                np.array([view_cues(run) for run in runs]),
                np.array([engine.view_features(engine.portrait(run), n % 2 == 1) for n, run in enumerate(runs)]),
            )
