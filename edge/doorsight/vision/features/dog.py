"""Howell and Buxton's difference-of-Gaussians input."""

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image, unit

SIDE, MASK = 25, 5
GREY_LEVELS = 64
SIGMA, SIGMA_RATIO = 0.4 * MASK / 2, 1.6
"""The paper's scale of 0.4 is taken as a share of the mask's radius."""


def zero_crossings(face: Image) -> Array:
    """The sign of the DoG response, which changes at each zero-crossing: 21×21 = 441 values."""
    small = cv2.resize(face, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    levels = np.rint(cv2.normalize(small, small, 0, GREY_LEVELS - 1, cv2.NORM_MINMAX))
    centre, surround = (cv2.GaussianBlur(levels, (MASK, MASK), sigma) for sigma in (SIGMA, SIGMA * SIGMA_RATIO))
    margin = MASK // 2
    positive = (centre - surround)[margin:-margin, margin:-margin] > 1e-4
    return unit(np.where(positive, np.float32(1), np.float32(-1)).ravel())
