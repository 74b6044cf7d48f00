"""The faces that are part of the scene, such as a poster or a hubcap."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from doorsight.base.picture import Picture
from doorsight.vision.faces import Box
from doorsight.vision.tracking.anchor import Anchor, Change

MOST_FIXTURES = 64
ONE_MOVE_S, RESTLESS_S = 0.7, 10.0
"""A picture that is knocked moves once. The living move again: later than the first of these, and within the second."""


@dataclass(eq=False)
class Fixture:
    anchor: Anchor
    moved_s: float = -math.inf


class Scenery:
    def __init__(self) -> None:
        self._fixtures: deque[Fixture] = deque(maxlen=MOST_FIXTURES)

    def add(self, anchor: Anchor) -> None:
        self._fixtures.append(Fixture(anchor))

    def explains(self, frame: Picture, box: Box) -> bool:
        """Whether the face at `box` is a fixture, just as it was."""
        anchors = (fixture.anchor for fixture in self._fixtures)
        return any(
            (anchor.box.overlap(box) > 0.4 or anchor.holds(box)) and anchor.is_still(frame) for anchor in anchors
        )

    def has_come_alive(self, frame: Picture, box: Box, time_s: float, people: Iterable[Box]) -> bool | None:
        """Of a face that no track claims and no fixture explains. None if it has nothing to do with any fixture."""
        fixture = max(self._fixtures, key=lambda one: one.anchor.box.overlap(box), default=None)
        if fixture is None or (anchor := fixture.anchor).box.overlap(box) < 0.2:
            return None
        if any(person.scaled(2).intersection(anchor.box).area for person in people):
            return False  # a face that is partly covered looks changed, and its box jumps
        change = anchor.compare(frame, box, time_s)
        if change is Change.STILL:
            return None
        if change is Change.MOVED:
            if ONE_MOVE_S < time_s - fixture.moved_s < RESTLESS_S:
                self._fixtures.remove(fixture)
                return True
            if time_s - fixture.moved_s >= RESTLESS_S:
                fixture.moved_s = time_s
        if change is not Change.UNLIKE or time_s - (anchor.unlike_since_s or time_s) > ONE_MOVE_S:
            fixture.anchor = Anchor(frame, box, time_s)
        return False
