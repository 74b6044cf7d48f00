"""Makes the best portrait it can from the last few sightings of a face."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.base.images import grey
from doorsight.vision import crops
from doorsight.vision.faces import Detector
from doorsight.vision.features.registration import registration
from doorsight.vision.sighting import Sighting

FUSED_SIGHTINGS, FUSED_SPAN_S = 5, 0.65
CLEAN_NOISE = 0.07
"""A face that is no noisier gains nothing from its neighbours in time."""
_HALF, _MARGIN = crops.PORTRAIT_SIDE // 2, 6
_TO_HALF = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])


def restored_portrait(sightings: Sequence[Sighting], detector: Detector) -> Image:
    """The last sighting, aligned. If it is noisy, earlier ones are registered to it and averaged in.

    Registration is by the pixels: landmarks jitter too much, and averaging by them alone blurs the face.
    """
    last = sightings[-1]
    landmarks = detector.refine(last.patch, last.face).landmarks
    layers = [crops.portrait(last.patch, landmarks)]
    template = _halved(layers[0])
    layers += [layer for one in fusable(sightings) if (layer := _registered(one, template)) is not None]
    fused = np.array(np.mean(layers, axis=0, dtype=np.float32) + 0.5, np.uint8)
    enlargement = math.hypot(*crops.similarity(landmarks, crops.PORTRAIT_LANDMARKS)[0, :2])
    return _filtered(fused, last.noise / math.sqrt(len(layers)), enlargement)


def view_cues(sightings: Sequence[Sighting]) -> Array:
    """The quality cues of the portrait that these sightings would give: half the last's, half those fused with it."""
    earlier = [one.cues for one in fusable(sightings)]
    cues: Array = (sightings[-1].cues + sum(earlier) / len(earlier)) / 2 if earlier else sightings[-1].cues
    return cues


def fusable(sightings: Sequence[Sighting]) -> list[Sighting]:
    last = sightings[-1]
    if last.noise <= CLEAN_NOISE:
        return []
    return [one for one in sightings[-FUSED_SIGHTINGS:-1] if last.time_s - one.time_s <= FUSED_SPAN_S]


def _halved(portrait: Image) -> Image:
    return cv2.resize(grey(portrait), (_HALF, _HALF), interpolation=cv2.INTER_AREA)


def _registered(sighting: Sighting, template: Image) -> Image | None:
    """This sighting's portrait laid exactly over `template`, or None if the face has turned or changed."""
    rough = np.vstack([crops.similarity(sighting.face.landmarks, crops.PORTRAIT_LANDMARKS), (0, 0, 1)])
    moving = crops.warp(sighting.grey, _TO_HALF[:2] @ rough, (_HALF, _HALF))
    if (correction := registration(template, moving, _MARGIN, smoothing=5)) is None:
        return None
    exact = np.linalg.inv(_TO_HALF) @ correction @ _TO_HALF @ rough
    return crops.warp(sighting.patch, exact[:2], (crops.PORTRAIT_SIDE, crops.PORTRAIT_SIDE), cv2.INTER_CUBIC)


def _filtered(portrait: Image, noise: float, enlargement: float) -> Image:
    """Smooth what noise is left or, where there is next to none, undo some of an enlargement's softness."""
    if noise > CLEAN_NOISE:
        return cv2.GaussianBlur(portrait, (0, 0), min(1.6 * math.sqrt(noise - CLEAN_NOISE) * enlargement + 0.1, 2.5))
    if enlargement < 2:
        return portrait
    amount = 1 - noise / CLEAN_NOISE
    return cv2.addWeighted(portrait, 1 + amount, cv2.GaussianBlur(portrait, (0, 0), 0.8 * enlargement), -amount, 0)
