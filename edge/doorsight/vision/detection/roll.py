"""Faces that lean, because the head does or because the camera does. Angles are clockwise, in radians."""

import math

from doorsight.vision.faces import Box, Detector, Face, Pixels, noticeable

MOST_ROLL = math.radians(44)
OTHER_ROLLS = math.radians(27), math.radians(-27)
"""With the upright search, these reach `MOST_ROLL` for a detector that sees only 15° each way."""
TRUST = 0.75
"""The weight of one measurement of a face's roll, which errs by about 6°, against what was believed."""
KNOWN_AFTER, TILT_MEMORY = 6, 30
"""In measurements."""


class Tilt:
    """The roll that a camera's faces have in common."""

    def __init__(self) -> None:
        self.roll, self.measurements = 0.0, 0

    @property
    def is_known(self) -> bool:
        return self.measurements >= KNOWN_AFTER

    def add(self, roll: float) -> None:
        self.measurements += 1
        self.roll += (roll - self.roll) / min(self.measurements + 1, TILT_MEMORY)


def looked_at_again(detector: Detector, frame: Pixels, face: Face, roll: float) -> Face | None:
    return next((one for one in detector.follow(frame, face.box, roll) if one.box.coincides(face.box)), None)


def straightened(detector: Detector, frame: Pixels, face: Face, believed: float) -> tuple[Face, float]:
    """The face as it is found in a window that leans with it, and its roll."""
    measured = detector.measure_roll(frame, face, noticeable(believed))
    roll = min(max(believed + TRUST * (measured - believed), -MOST_ROLL), MOST_ROLL)
    if noticeable(roll) and noticeable(roll - face.roll):
        face = looked_at_again(detector, frame, face, roll) or face
    return face, roll


def faces_in(detector: Detector, picture: Pixels, scale: float) -> list[Face]:
    """The sure faces of one still picture, covered or leaning, best first. Each `Face.roll` is true to about 10°."""
    for roll in (0, *OTHER_ROLLS):
        faces = []
        for found in detector.search(picture, Box.of(picture), scale, roll):
            face = (
                looked_at_again(detector, picture, found, roll) if roll or found.score < detector.sure_score else found
            )
            if face is None:
                continue
            face, believed = straightened(detector, picture, face, roll)
            faces.append(straightened(detector, picture, face, believed)[0] if noticeable(believed) else face)
        if sure := [face for face in faces if face.score >= detector.sure_score]:
            return sorted(sure, key=lambda face: -face.score)
    return []
