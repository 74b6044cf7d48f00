"""Walks photographs past cameras of every quality, so that the statistics hold for more than one doorway."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import av
import cv2
import numpy as np

from doorsight.base.arrays import Array, Image
from doorsight.vision.faces import Box, Detector, Face
from doorsight.vision.sighting import Sighting
from doorsight_tools.simulation.heads import Head, wearing
from doorsight_tools.simulation.rendering import Sensor, paint

FRAME_S = 0.1
COVER_SHARES = {"": 0.68, "eyes": 0.11, "mouth": 0.11, "brow": 0.04, "cheek": 0.04, "all": 0.02}
SMALLEST_SIZE, LARGEST_SIZE = 16, 100


def random_sensor(rng: np.random.Generator) -> Sensor:
    """By day, in the dark, or under an infrared lamp that washes a near face out."""
    day = Sensor(rng.uniform(0.5, 1.15), rng.uniform(1, 4), grey=rng.random() < 0.05)
    dark = Sensor(rng.uniform(0.18, 0.5), rng.uniform(2, 6), grey=rng.random() < 0.7)
    infrared = Sensor(rng.uniform(0.9, 1.5), rng.uniform(2, 5), grey=True, infrared=True)
    sensor = (day, dark, infrared)[rng.choice(3, p=(0.55, 0.3, 0.15))]
    blur = rng.uniform(0.4, 1.1) * (2 if rng.random() < 0.1 else 1)
    return replace(sensor, blur=blur, jpeg_quality=int(rng.integers(75, 98)))


@dataclass(frozen=True, eq=False)
class Passage:
    """Someone who approaches for two to three seconds, or stands."""

    cover: str
    frames: Sequence[Image]
    faces: Sequence[Face]
    """Where the face was drawn in each frame."""

    @classmethod
    def of(cls, photo: Sighting, rng: np.random.Generator) -> "Passage":
        cover = str(rng.choice(list(COVER_SHARES), p=list(COVER_SHARES.values())))
        frames, boxes = zip(*_film(wearing(photo, cover, rng) if cover else photo, rng), strict=True)
        shape = (photo.face.landmarks - photo.face.box.centre) / photo.face.box.size
        faces = [
            Face(box, (shape + rng.normal(0, 0.05, shape.shape)) * box.size + box.centre, rng.uniform(0.5, 0.85))
            for box in boxes
        ]
        return cls(cover, _through_h264(frames, rng), faces)

    def seen_by(self, detector: Detector) -> Iterator[Sighting]:
        for step, (frame, drawn) in enumerate(zip(self.frames, self.faces, strict=True)):
            found = [face for face in detector.follow(frame, drawn.box) if face.box.overlap(drawn.box) > 0.3]
            # Detectors take some real backs of heads for faces, but hardly ever a drawn one.
            if found or self.cover == "all":
                yield Sighting.cut(frame, found[0] if found else drawn, step * FRAME_S)


def _film(photo: Sighting, rng: np.random.Generator) -> Iterator[tuple[Image, Box]]:
    last = SMALLEST_SIZE * np.exp(rng.uniform(0.4, np.log(LARGEST_SIZE / SMALLEST_SIZE)))
    first = last if rng.random() < 0.15 else max(SMALLEST_SIZE, last / rng.uniform(1.3, 4))
    steps, side = rng.integers(18, 30), 16 * int(np.ceil(2.4 * last / 16))
    wall = cv2.resize(rng.normal(rng.uniform(50, 190), 25, (5, 5, 1)) * rng.uniform(0.85, 1.15, 3), (side, side))
    head, sensor, shutter = Head(photo), random_sensor(rng), rng.exponential(0.025)
    # Yaw, pitch, smile, gape and roll each swing at their own pace.
    swings = rng.uniform(0, (0.55, 0.25, 1, 1, 8)) * np.sin(
        rng.uniform(0, 7, 5) + np.arange(steps)[:, None] * rng.uniform(0.15, 0.7, 5)
    )
    for nearness, (*pose, roll) in zip(np.linspace(1 / first, 1 / last, steps), swings.tolist(), strict=True):
        scene, shrink = np.clip(wall, 0, 255).astype(np.uint8), 1 / nearness / photo.face.box.size
        x, y = side / 2 + rng.random(2) + roll / nearness / 80
        target = Box.around(x, y, photo.face.box.width * shrink, photo.face.box.height * shrink)
        paint(scene, head.posed(*pose), photo.face.box, target, roll)
        yield sensor.expose(_smeared(scene, rng.normal(0, shutter * target.size, 2)), rng), target


def _smeared(image: Image, travel: Array) -> Image:
    """Motion blur: `travel` is how far the face moves while the shutter is open, in pixels."""
    reach = int(np.abs(travel).max() / 2) + 1
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    np.add.at(kernel, tuple(np.rint(reach + np.linspace(-0.5, 0.5, 4 * reach)[:, None] * travel).astype(int).T), 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def _through_h264(frames: Sequence[Image], rng: np.random.Generator) -> Sequence[Image]:
    """A network camera compresses, and a Pi's own does not."""
    if rng.random() < 0.35:
        return frames
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    assert isinstance(encoder, av.VideoCodecContext) and isinstance(decoder, av.VideoCodecContext)
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.thread_count, decoder.thread_count = "yuv420p", Fraction(1, 10), 1, 1
    encoder.options = {"qp": str(rng.integers(20, 33)), "preset": "veryfast", "tune": "zerolatency"}
    pictures = [av.VideoFrame.from_ndarray(frame, "bgr24") for frame in frames]
    packets = [packet for picture in [*pictures, None] for packet in encoder.encode(picture)]
    return [picture.to_ndarray(format="bgr24") for packet in [*packets, None] for picture in decoder.decode(packet)]
