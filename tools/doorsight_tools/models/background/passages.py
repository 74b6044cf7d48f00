"""Walks photographs past cameras of every quality, so that the statistics hold for more than one doorway."""

from collections.abc import Iterator

import numpy as np

from doorsight.vision.faces import Box, Detector
from doorsight.vision.sighting import Sighting
from doorsight_tools.simulation.rendering import Sensor, paint

FRAME_S = 0.1


def random_sensor(rng: np.random.Generator) -> Sensor:
    dark = rng.random() < 0.4
    return Sensor(
        gain=rng.uniform(0.18, 0.5) if dark else rng.uniform(0.5, 1.15),
        noise=rng.uniform(2, 6) if dark else rng.uniform(1, 4),
        blur=rng.uniform(0.4, 1.1) * (2 if rng.random() < 0.1 else 1),
        grey=rng.random() < (0.7 if dark else 0.1),
        jpeg_quality=int(rng.integers(60, 96)),
    )


def walk(photo: Sighting, detector: Detector, smallest: float, rng: np.random.Generator) -> Iterator[Sighting]:
    """What the detector sees of someone who approaches for two to three seconds, or stands."""
    last = smallest * np.exp(rng.uniform(0.4, np.log(120 / smallest)))
    first = last if rng.random() < 0.15 else max(smallest, last / rng.uniform(1.3, 4))
    camera, wall, phase = random_sensor(rng), rng.integers(40, 200), rng.uniform(0, 7)
    for step, nearness in enumerate(np.linspace(1 / first, 1 / last, rng.integers(18, 30))):
        side, shrink = round(2.6 / nearness), 1 / nearness / photo.face.box.size
        scene = np.full((side, side, 3), wall, np.uint8)
        x, y = side / 2 + rng.random(2)
        target = Box.around(x, y, photo.face.box.width * shrink, photo.face.box.height * shrink)
        paint(scene, photo.patch, photo.face.box, target, 5 * np.sin(phase + step * 0.7))
        frame = camera.expose(scene, rng)
        if faces := [face for face in detector.follow(frame, target) if face.box.overlap(target) > 0.3]:
            yield Sighting.cut(frame, faces[0], step * FRAME_S)
