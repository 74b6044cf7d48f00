"""How much of the scene the gate hands to the detector."""

import cv2
import numpy as np
import pytest

from doorsight.vision.faces import Box
from doorsight.vision.tracking.motion import MotionGate
from doorsight_tools.simulation.demo.scene import hallway

SCENE = cv2.resize(hallway(), (640, 480))


def noise(frame, t, rng):
    return cv2.add(frame, np.roll(GRAIN, rng.integers(400), 0), dtype=cv2.CV_8U)


def exposure(frame, t, rng):
    return cv2.convertScaleAbs(frame, alpha=0.8 + 0.25 * np.sin(t))


def rain(frame, t, rng):
    for x, y in rng.integers((640, 480), size=(300, 2)).tolist():
        cv2.line(frame, (x, y), (x + 3, y + 25), (200, 200, 200))
    return frame


def leaves(frame, t, rng):
    for x, y in (LEAVES + rng.normal(0, 3, LEAVES.shape)).astype(int).tolist():
        cv2.circle(frame, (x, y), 7, (30, 90, 40), cv2.FILLED)
    return frame


GRAIN = np.random.default_rng(0).normal(0, 8, (480, 640, 1)).repeat(3, 2).astype(np.int16)
LEAVES = np.random.default_rng(0).uniform(0, (250, 480), (200, 2))


@pytest.mark.parametrize("disturbance", [noise, exposure, rain, leaves])
def test_weather_costs_little_and_hides_nobody(disturbance):
    gate, rng, searched, head = MotionGate(), np.random.default_rng(0), [], Box(400, 150, 30, 40)
    for number in range(420):
        frame = SCENE.copy()
        if number >= 403:
            cv2.rectangle(frame, head.rounded(), (150, 170, 200), cv2.FILLED)
        searched.append(gate.regions(disturbance(frame, number / 10, rng), number / 10))
    share = sum(region.area for regions in searched[200:400] for region in regions) / (200 * 640 * 480)
    assert share < 0.1
    assert any(head.share_inside(region) == 1 for regions in searched[403:410] for region in regions)
