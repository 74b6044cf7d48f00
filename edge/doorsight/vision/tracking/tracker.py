"""Follows boxes through time. It counts in seconds, since a Pi's frame rate varies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from doorsight.base.arrays import Image
from doorsight.vision.faces import Box
from doorsight.vision.tracking.anchor import Anchor

RETURN_S = 10.0
LOST_AFTER_S, STALE_AFTER_S = 1.0, 2.5
COAST_S = 0.4
VELOCITY_MEMORY_S, GROWTH_MEMORY_S = 0.12, 1.0


@dataclass(eq=False)
class Track:
    box: Box
    first_s: float
    anchor: Anchor
    """How it has looked since it last moved."""
    roll: float = 0
    roll_due: int = 2
    """The sighting at which `roll` is next measured."""
    moved: bool = False
    """Whether it has shown that it is no part of the scene."""
    regained: bool = False
    """Whether the latest detection came after a look that failed to find it."""
    sightings: int = 1
    velocity: tuple[float, float] = (0, 0)
    """Pixels a second."""
    growth: float = 0
    """Of the logarithm of its size, in a second."""
    head: Image | None = None
    """Its pixels, for a detector that loses sight of a turned head."""
    first_box: Box = field(init=False)
    detected_s: float = field(init=False)
    seen_s: float = field(init=False)
    """Later than `detected_s` while it is followed by its pixels alone."""
    followed_s: float = field(init=False)
    """When it was last looked for."""
    compared_s: float = field(init=False)
    """When it was last compared with its anchor."""

    def __post_init__(self) -> None:
        self.first_box = self.box
        self.detected_s = self.seen_s = self.followed_s = self.compared_s = self.first_s

    @property
    def missing(self) -> bool:
        """Whether the latest look for it failed."""
        return self.followed_s > self.detected_s

    def expected(self, time_s: float) -> Box:
        ahead = min(time_s - self.seen_s, COAST_S if self.missing else LOST_AFTER_S)
        return self.box.moved(self.velocity[0] * ahead, self.velocity[1] * ahead).scaled(math.exp(self.growth * ahead))

    def move_to(self, box: Box, time_s: float, detected: bool = True) -> None:
        elapsed = max(time_s - self.seen_s, 1e-3)
        trust = 1 - math.exp(-elapsed / VELOCITY_MEMORY_S)
        (x0, y0), (x1, y1), (vx, vy) = self.box.centre, box.centre, self.velocity
        self.velocity = vx + trust * ((x1 - x0) / elapsed - vx), vy + trust * ((y1 - y0) / elapsed - vy)
        trust = 1 - math.exp(-elapsed / GROWTH_MEMORY_S)
        self.growth += trust * (math.log(box.size / self.box.size) / elapsed - self.growth)
        self.box, self.seen_s = box, time_s
        if detected:
            self.detected_s, self.sightings = time_s, self.sightings + 1

    def mismatch(self, expected: Box, box: Box, time_s: float) -> float:
        """Below 1 if this track could have got to `box` by now.

        Between two frames it may have gone far. In frames that were searched in vain, it has more likely gone away.
        """
        gap = min(time_s - self.detected_s, 0.5 if self.missing else 1.2)
        size = box.size
        distance = min(expected.distance(box) / size, self.box.distance(box) / size + 0.2)
        return math.hypot(distance / (0.6 + 3 * gap), math.log(size / expected.size) / (0.4 + 0.6 * gap))

    def is_lost(self, time_s: float) -> bool:
        """On a slow device a second can pass between frames, so a track must also have been looked for in vain."""
        return time_s - self.seen_s > (LOST_AFTER_S if self.missing else STALE_AFTER_S)

    def has_returned(self, box: Box, time_s: float) -> bool:
        """Of a lost track: whether `box` is its face, uncovered again. That need not move to show that it is alive."""
        return self.moved and time_s - self.seen_s < RETURN_S and self.box.overlap(box) > 0.4

    def is_near(self, other: "Track") -> bool:
        return other is not self and self.box.distance(other.box) < self.box.size + other.box.size


def associate(tracks: Sequence[Track], boxes: Sequence[Box], time_s: float) -> dict[int, Track]:
    """The track that each box continues, by the box's index. The best fits go first, and so do tracks just seen."""
    places = [track.expected(time_s) for track in tracks] if boxes else []
    pairs = [
        (mismatch + min(time_s - tracks[number].detected_s, 0.5), number, index)
        for number, place in enumerate(places)
        for index, box in enumerate(boxes)
        if (mismatch := tracks[number].mismatch(place, box, time_s)) < 1
    ]
    continued: dict[int, Track] = {}
    for _, number, index in sorted(pairs):
        if index not in continued and tracks[number] not in continued.values():
            continued[index] = tracks[number]
    return continued
