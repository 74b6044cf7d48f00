"""Finds the faces in one file and measures them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from doorsight.base.arrays import Image
from doorsight.vision import crops
from doorsight.vision.detection.roll import faces_in
from doorsight.vision.engine import Engine
from doorsight.vision.faces import Box, Detector, Face
from doorsight.vision.sighting import Sighting
from doorsight_tools.gallery.enrolment.media import UnusableFileError, is_video, pictures
from doorsight_tools.gallery.training.samples import Sample, portrait_sighting

SEARCH_SIDE = 640
PORTRAIT_SUFFIX = ".portrait.png"
"""Marks a face that the daemon has aligned already. It may be too dark for a detector to find again."""
NO_FACE = "no face found; use a picture that shows both eyes"
SMALLEST_FACE, MOST_FACES = 16, 16
SURE_SCORE, CLOSE_UP_SIDE = 0.85, 256
SURROUNDS = (cv2.BORDER_REPLICATE, 0), (cv2.BORDER_CONSTANT, 0), (cv2.BORDER_CONSTANT, 160)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A face that may be the folder's person."""

    moment: int
    """Which picture of its file it is in."""
    place: int
    """Which face of that picture it is."""
    prominence: float
    """Higher for a large, whole face near the middle."""
    yaw: float
    sample: Sample


@dataclass(frozen=True, eq=False)
class Findings:
    candidates: list[Candidate]
    problem: str = ""


class FoundFace(NamedTuple):
    """A `Candidate` while it still has its pixels."""

    moment: int
    place: int
    prominence: float
    sighting: Sighting
    portrait: Image


def portrait_name(number: int, quality: float) -> str:
    return f"{number}-q{round(100 * quality):02}{PORTRAIT_SUFFIX}"


def door_quality(path: Path) -> float | None:
    """From a name that `portrait_name` gave."""
    found = re.search(rf"-q([0-9]{{2,3}}){re.escape(PORTRAIT_SUFFIX)}$", path.name)
    return min(max(int(found[1]) / 100, 0.05), 1) if found else None


def examine(path: Path, engine: Engine) -> Findings:
    quality = door_quality(path)
    try:
        candidates = [
            Candidate(moment, place, prominence, sighting.face.yaw, Sample.of(sighting, portrait, engine, quality))
            for moment, place, prominence, sighting, portrait in faces_of(path, engine)
        ]
    except UnusableFileError as error:
        return Findings([], str(error))
    return Findings(candidates, "" if candidates else NO_FACE)


def faces_of(path: Path, engine: Engine) -> Iterator[FoundFace]:
    for moment, picture in enumerate(pictures(path)):
        if path.name.endswith(PORTRAIT_SUFFIX) and picture.shape[:2] == (crops.PORTRAIT_SIDE,) * 2:
            yield FoundFace(0, 0, 1, portrait_sighting(picture), picture)
            continue
        picture, faces = _upright(picture, engine.detector) if not is_video(path) else _search(picture, engine.detector)
        for place, face in enumerate(sorted(faces, key=lambda face: -_prominence(face, picture))[:MOST_FACES]):
            sighting = Sighting.cut(picture, face)
            yield FoundFace(moment, place, _prominence(face, picture), sighting, engine.portrait([sighting]))


def _upright(picture: Image, detector: Detector) -> tuple[Image, list[Face]]:
    """A photograph that has lost its orientation tag lies on its side, so doubtful ones are tried each way up."""
    best = _search(picture, detector)
    if _clarity(best[1]) < SURE_SCORE:
        turned = [_search(np.ascontiguousarray(np.rot90(picture, turns)), detector) for turns in (1, 2, 3)]
        rival = max(turned, key=lambda found: _clarity(found[1]))
        if _clarity(rival[1]) >= max(SURE_SCORE, _clarity(best[1]) + 0.05):
            return rival
    return best


def _clarity(faces: list[Face]) -> float:
    """The best score, less a penalty for a face on its side."""
    return max((face.score - 0.2 * (abs(face.roll) > 0.7) for face in faces), default=0)


def _search(picture: Image, detector: Detector) -> tuple[Image, list[Face]]:
    longest = max(picture.shape[:2])
    faces = faces_in(detector, picture, min(1, SEARCH_SIDE / longest))
    fills_it = any(face.box.size > 0.6 * min(picture.shape[:2]) for face in faces)
    # Detectors need to see around a face, which a tight crop does not let them. No one surround suits every crop.
    for attempt, (border, level) in enumerate(SURROUNDS):
        if _clarity(faces) >= SURE_SCORE and (attempt or not fills_it):
            break
        margin = longest // 3
        padded = cv2.copyMakeBorder(picture, margin, margin, margin, margin, border, value=(level,) * 3)
        close_ups = faces_in(detector, padded, CLOSE_UP_SIDE / max(padded.shape[:2]))
        if _clarity(close_ups) > _clarity(faces):
            faces = [face.moved(-margin, -margin) for face in close_ups]
    whole = Box.of(picture)
    fit = (face for face in faces if face.box.width >= SMALLEST_FACE and face.box.share_inside(whole) > 0.5)
    return picture, [face for face in fit if face.score >= detector.sure_score]


def _prominence(face: Face, picture: Image) -> float:
    whole = Box.of(picture)
    return (
        face.box.size * face.box.share_inside(whole) * face.score * math.exp(-2 * face.box.distance(whole) / whole.size)
    )
