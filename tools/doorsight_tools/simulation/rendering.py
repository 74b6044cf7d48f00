"""Paints photographs into frames as a door camera would see them, for the demo and the background statistics."""

from dataclasses import dataclass

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.base.images import grey, jpeg
from doorsight.vision import crops
from doorsight.vision.faces import Box


@dataclass(frozen=True)
class Sensor:
    gain: float = 1.0
    noise: float = 2.0
    """Standard deviation, in grey levels."""
    blur: float = 0.6
    """σ, in pixels."""
    grey: bool = False
    jpeg_quality: int = 90
    infrared: bool = False
    """Skin and lips reflect it alike, so a face is pale and flat. The red channel is the nearest to that."""

    def expose(self, scene: Image, rng: np.random.Generator) -> Image:
        image = cv2.GaussianBlur(scene, (0, 0), self.blur * rng.uniform(0.6, 1.4), sigmaY=self.blur)
        if self.infrared:
            image = cv2.merge([cv2.LUT(image[..., 2], (255 * np.linspace(0, 1, 256) ** 0.65).astype(np.uint8))] * 3)
        if self.grey:
            image = cv2.cvtColor(grey(image), cv2.COLOR_GRAY2BGR)
        grain = cv2.merge([rng.standard_normal(image.shape[:2], np.float32)] * 3)
        image = cv2.addWeighted(image, self.gain, grain, self.noise, 0, dtype=cv2.CV_8U)
        encoded = np.frombuffer(jpeg(image, self.jpeg_quality), np.uint8)
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def paint(scene: Image, photo: Image, face: Box, target: Box, roll_degrees: float = 0) -> None:
    """Blend the head at `face` in `photo` into `scene`, so that the face lands on `target`."""
    x, y, width, height = target.scaled(2).intersection(Box.of(scene)).rounded()
    if not width or not height:
        return
    transform: Array = cv2.getRotationMatrix2D(face.centre, roll_degrees, target.size / face.size)
    transform[:, 2] += np.subtract(target.centre, face.centre) - (x, y)
    head = crops.warp(photo, transform, (width, height))
    across = (np.arange(width, dtype=np.float32) + x - target.centre[0]) / (0.8 * target.width)
    down = (np.arange(height, dtype=np.float32) + y - target.centre[1]) / (0.8 * target.height)
    opacity = np.clip((1 - np.hypot(across, down[:, None])) * 8, 0, 1).astype(np.float32)
    behind = scene[y : y + height, x : x + width]
    behind[:] = cv2.blendLinear(head, behind, opacity, 1 - opacity)
