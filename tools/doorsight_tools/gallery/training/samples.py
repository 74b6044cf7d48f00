"""What training keeps of one face in one picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.recognition.background import Background
from doorsight.recognition.views import View
from doorsight.vision import crops
from doorsight.vision.engine import Engine
from doorsight.vision.faces import Box, Face
from doorsight.vision.sighting import Sighting
from doorsight_tools.simulation.heads import wearing
from doorsight_tools.simulation.rendering import Sensor


@dataclass(frozen=True)
class Augmentation:
    """A way in which the door may see someone. Copies degraded like this bring a phone's photograph nearer to that."""

    side: int
    sensor: Sensor
    weight: float
    """In a person's template, where the photograph itself has 1."""
    mirrored: bool = False
    cover: str = ""


AUGMENTATIONS = (
    Augmentation(40, Sensor(gain=0.35, noise=1.5, blur=0.9, grey=True), 0.4, mirrored=True),
    Augmentation(28, Sensor(gain=0.9, noise=1, blur=0.7), 0.4),
    Augmentation(64, Sensor(gain=0.9, noise=1), 0.2, mirrored=True, cover="eyes"),
)


@dataclass(frozen=True, eq=False)
class Sample:
    """Features as the engine gives them, before whitening."""

    frame: Array
    view: Array
    cues: Array
    augmented_views: Array
    augmented_cues: Array
    """A row for each of `AUGMENTATIONS`."""
    door_quality: float | None = None
    """What the daemon rated a view from the door. Its enlarged and smoothed crop would rate far higher."""

    @classmethod
    def of(cls, sighting: Sighting, portrait: Image, engine: Engine, door_quality: float | None = None) -> "Sample":
        copies = [_augmented(portrait, augmentation) for augmentation in AUGMENTATIONS if door_quality is None]
        return cls(
            engine.frame_features(sighting.thumbnail),
            engine.view_features(portrait),
            sighting.cues,
            np.array([engine.view_features(crops.portrait(copy.patch, copy.face.landmarks)) for copy in copies]),
            np.array([copy.cues for copy in copies]),
            door_quality,
        )

    def as_view(self, background: Background) -> View:
        return background.view(self.view, self.cues, self.door_quality)

    def as_augmented_views(self, background: Background) -> list[View]:
        """A view from the door is degraded already, so it stands for its own copies."""
        if self.door_quality is not None:
            return [self.as_view(background)] * len(AUGMENTATIONS)
        return [background.view(*copy) for copy in zip(self.augmented_views, self.augmented_cues, strict=True)]

    def quality(self, background: Background) -> float:
        return min(self.as_view(background).quality, 1)


def portrait_sighting(portrait: Image) -> Sighting:
    """Of a face that is aligned already, at any size."""
    scale = len(portrait) / crops.PORTRAIT_SIDE
    box = Box(*(scale * side for side in (16, 4, 80, 104)))
    return Sighting.cut(portrait, Face(box, (crops.PORTRAIT_LANDMARKS + 0.5) * scale - 0.5, 0.9))


def _augmented(portrait: Image, augmentation: Augmentation) -> Sighting:
    rng, portrait = np.random.default_rng(0), cv2.flip(portrait, 1) if augmentation.mirrored else portrait
    if augmentation.cover:
        portrait = wearing(portrait_sighting(portrait), augmentation.cover, rng).patch
    small = cv2.resize(portrait, (augmentation.side, augmentation.side), interpolation=cv2.INTER_AREA)
    return portrait_sighting(augmentation.sensor.expose(small, rng))
