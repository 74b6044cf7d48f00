"""A frame as its decoder left it. Only the parts that are asked for are ever converted."""

import copy
import math
from functools import cache, cached_property

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.base.images import grey

BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
"""The shares of red and blue in luma."""
TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}

Window = tuple[int, int, int, int]
"""Top, bottom, left and right."""


class Picture:
    """Has `shape` and is sliced as an upright blue-green-red array with square pixels would be.

    What it returns may share memory with the decoder, so copy that before drawing on it.
    """

    ndim = 3

    def __init__(self, *planes: Image, matrix: tuple[float, float] = BT601, full_range: bool = True) -> None:
        """`planes` is one blue-green-red or grey array; or Y, U and V, with any chroma subsampling."""
        self._planes, self._matrix, self._full_range = planes, matrix, full_range
        self._stored = self._size = planes[0].shape[0], planes[0].shape[1]
        self._window: Window = (0, self._size[0], 0, self._size[1])  # once stretched to `_size`, before the turn
        self._degrees = 0

    @staticmethod
    def of(frame: "Picture | Image") -> "Picture":
        return frame if isinstance(frame, Picture) else Picture(frame)

    @property
    def shape(self) -> tuple[int, int, int]:
        top, bottom, left, right = self._window
        return (right - left, bottom - top, 3) if self._degrees % 180 else (bottom - top, right - left, 3)

    @cached_property
    def luma(self) -> Image:
        """The grey plane, as stored: video's black is 16. No copy, unless the picture is turned, stretched or BGR."""
        return self._turn(grey(self._stretch(self._cut(0, self._source()))))

    def __getitem__(self, key: slice | tuple[slice, slice]) -> Image:
        return self.region(*key if isinstance(key, tuple) else (key, slice(None))).bgr()

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Image:
        return np.array(self.bgr(), dtype) if copy else np.asarray(self.bgr(), dtype)

    def bgr(self) -> Image:
        source = top, bottom, left, right = self._source()
        if 0 in self.shape:
            return np.zeros(self.shape, np.uint8)
        planes = [self._cut(index, source) for index in range(len(self._planes))]
        if len(planes) > 1:
            down, across = self._subsampling(1)
            for index in (1, 2):
                spread = cv2.resize(planes[index], None, fx=across, fy=down, interpolation=cv2.INTER_NEAREST)
                planes[index] = spread[top % down :, left % across :][: bottom - top, : right - left]
        return self._turn(self._stretch(self._convert(planes)))

    def resized(self, size: tuple[int, int], interpolation: int = cv2.INTER_AREA) -> Image:
        """Blue-green-red at `size` (width, height). It is resampled first, so a small result costs little."""
        planes = [self._resample(index, size, interpolation) for index in range(len(self._planes))]
        return self._turn(self._convert(planes))

    def grey(self, size: tuple[int, int] | None = None, interpolation: int = cv2.INTER_AREA) -> Image:
        """Grey from 0 to 255, at `size` (width, height) or at its own."""
        plane = self._turn(grey(self._resample(0, size, interpolation))) if size else self.luma
        return plane if self._full_range else _expand(plane)

    def region(self, rows: slice, columns: slice) -> "Picture":
        """Like `picture[rows, columns]`, but nothing is converted yet."""
        height, width, _ = self.shape
        (top, bottom, down), (left, right, across) = rows.indices(height), columns.indices(width)
        if (down, across) != (1, 1):
            raise ValueError("a picture cannot be sliced with a step")
        bottom, right = max(top, bottom), max(left, right)
        for _ in range(self._degrees // 90):
            top, bottom, left, right, height, width = width - right, width - left, top, bottom, width, height
        part, (y, _, x, _) = self._copy(), self._window
        part._window = (y + top, y + bottom, x + left, x + right)
        return part

    def turned(self, degrees: int) -> "Picture":
        """Clockwise, by a multiple of 90."""
        turned = self._copy()
        turned._degrees = (self._degrees + degrees) % 360
        return turned

    def with_aspect(self, aspect: float) -> "Picture":
        """The whole frame, with `aspect` as its width over its height before any turn. No side shrinks."""
        (rows, columns), whole = self._size, self._copy()
        whole._size = max(rows, round(columns / aspect)), max(columns, round(rows * aspect))
        whole._window = (0, whole._size[0], 0, whole._size[1])
        return whole

    def one_field(self) -> "Picture":
        """The same shape, made from the even rows alone."""
        field = self._copy()
        field._planes = tuple(plane[::2] for plane in self._planes)
        field._stored = len(field._planes[0]), self._stored[1]
        return field

    def _copy(self) -> "Picture":
        other = copy.copy(self)
        other.__dict__.pop("luma", None)
        return other

    def _source(self, margin: int = 1) -> Window:
        """The stored pixels that the window is made from."""
        if self._size == self._stored:
            return self._window
        top, bottom, left, right = self._window
        (rows, columns), (height, width) = self._stored, self._size
        return (
            max(0, top * rows // height - margin),
            min(rows, math.ceil(bottom * rows / height) + margin),
            max(0, left * columns // width - margin),
            min(columns, math.ceil(right * columns / width) + margin),
        )

    def _subsampling(self, index: int) -> tuple[int, int]:
        rows, columns = self._planes[index].shape[:2]
        return -(-self._stored[0] // rows), -(-self._stored[1] // columns)

    def _cut(self, index: int, source: Window) -> Image:
        (top, bottom, left, right), (down, across) = source, self._subsampling(index)
        return self._planes[index][top // down : -(-bottom // down), left // across : -(-right // across)]

    def _resample(self, index: int, size: tuple[int, int], interpolation: int) -> Image:
        unturned = (size[1], size[0]) if self._degrees % 180 else size
        plane = self._cut(index, self._source(margin=0))
        if interpolation == cv2.INTER_AREA:
            return _averaged(plane, *unturned)
        return cv2.resize(plane, unturned, interpolation=interpolation)

    def _stretch(self, image: Image) -> Image:
        if self._size == self._stored:
            return image
        (top, bottom, left, right), (y, _, x, _) = self._window, self._source()
        down, across = self._stored[0] / self._size[0], self._stored[1] / self._size[1]
        back = np.array([[across, 0, (left + 0.5) * across - 0.5 - x], [0, down, (top + 0.5) * down - 0.5 - y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, back, (right - left, bottom - top), flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def _turn(self, image: Image) -> Image:
        return cv2.rotate(image, TURNS[self._degrees]) if self._degrees else image

    def _convert(self, planes: list[Image]) -> Image:
        if len(planes) > 1:
            return cv2.transform(cv2.merge(planes), _yuv_to_bgr(self._matrix, self._full_range))
        if planes[0].ndim == 3:
            return planes[0]
        return cv2.cvtColor(planes[0] if self._full_range else _expand(planes[0]), cv2.COLOR_GRAY2BGR)


def _averaged(image: Image, width: int, height: int) -> Image:
    """Nearly `INTER_AREA`, and several times as fast: linear steps of at most two skip no pixel."""
    rows, columns = image.shape[:2]
    across, down = max(1, columns // width).bit_length(), max(1, rows // height).bit_length()
    for step in range(1, max(across, down) + 1):
        size = width << max(0, across - step), height << max(0, down - step)
        if size != image.shape[1::-1]:
            image = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    return image


def _expand(luma: Image) -> Image:
    return cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)


@cache
def _yuv_to_bgr(matrix: tuple[float, float], full_range: bool) -> Array:
    red, blue = matrix
    to_blue, to_red, green = 2 * (1 - blue), 2 * (1 - red), 1 - red - blue
    linear = np.array([[1, to_blue, 0], [1, -to_blue * blue / green, -to_red * red / green], [1, 0, to_red]])
    if not full_range:
        linear *= (255 / 219, 255 / 224, 255 / 224)
    return np.column_stack([linear, -linear @ (0 if full_range else 16, 128, 128)])
