"""Advice on where to point the camera, from a few seconds of its pictures."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2

from doorsight.base.arrays import Image
from doorsight.base.files import write_atomically
from doorsight.capture.framing import Region
from doorsight.errors import DoorsightError
from doorsight.publish.annotation import draw_face
from doorsight.settings import Settings
from doorsight.vision.faces import Box, Detector
from doorsight.vision.sighting import Sighting
from doorsight.vision.tracking.scanner import SEARCH_SIDE

GOOD_WIDTH = 48
DARK, GLARING, BACKLIT_SHARE, TURNED = 60, 220, 0.5, 0.5
REGION_COLOUR = (0, 220, 255)


@dataclass(frozen=True, eq=False)
class Shot:
    image: Image
    region: Region
    faces: list[Sighting]
    """In the region's pixels, the largest first."""

    @property
    def face_width(self) -> float:
        return self.faces[0].box.width if self.faces else 0

    def advice(self) -> list[str]:
        """Nothing, if the largest face is well placed and well lit."""
        scene = float(self.region.crop(self.image).luma.mean())
        if not self.faces:
            dark = [f"the picture is dark ({scene:.0f} of 255); add a light"] if scene < DARK else []
            return [*dark, "no face was in view; stand at the door and try again, or check `rotation` and `region`"]
        face, advice = self.faces[0], []
        if face.box.width < GOOD_WIDTH:
            remedy = "move the camera nearer, or raise camera_width and set a region"
            advice.append(f"the face is {face.box.width:.0f} px wide, and {GOOD_WIDTH} is better; {remedy}")
        if face.brightness < BACKLIT_SHARE * scene:
            advice.append("the face is much darker than what is behind it; aim away from the sky, or light the face")
        elif face.brightness < DARK:
            advice.append(f"the face is dark ({face.brightness:.0f} of 255); add a light beside the camera")
        elif face.brightness > GLARING:
            advice.append("the face is washed out; shade it, or dim the light")
        if abs(face.face.yaw) > TURNED:
            advice.append("the face is seen from the side; put the camera where people look as they come")
        return advice

    def save(self, path: Path) -> None:
        image, region = self.image.copy(), self.region
        cv2.rectangle(image, (region.left, region.top), (region.right - 1, region.bottom - 1), REGION_COLOUR, 2)
        for face in self.faces:
            remark = f"{face.box.width:.0f} px, light {face.brightness:.0f}"
            draw_face(image, face.box.moved(region.left, region.top).rounded(), None, remark)
        if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
            raise DoorsightError(f"cannot save a picture as {path.name}; end its name with .jpg or .png")
        try:
            write_atomically(path, cv2.imencode(path.suffix, image)[1].tobytes())
            if "SUDO_UID" in os.environ and os.geteuid() == 0:
                os.chown(path, int(os.environ["SUDO_UID"]), -1, follow_symlinks=False)
        except OSError as error:
            raise DoorsightError(f"cannot write {path}: {error.strerror}; choose another place") from error


def best_shot(images: Iterable[Image], settings: Settings, detector: Detector | None) -> Shot:
    """The one with the largest face, or else the last, by when the exposure has settled."""
    best = None
    for image in images:
        region = Region(settings.region, image.shape)
        shot = Shot(image, region, _faces(region.crop(image).bgr(), detector) if detector else [])
        if best is None or shot.face_width >= best.face_width:
            best = shot
    if best is None:
        raise DoorsightError("the source opened, but gave no picture; check its power and its connection")
    return best


def _faces(image: Image, detector: Detector) -> list[Sighting]:
    found = detector.search(image, Box.of(image), min(1, SEARCH_SIDE / max(image.shape)))
    faces = [Sighting.cut(image, face) for face in found if face.score >= detector.sure_score]
    return sorted(faces, key=lambda face: -face.box.width)
