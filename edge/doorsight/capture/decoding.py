"""Packets to pictures, through PyAV, for files and streams alike."""

import math
from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, Colorspace

from doorsight.base.arrays import Image
from doorsight.base.picture import BT601, BT709, BT2020, Picture
from doorsight.errors import DoorsightError

if TYPE_CHECKING:
    Packet = av.Packet[av.VideoStream]
else:
    Packet = av.Packet

PLANAR = {f"yuv{full}{subsampling}p" for full in ("", "j") for subsampling in (411, 420, 422, 440, 444)} | {"gray"}
MATRICES = {int(Colorspace.ITU709): BT709, int(Colorspace.BT2020): BT2020}
"""Anything else is read as BT.601, as FFmpeg reads it."""
MOST_STRETCH = 4
NEAR = 0.6
"""A frame is spared if another lies within this share of the wanted period."""


def open_container(name: str, options: Mapping[str, str], timeout: tuple[float, float] | None = None) -> InputContainer:
    """PyAV's errors quote `name`, which may hold a password: show only their `strerror`. Its logging is off."""
    return av.open(name, options=dict(options), timeout=timeout, metadata_errors="ignore")


class Decoder:
    def __init__(self, container: InputContainer, name: str) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream):
            raise DoorsightError(f"{name} holds no video")
        if stream.codec_context is None:
            raise DoorsightError(f"{name} is in a video format that cannot be decoded; use H.264, H.265 or MJPEG")
        self.stream, self._codec = stream, stream.codec_context
        self.damaged = 0
        self._codec.thread_count = 1  # each further thread holds back a frame, and its memory
        self._stands_alone = self._codec.codec.intra_only
        # The container's word on the shape of pixels beats the codec's, which can change in mid-stream.
        tagged = stream.sample_aspect_ratio
        self._pixel_aspect = tagged if tagged != self._codec.sample_aspect_ratio else None
        self._degrees: int | None = None
        self._demanded_s: deque[float] = deque(maxlen=8)

    def decode(self, packet: Packet, time_s: float | None, period_s: float, spare: bool = False) -> list[av.VideoFrame]:
        """Spares the packet if told to, or if it is not needed for a frame every `period_s`.

        Frames that others refer to are always decoded. They come first in the stream, so they are the ones demanded.
        """
        spare |= time_s is not None and any(abs(time_s - other_s) < NEAR * period_s for other_s in self._demanded_s)
        if spare and self._stands_alone:
            return []
        if not spare and time_s is not None:
            self._demanded_s.append(time_s)
        self._codec.skip_frame = "NONREF" if spare else "DEFAULT"
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.damaged += 1
            return []
        self.damaged += packet.is_corrupt or any(frame.is_corrupt for frame in frames)
        return frames

    def picture(self, frame: av.VideoFrame) -> Picture:
        """As a player would show it. For the usual formats it shares the frame's memory."""
        if self._degrees is None:
            self._degrees = _degrees(frame)
        picture = _picture(frame)
        pixel_aspect = float(self._pixel_aspect or self._codec.sample_aspect_ratio or 1)
        combed = frame.interlaced_frame and _is_combed(picture.luma)
        if pixel_aspect != 1 and 1 / MOST_STRETCH <= pixel_aspect <= MOST_STRETCH:
            picture = picture.with_aspect(pixel_aspect * frame.width / frame.height)
        return (picture.one_field() if combed else picture).turned(self._degrees)


def _picture(frame: av.VideoFrame) -> Picture:
    if frame.format.is_rgb or frame.format.has_palette:
        return Picture(frame.to_ndarray(format="bgr24", threads=1))
    if frame.format.name not in PLANAR:
        frame = frame.reformat(format="yuv420p", threads=1)
    planes = (np.asarray(memoryview(plane)).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes)
    full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith(("yuvj", "gray"))
    return Picture(*planes, matrix=MATRICES.get(frame.colorspace, BT601), full_range=full_range)


def _degrees(frame: av.VideoFrame) -> int:
    """From where the display matrix sends "down". `frame.rotation` takes a mirror for a half turn."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 0
    _, right_to_down, _, _, down_to_down, *_ = np.frombuffer(matrix, np.int32).tolist()
    return 90 * round(math.atan2(right_to_down, down_to_down) / (math.pi / 2))


def _is_combed(luma: Image) -> bool:
    """Whether something moved between the two fields: somewhere, rows are more like the next but one than the next.

    Many cameras mark every frame as interlaced, and a frame without combing is twice as sharp left whole.
    """
    columns = np.ascontiguousarray(luma[:, ::4])
    if min(columns.shape) < 16:
        return False
    steps = cv2.absdiff(columns[:-1], columns[1:])
    excess = np.minimum(steps[:-1], steps[1:]).astype(np.int16) - cv2.absdiff(columns[:-2], columns[2:])
    return bool(cv2.blur(excess, (8, 16)).max() > 3)
