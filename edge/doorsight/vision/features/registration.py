"""Lays one picture of a face over another by their pixels. Landmarks jitter too much for that."""

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image

LEAST_CORRELATION = 0.88
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)


def registration(fixed: Image, moving: Image, margin: int, smoothing: int) -> Array | None:
    """The 3×3 affine transform that takes `moving` onto `fixed`, but for a margin. None if the face has changed."""
    inset = np.array([[1, 0, margin], [0, 1, margin], [0, 0, 1]], np.float32)
    inner = fixed[margin:-margin, margin:-margin]
    try:
        correlation, found = cv2.findTransformECC(
            inner, moving, inset[:2].copy(), cv2.MOTION_AFFINE, _STOP, np.ones(moving.shape, np.uint8), smoothing
        )
    except cv2.error:  # how OpenCV says that the images do not correlate
        return None
    return inset @ np.linalg.inv(np.vstack([found, (0, 0, 1)])) if correlation >= LEAST_CORRELATION else None
