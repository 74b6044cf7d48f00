"""Faces as the page shows them: enlarged, and brightened if they are dark."""

import math

import cv2
import numpy as np

from doorsight.base.arrays import Image
from doorsight.base.images import jpeg

SIDE, GOOD_LEVEL, MOST_GAIN = 224, 110, 8


def for_the_eye(portrait: Image) -> bytes:
    top, left = portrait.shape[0] // 4, portrait.shape[1] // 4
    level = max(1.0, float(portrait[top : top * 3 + 1, left : left * 3 + 1].mean()))
    if level < 0.8 * GOOD_LEVEL:
        # Gain restores the contrast, as far as the highlights allow, and a curve does the rest.
        gain = min(MOST_GAIN, GOOD_LEVEL / level, 255 / max(1.0, float(np.percentile(portrait, 99))))
        gamma = math.log(GOOD_LEVEL / 255) / math.log(level * gain / 255)
        curve = 255 * np.minimum(np.arange(256) * gain / 255, 1) ** gamma
        portrait = cv2.LUT(portrait, curve.astype(np.uint8))
    scale = SIDE / max(portrait.shape[:2])
    large = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    return jpeg(large, 85)
