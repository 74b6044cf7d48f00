"""What the faces in a camera's pictures say about how it is mounted and set up."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cv2

from doorsight.base.files import Output, marked
from doorsight.base.picture import Picture
from doorsight.capture.framing import Region
from doorsight.errors import DoorsightError
from doorsight.publish.annotation import draw_face
from doorsight.settings import Settings
from doorsight.vision.detection.roll import faces_in
from doorsight.vision.detection.yunet import YuNet
from doorsight.vision.faces import Detector, Face
from doorsight_tools import aiming

SEARCH_SIDE = 960
TURNED, FRONTAL = 0.5, 0.25
TILTED_DEGREES, TOO_TILTED_DEGREES = 12, 35
FACE_SHAPES = 0.655, 0.85
"""YuNet's boxes are between these in width over height. It finds faces half or twice as wide outside them."""
HALF_WIDTH_SHAPES = (0.6, 0.7), (0.85, 0.92)
"""The width over the height of a 4:3 or 16:9 picture at half its width. No sensor has these shapes."""
CLEAR_SCORE = 0.85
REGION_COLOUR = (0, 220, 255)
MARK = b"Saved by doorsight doctor"
SAVED = Output("a picture that doctor saved", "--save", marked(MARK))


@dataclass(frozen=True, eq=False)
class Shot:
    picture: Picture
    region: Region
    faces: list[Face]
    """In the picture's pixels, the largest first."""

    @classmethod
    def of(cls, picture: Picture, settings: Settings, detector: Detector | None) -> "Shot":
        region = Region(settings.region, picture.shape)
        faces = [face.moved(region.left, region.top) for face in _faces(region.crop(picture), detector)]
        return cls(picture, region, sorted(faces, key=lambda face: -face.box.width))

    @property
    def face_width(self) -> float:
        return self.faces[0].box.width if self.faces else 0

    @property
    def is_clear(self) -> bool:
        return bool(self.faces) and self.faces[0].score >= CLEAR_SCORE

    def save(self, path: Path) -> None:
        image, region = self.picture.bgr().copy(), self.region
        cv2.rectangle(image, (region.left, region.top), (region.right - 1, region.bottom - 1), REGION_COLOUR, 2)
        for face in self.faces:
            draw_face(image, face.box.rounded(), None, f"{face.box.width:.0f} px")
        with SAVED.writing(path) as scratch:
            scratch.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes() + MARK)  # readers stop before it
            if "SUDO_UID" in os.environ and os.geteuid() == 0:
                os.chown(scratch, int(os.environ["SUDO_UID"]), -1, follow_symlinks=False)


def check_saving(path: Path) -> None:
    SAVED.check(path)
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise DoorsightError(f"cannot save a picture as {path.name}; end its name with .jpg or .png")


def best_of(shots: Sequence[Shot]) -> Shot:
    """The one with the largest clear face, or else the last, by when the exposure has settled."""
    return max(reversed(shots), key=lambda shot: (shot.is_clear, shot.face_width))


def advice(shots: Sequence[Shot], settings: Settings, detector: Detector) -> list[str]:
    """Nothing, if faces are level, in shape, large enough and well lit."""
    best, faces = best_of(shots), [shot.faces[0] for shot in shots if shot.faces]
    given = aiming.advice(best.picture.bgr(), [face.box for face in best.faces], settings.region)
    # The classic detector's boxes all have one shape.
    given += _squeeze(faces if isinstance(detector, YuNet) else [], best.picture, settings)
    if not faces:
        return given
    if min(abs(face.yaw) for face in faces) > TURNED:
        given.append("the face is seen from the side; put the camera where people look as they come")
    if abs(degrees := math.degrees(median(face.roll for face in faces))) > TILTED_DEGREES:
        # A camera that is turned one way, as seen from behind, shows the scene turned the other.
        remedy = f"turn the camera {'clockwise' if degrees > 0 else 'anticlockwise'}, as seen from behind it"
        harm = "too far to be named" if abs(degrees) > TOO_TILTED_DEGREES else "which costs a little time"
        given.append(f"faces are tilted by about {5 * round(abs(degrees) / 5)}°, {harm}; {remedy}")
    return given


def _faces(picture: Picture, detector: Detector | None) -> list[Face]:
    return faces_in(detector, picture, min(1, SEARCH_SIDE / max(picture.shape))) if detector else []


def better_turn(shots: Sequence[Shot], detector: Detector) -> int:
    """The quarter turns that show a clear face where there was none, in degrees."""
    if any(shot.is_clear for shot in shots):
        return 0
    tried = [shot for shot in shots if shot.faces][-3:] or shots[:: max(1, len(shots) // 4)]

    def clarity(turn: int) -> float:
        scores = (face.score for shot in tried for face in _faces(shot.picture.turned(turn), detector)[:1])
        return sum(score for score in scores if score >= CLEAR_SCORE)

    return max((0, 90, 180, 270), key=clarity)


def _squeeze(faces: Sequence[Face], picture: Picture, settings: Settings) -> list[str]:
    """By the faces' boxes; or, without those, by the picture's own shape."""
    shapes = [face.box.width / face.box.height for face in faces if abs(face.yaw) < FRONTAL]
    height, width, _ = picture.turned(-settings.rotation).shape
    if not shapes:
        if not any(low < width / height < high for low, high in HALF_WIDTH_SHAPES):
            return []
        stretch, lead = 2.0, f"a picture of {width}x{height} is probably squeezed"
    elif FACE_SHAPES[0] <= (shape := median(shapes)) <= FACE_SHAPES[1]:
        return []
    else:
        narrow = shape < FACE_SHAPES[0]
        stretch = 2 if narrow == (settings.rotation % 180 == 0) else 0.5
        lead = f"faces are squeezed, too {'narrow' if narrow else 'wide'} for their height"
    guess = "16:9" if stretch * width / height > 1.5 else "4:3"
    return [f'{lead}; set aspect to the true shape of the picture, most likely aspect = "{guess}"']
