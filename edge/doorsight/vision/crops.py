"""Cutting faces out of frames. Training and the daemon both come through here."""

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.vision.faces import Box

PORTRAIT_SIDE = 112
PORTRAIT_LANDMARKS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
"""Where SFace expects the five landmarks."""

THUMBNAIL_SIDE = 48
THUMBNAIL_LANDMARKS = (PORTRAIT_LANDMARKS - (8, 16)) * THUMBNAIL_SIDE / 96
"""A little tighter than the portrait, since Gabor and DoG cannot learn to ignore the wall behind."""


def grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def portrait(frame: Image, landmarks: Array) -> Image:
    """The upright colour crop that SFace reads."""
    return warp(frame, similarity(landmarks, PORTRAIT_LANDMARKS), (PORTRAIT_SIDE, PORTRAIT_SIDE), cv2.INTER_CUBIC)


def thumbnail(frame: Image, landmarks: Array) -> Image:
    """The upright grey crop that Gabor and DoG read."""
    return grey(warp(frame, similarity(landmarks, THUMBNAIL_LANDMARKS), (THUMBNAIL_SIDE, THUMBNAIL_SIDE)))


def window(frame: Image, box: Box, size: tuple[int, int]) -> Image:
    """What `box` covers, resampled to `size` (width, height)."""
    across, down = size[0] / box.width, size[1] / box.height
    shift_x, shift_y = (0.5 - box.x) * across - 0.5, (0.5 - box.y) * down - 0.5
    return warp(frame, np.array([[across, 0, shift_x], [0, down, shift_y]]), size)


def similarity(source: Array, target: Array) -> Array:
    """The 2×3 rotation, scale and shift that takes the `source` points nearest to `target`, in least squares."""
    z, w = ([complex(x, y) for x, y in points.tolist()] for points in (source, target))
    z_mean, w_mean = sum(z) / len(z), sum(w) / len(w)
    spread = sum(abs(point - z_mean) ** 2 for point in z) or 1
    turn = sum((a - z_mean).conjugate() * (b - w_mean) for a, b in zip(z, w, strict=True)) / spread or 1
    shift = w_mean - turn * z_mean
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def warp(frame: Image, transform: Array, size: tuple[int, int], interpolation: int = cv2.INTER_LINEAR) -> Image:
    """Like `warpAffine`, but a strong reduction averages the pixels that it would otherwise skip."""
    reduction = 1 / float(np.hypot(transform[0, 0], transform[0, 1]))
    oversample = min(8, int(reduction + 0.7))
    if oversample < 2:
        return cv2.warpAffine(frame, transform, size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE)
    finer = transform * oversample
    finer[:, 2] += (oversample - 1) / 2
    large = cv2.warpAffine(frame, finer, (size[0] * oversample, size[1] * oversample), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(large, size, interpolation=cv2.INTER_AREA)


def planes(image: Image) -> Array:
    """The 1 × 3 × rows × columns float tensor that both networks take."""
    return np.ascontiguousarray(image.transpose(2, 0, 1)[None], dtype=np.float32)
