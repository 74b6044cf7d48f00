"""What training keeps of one face in one picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.recognition.background import Background
from doorsight.vision.engine import Engine
from doorsight.vision.sighting import Sighting
from doorsight_tools.simulation.rendering import Sensor

_NIGHT_CAMERA = Sensor(gain=0.35, noise=1.5, blur=0.9, grey=True)
_NIGHT_SIDE = 40


@dataclass(frozen=True, eq=False)
class Sample:
    """Features as the engine gives them, before whitening."""

    frame: Array
    view: Array
    night_view: Array
    """Of a small, dark, grey and mirrored copy, which brings a phone's photograph nearer to what the door sees."""
    cues: Array
    door_quality: float | None = None
    """What the daemon rated a view from the door. Its enlarged and smoothed crop would rate far higher."""

    def quality(self, background: Background) -> float:
        return background.quality(self.cues) if self.door_quality is None else self.door_quality

    @classmethod
    def of(cls, sighting: Sighting, portrait: Image, engine: Engine) -> "Sample":
        views = engine.view_features(portrait), engine.view_features(_by_night(portrait))
        return cls(engine.frame_features(sighting.thumbnail), *views, sighting.cues)


def _by_night(portrait: Image) -> Image:
    small = cv2.resize(portrait[:, ::-1], (_NIGHT_SIDE, _NIGHT_SIDE), interpolation=cv2.INTER_AREA)
    dark = _NIGHT_CAMERA.expose(small, np.random.default_rng(0))
    return cv2.resize(dark, portrait.shape[:2], interpolation=cv2.INTER_CUBIC)
