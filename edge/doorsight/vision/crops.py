"""Cutting faces out of frames. Training and the daemon both come through here."""

import math

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.base.images import grey
from doorsight.base.picture import Picture
from doorsight.vision.faces import Box, Pixels

PORTRAIT_SIDE = 112
PORTRAIT_LANDMARKS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
"""Where SFace expects the five landmarks."""

THUMBNAIL_SIDE = 48
THUMBNAIL_LANDMARKS = (PORTRAIT_LANDMARKS - (8, 16)) * THUMBNAIL_SIDE / 96
"""A little tighter than the portrait, since Gabor and DoG cannot learn to ignore the wall behind."""


def portrait(frame: Pixels, landmarks: Array) -> Image:
    """The upright colour crop that SFace reads."""
    return warp(frame, similarity(landmarks, PORTRAIT_LANDMARKS), (PORTRAIT_SIDE, PORTRAIT_SIDE), cv2.INTER_CUBIC)


def thumbnail(frame: Pixels, landmarks: Array) -> Image:
    """The upright grey crop that Gabor and DoG read."""
    return grey(warp(frame, similarity(landmarks, THUMBNAIL_LANDMARKS), (THUMBNAIL_SIDE, THUMBNAIL_SIDE)))


def window(frame: Pixels, box: Box, size: tuple[int, int], roll: float = 0) -> Image:
    """What `box` covers, once it is turned clockwise by `roll` radians, resampled to `size` (width, height)."""
    return warp(frame, _onto(box, size, roll), size)


def grey_window(frame: Pixels, box: Box, size: tuple[int, int], roll: float = 0) -> Image:
    """Like `window`, with no colour converted or resampled."""
    return warp(*_needed(Picture.of(frame), _onto(box, size, roll), size, colour=False), size)


def resampled(frame: Pixels, box: Box, size: tuple[int, int], colour: bool = True) -> Image:
    """A faster `window`, for a box inside the frame, which is rounded to whole pixels."""
    x, y, width, height = box.rounded()
    part = Picture.of(frame).region(slice(y, y + height), slice(x, x + width))
    resize = part.resized if colour else part.grey
    if width <= 2 * size[0]:
        return resize(size, cv2.INTER_LINEAR)
    # Halving is the only averaging that OpenCV has fast code for.
    return cv2.resize(resize((2 * size[0], 2 * size[1]), cv2.INTER_LINEAR), size, interpolation=cv2.INTER_AREA)


def _onto(box: Box, size: tuple[int, int], roll: float) -> Array:
    across, down, cos, sin = size[0] / box.width, size[1] / box.height, math.cos(roll), math.sin(roll)
    x, y = (middle - 0.5 for middle in box.centre)
    return np.array(
        [
            [across * cos, across * sin, (size[0] - 1) / 2 - across * (cos * x + sin * y)],
            [-down * sin, down * cos, (size[1] - 1) / 2 - down * (cos * y - sin * x)],
        ]
    )


def similarity(source: Array, target: Array) -> Array:
    """The 2×3 rotation, scale and shift that takes the `source` points nearest to `target`, in least squares."""
    z, w = ([complex(x, y) for x, y in points.tolist()] for points in (source, target))
    z_mean, w_mean = sum(z) / len(z), sum(w) / len(w)
    spread = sum(abs(point - z_mean) ** 2 for point in z) or 1
    turn = sum((a - z_mean).conjugate() * (b - w_mean) for a, b in zip(z, w, strict=True)) / spread or 1
    shift = w_mean - turn * z_mean
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def warp(frame: Pixels, transform: Array, size: tuple[int, int], interpolation: int = cv2.INTER_LINEAR) -> Image:
    """Like `warpAffine`, but a strong reduction averages the pixels that it would otherwise skip."""
    if isinstance(frame, Picture):
        frame, transform = _needed(frame, transform, size, colour=True)
    reduction = 1 / float(np.hypot(transform[0, 0], transform[0, 1]))
    oversample = min(8, int(reduction + 0.7))
    if oversample < 2:
        return cv2.warpAffine(frame, transform, size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE)
    finer = transform * oversample
    finer[:, 2] += (oversample - 1) / 2
    large = cv2.warpAffine(frame, finer, (size[0] * oversample, size[1] * oversample), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(large, size, interpolation=cv2.INTER_AREA)


def _needed(picture: Picture, transform: Array, size: tuple[int, int], colour: bool) -> tuple[Image, Array]:
    """The pixels that a warp reads, at no more than twice the detail that it keeps, and the transform from them."""
    (a, b, x), (c, d, y) = cv2.invertAffineTransform(transform).tolist()
    limits = []
    for start, across, down, length in ((y, c, d, picture.shape[0]), (x, a, b, picture.shape[1])):
        corners = [start + across * u + down * v for u in (-1, size[0]) for v in (-1, size[1])]
        first = min(max(math.floor(min(corners)) - 1, 0), length - 1)
        limits.append(slice(first, max(math.ceil(max(corners)) + 2, first + 1)))
    needed, step = picture.region(*limits), math.hypot(a, c) / 2
    rows, columns = needed.shape[:2]
    if step < 1.15:
        image = needed.bgr() if colour else needed.grey()
    else:
        reduced = math.ceil(columns / step), math.ceil(rows / step)
        image = (needed.resized if colour else needed.grey)(reduced, cv2.INTER_LINEAR)
    across, down = columns / image.shape[1], rows / image.shape[0]
    back = [[across, 0, limits[1].start + (across - 1) / 2], [0, down, limits[0].start + (down - 1) / 2], [0, 0, 1]]
    return image, transform @ back


def planes(image: Image) -> Array:
    """The 1 × 3 × rows × columns float tensor that both networks take."""
    return np.ascontiguousarray(image.transpose(2, 0, 1)[None], dtype=np.float32)
