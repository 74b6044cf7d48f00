"""One face in one frame, and the cheap measurements that say how much it is worth."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.base.images import grey
from doorsight.base.picture import Picture
from doorsight.events import Reason
from doorsight.vision import crops
from doorsight.vision.faces import Box, Face, Pixels

PATCH_BOXES = 2.7
"""What MiniFASNet reads, in face boxes."""
LARGEST_USEFUL_SIZE = 120
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Sighting:
    time_s: float
    box: Box
    """In the pixels of the frame."""
    patch: Image
    """A copy of the face and its surroundings, so that the frame need not be kept."""
    patch_box: Box
    """Where the patch was in the frame. It is moved to stay inside."""
    face: Face
    """In the pixels of `patch`."""

    @classmethod
    def cut(cls, frame: Pixels, face: Face, time_s: float = 0) -> "Sighting":
        x, y, width, height = place = _inside(face.box.scaled(PATCH_BOXES), frame.shape)
        step = max(1, int(face.box.size / LARGEST_USEFUL_SIZE))
        part = Picture.of(frame).region(slice(y, y + height), slice(x, x + width))
        patch = part.resized(
            (max(1, width // step), max(1, height // step)), cv2.INTER_AREA if step > 1 else cv2.INTER_LINEAR
        )
        box = Box(*(side / step for side in face.box.moved(-x, -y)))
        return cls(time_s, face.box, patch, Box(*place), Face(box, (face.landmarks - (x, y)) / step, face.score))

    @property
    def in_frame(self) -> float:
        """The share of the face that the frame's edge does not cut off."""
        return self.box.share_inside(self.patch_box)

    @property
    def is_whole(self) -> bool:
        """The last detections of someone who leaves are scraps of a head, with boxes that say little of the face."""
        return self.face.score >= 0.7 and self.in_frame > 0.9

    def surroundings(self) -> Image:
        """As much of the patch as has the shape of the face's box."""
        rows, columns = self.patch.shape[:2]
        box = self.face.box
        x, y, width, height = _inside(box.scaled(min(columns / box.width, rows / box.height)), (rows, columns))
        return self.patch[y : y + height, x : x + width]

    @cached_property
    def grey(self) -> Image:
        return grey(self.patch)

    @cached_property
    def thumbnail(self) -> Image:
        return crops.thumbnail(self.grey, self.face.landmarks)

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
        x, y, width, height = _inside(self.face.box.scaled(2), self.grey.shape)
        fine = cv2.sepFilter2D(
            self.grey[y : y + height, x : x + width], cv2.CV_32F, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE
        )
        return cv2.norm(fine, cv2.NORM_L1) / fine.size * math.sqrt(math.pi / 2) / 6 / self.contrast

    @cached_property
    def sharpness(self) -> float:
        detail = cv2.Laplacian(self.thumbnail, cv2.CV_32F)[8:-4, 10:-10]
        return float(min(cv2.norm(detail, cv2.NORM_L1) / detail.size / self.contrast, 0.7))

    @cached_property
    def cues(self) -> Array:
        """What a view's quality and cover are predicted from. The weights are among the background statistics."""
        smallness = 20 / min(max(self.box.size, 14), LARGEST_USEFUL_SIZE)
        noise, dimness, sharpness = min(self.noise, 0.6), min(5 / self.contrast, 1.5), self.sharpness
        measures = [
            *(1, smallness, smallness**2),
            *(noise, noise * smallness, dimness, dimness * smallness),
            *(sharpness, sharpness**2, sharpness * noise),
            *(min(self.face.yaw**2, 1), 1 - self.face.score, (self.brightness / 255) ** 4),
        ]
        return np.concatenate([measures, layout(self.thumbnail, self.brightness, self.contrast)])

    def shortcoming(self) -> Reason:
        """What to tell a household whose visitor got no verdict from this. It decides nothing."""
        if self.brightness < 40 or self.noise > 0.2:
            return "too_dark"
        if self.box.width < 36:
            return "too_small"
        if abs(self.face.yaw) > 0.55 or not self.is_whole:
            return "turned_away"
        return "blurred" if self.sharpness < 0.15 else "ambiguous"


def layout(thumbnail: Image, brightness: float, contrast: float) -> Array:
    """Where the face is light and where it has detail, on a coarse grid folded along the nose. Covers show in this."""
    levels = (thumbnail.astype(np.float32) - np.float32(brightness)) / np.float32(contrast)
    detail = np.abs(cv2.Laplacian(cv2.GaussianBlur(levels, (0, 0), 1), -1))
    planes = cv2.merge([np.tanh(levels / 2), np.sqrt(detail / (detail.mean() + 1e-3))])
    grid = cv2.resize(planes, (6, 8), interpolation=cv2.INTER_AREA)
    folded: Array = (grid[:, :3] + grid[:, :2:-1]).ravel() / 2
    return folded


def _inside(box: Box, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Moved, and if need be cut, to lie within an image."""
    x, y, width, height = box.rounded()
    width, height = min(max(width, 1), shape[1]), min(max(height, 1), shape[0])
    return min(max(x, 0), shape[1] - width), min(max(y, 0), shape[0] - height), width, height
