"""Advice on where to point a camera, from one picture and the faces in it. It needs no detector."""

from collections.abc import Sequence

from doorsight.base.arrays import Image
from doorsight.base.images import grey
from doorsight.base.picture import Picture
from doorsight.capture.framing import Region
from doorsight.settings import WHOLE_PICTURE
from doorsight.vision import crops
from doorsight.vision.faces import Box

GOOD_WIDTH = 48
DARK, GLARING, BACKLIT_SHARE = 60, 220, 0.5
INNER_FACE = 0.6


def advice(
    image: Image,
    faces: Sequence[tuple[float, float, float, float]],
    region: tuple[float, float, float, float] = WHOLE_PICTURE,
    size: tuple[int, int] | None = None,
) -> list[str]:
    """Nothing, if the largest face is large enough and well lit.

    `faces` are boxes in the source's pixels. `size` is the source's width and height, if `image` has been reduced.
    """
    scene = float(Region(region, image.shape).crop(Picture(image)).luma.mean())
    if not faces:
        dark = [f"the picture is dark ({scene:.0f} of 255); add a light"] if scene < DARK else []
        return [*dark, "no face was in view; stand at the door, or check `rotation` and `region`"]
    face, given = max((Box(*face) for face in faces), key=lambda box: box.width), []
    if face.width < GOOD_WIDTH:
        remedy = "move the camera nearer, or raise its resolution and set a region"
        given.append(f"the face is {face.width:.0f} px wide, and {GOOD_WIDTH} is better; {remedy}")
    scale = image.shape[1] / size[0] if size else 1
    inner = Box(*(scale * side for side in face)).scaled(INNER_FACE)
    brightness = float(grey(crops.window(image, inner, (16, 16))).mean())
    if brightness < BACKLIT_SHARE * scene:
        given.append("the face is much darker than what is behind it; aim away from the sky, or light the face")
    elif brightness < DARK:
        given.append(f"the face is dark ({brightness:.0f} of 255); add a light beside the camera")
    elif brightness > GLARING:
        given.append("the face is washed out; shade it, or dim the light")
    return given
