"""The classic engine's detector: Viola-Jones, with landmarks placed by regression."""

from pathlib import Path

import cv2
import numpy as np

from doorsight.base.arrays import Array
from doorsight.errors import DoorsightError
from doorsight.vision import crops
from doorsight.vision.faces import Box, Face, Pixels, without_duplicates
from doorsight.vision.features.gabor import GaborBank, standardised

SMALLEST_FACE = 22
MEAN_LANDMARKS = np.array([[0.31, 0.39], [0.69, 0.39], [0.5, 0.6], [0.34, 0.77], [0.66, 0.77]])
"""As shares of the cascade's square."""
_SHAPE_BANK = GaborBank(crops.THUMBNAIL_SIDE, 8, (8, 16), 6, 0.45)


class ViolaJones:
    sure_score = 0.7
    blind_s = 4.0

    def __init__(self, landmark_steps: Array) -> None:
        """`landmark_steps` holds one matrix for each step from `shape_features` to a correction of the landmarks."""
        self._steps = landmark_steps
        self._cascade = cv2.CascadeClassifier(str(Path(cv2.__file__).parent / "data/haarcascade_frontalface_alt2.xml"))
        if self._cascade.empty():
            raise DoorsightError("this OpenCV has no face cascade; install opencv-python-headless 4 with pip")

    def search(self, frame: Pixels, region: Box, scale: float, roll: float = 0) -> list[Face]:
        return self._detect(frame, region.covered_at(roll), scale, roll, step=1.15, sizes=(SMALLEST_FACE, 2000))

    def follow(self, frame: Pixels, expected: Box, roll: float = 0) -> list[Face]:
        region = Box.around(*expected.centre, 2.3 * expected.size, 2.3 * expected.size)
        return self._detect(frame, region, 30 / expected.size, roll, step=1.08, sizes=(22, 46))

    def refine(self, frame: Pixels, face: Face) -> Face:
        return face

    def measure_roll(self, frame: Pixels, face: Face, roll: float) -> float:
        return face.roll

    def _detect(
        self, frame: Pixels, region: Box, scale: float, roll: float, step: float, sizes: tuple[int, int]
    ) -> list[Face]:
        size = max(1, round(region.width * scale)), max(1, round(region.height * scale))
        # The cascade passes over any window of low contrast, such as a face against the light.
        levels = cv2.createCLAHE(3, (max(1, size[0] // 80), max(1, size[1] // 80)))
        image = levels.apply(crops.grey_window(frame, region, size, roll))
        smallest, largest = ((side, side) for side in sizes)
        squares, votes = self._cascade.detectMultiScale2(image, step, 2, minSize=smallest, maxSize=largest)
        faces = []
        # Sorted in full, because the cascade's order varies from run to run.
        for count, square in sorted(zip(votes, map(tuple, squares), strict=True), reverse=True):
            x, y, side, _ = np.array(square) / scale + (region.x, region.y, 0, 0)
            # The cascade's square is wider and shorter than the face.
            box = Box.around(float(x + side / 2), float(y + side / 2), float(0.82 * side), float(1.08 * side))
            rough = Face(box, MEAN_LANDMARKS * side + (x, y), float(count / (count + 2)))
            faces.append(rough.turned(roll, region.centre))
        return [self._with_landmarks(frame, face) for face in without_duplicates(faces)]

    def _with_landmarks(self, frame: Pixels, face: Face) -> Face:
        landmarks = face.landmarks
        for regression in self._steps:
            landmarks = corrected(landmarks, shape_features(frame, landmarks) @ regression)
        return Face(face.box, landmarks, face.score)


def shape_features(frame: Pixels, landmarks: Array) -> Array:
    """Gabor phases, which turn in step with a misplacement, and magnitudes, around the present guess."""
    responses = _SHAPE_BANK(standardised(crops.thumbnail(frame, landmarks))).ravel()
    energy = np.abs(responses)
    scale = energy + energy.mean() + 1e-6
    shape = crops.similarity(landmarks, crops.THUMBNAIL_LANDMARKS) @ np.vstack([landmarks.T, np.ones(5)])
    offsets = (shape.T - crops.THUMBNAIL_LANDMARKS).ravel()
    return np.concatenate([(responses / scale).view(np.float32), energy / scale, offsets, [10]], dtype=np.float32)


def corrected(landmarks: Array, correction: Array) -> Array:
    """Move the landmarks by ten numbers, given in the pixels of their thumbnail."""
    to_thumbnail = crops.similarity(landmarks, crops.THUMBNAIL_LANDMARKS)[:, :2]
    moved: Array = landmarks + correction.reshape(5, 2) @ np.linalg.inv(to_thumbnail).T
    return moved
