"""One face in one frame, and the cheap measurements that say how much it is worth."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.vision import crops
from doorsight.vision.faces import Box, Face, Pixels

PATCH_SIZES = 2.1
LARGEST_USEFUL_SIZE = 120
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Sighting:
    time_s: float
    box: Box
    """In the pixels of the frame."""
    patch: Image
    """A copy of the face and its surroundings, so that the frame need not be kept."""
    face: Face
    """In the pixels of `patch`."""
    in_frame: float
    """The share of the face that the frame's edge does not cut off."""

    @classmethod
    def cut(cls, frame: Pixels, face: Face, time_s: float = 0) -> "Sighting":
        side = PATCH_SIZES * face.box.size
        x, y, width, height = Box.around(*face.box.centre, side, side).intersection(Box.of(frame)).rounded()
        step = max(1, int(face.box.size / LARGEST_USEFUL_SIZE))
        patch = cv2.resize(frame[y : y + height, x : x + width], None, None, 1 / step, 1 / step, cv2.INTER_AREA)
        box = Box((face.box.x - x) / step, (face.box.y - y) / step, face.box.width / step, face.box.height / step)
        inside = Face(box, (face.landmarks - (x, y)) / step, face.score)
        return cls(time_s, face.box, patch, inside, face.box.share_inside(Box.of(frame)))

    @cached_property
    def thumbnail(self) -> Image:
        return crops.thumbnail(self.patch, self.face.landmarks)

    @cached_property
    def brightness(self) -> float:
        return float(cv2.mean(self.thumbnail[8:-4, 10:-10])[0])

    @cached_property
    def contrast(self) -> float:
        """The standard deviation of the grey levels of the inner face."""
        return float(cv2.meanStdDev(self.thumbnail[8:-4, 10:-10])[1].item()) + 0.5

    @cached_property
    def noise(self) -> float:
        """The sensor noise's standard deviation, by Immerkær's estimate, as a share of the contrast."""
        fine = cv2.sepFilter2D(crops.grey(self.patch), cv2.CV_32F, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
        return cv2.norm(fine, cv2.NORM_L1) / fine.size * math.sqrt(math.pi / 2) / 6 / self.contrast

    @property
    def wholeness(self) -> float:
        """1, or less for a face that is cut off or nearly in profile. The statistics hold too few of those to say."""
        return self.in_frame * min(1, max(0.4, 1.45 - abs(self.face.yaw)))

    @cached_property
    def cues(self) -> Array:
        """What the quality of a view is predicted from. The weights are among the background statistics."""
        smallness = 20 / min(max(self.box.size, 14), LARGEST_USEFUL_SIZE)
        detail = cv2.Laplacian(self.thumbnail, cv2.CV_32F)[8:-4, 10:-10]
        sharpness = min(cv2.norm(detail, cv2.NORM_L1) / detail.size / self.contrast, 0.7)
        noise, dimness = min(self.noise, 0.6), min(5 / self.contrast, 1.5)
        return np.array(
            [
                *(1, smallness, smallness**2),
                *(noise, noise * smallness, dimness, dimness * smallness),
                *(sharpness, sharpness**2, sharpness * noise),
                *(min(self.face.yaw**2, 1), 1 - self.face.score),
            ]
        )
