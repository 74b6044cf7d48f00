"""Follows boxes through time. It counts in seconds, since a Pi's frame rate varies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from doorsight.base.arrays import Image
from doorsight.vision.faces import Box
from doorsight.vision.tracking.static_faces import Anchor

LOST_AFTER_S, HIDDEN_LOST_AFTER_S = 1.0, 2.5
COAST_S = 0.4


@dataclass(eq=False)
class Track:
    box: Box
    first_s: float
    seen_s: float
    detected_s: float
    """Earlier than `seen_s` while it is followed by its pixels alone."""
    anchor: Anchor
    sightings: int = 1
    velocity: tuple[float, float] = (0, 0)
    """Pixels a second."""
    hidden_s: float = -math.inf
    """When it was last missing and behind somebody."""
    moved: bool = False
    """Whether it has shown that it is no part of the scene."""
    regained: bool = False
    """Whether the latest detection came after a look that failed to find it."""
    followed_s: float = -math.inf
    head: Image | None = None

    @property
    def missing(self) -> bool:
        """Whether the latest look for it failed."""
        return self.followed_s > self.detected_s

    def expected(self, time_s: float) -> Box:
        ahead = min(time_s - self.seen_s, COAST_S)
        return self.box.moved(self.velocity[0] * ahead, self.velocity[1] * ahead)

    def move_to(self, box: Box, time_s: float, detected: bool = True) -> None:
        elapsed = max(time_s - self.seen_s, 1e-3)
        trust = 1 - math.exp(-elapsed / 0.12)
        (x0, y0), (x1, y1), (vx, vy) = self.box.centre, box.centre, self.velocity
        self.velocity = vx + trust * ((x1 - x0) / elapsed - vx), vy + trust * ((y1 - y0) / elapsed - vy)
        self.box, self.seen_s = box, time_s
        if detected:
            self.detected_s, self.sightings = time_s, self.sightings + 1

    def mismatch(self, box: Box, time_s: float) -> float:
        """Below 1 if this track could have got to `box` by now."""
        gap = time_s - self.detected_s
        distance = min(self.expected(time_s).distance(box), self.box.distance(box) + 0.2 * box.size) / box.size
        growth = abs(math.log(box.size / self.box.size))
        return math.hypot(
            distance / min(0.7 + 2 * gap, 2),
            growth / min(0.45 + 0.3 * gap, 0.7 if self.seen_s == self.detected_s else 1),
        )

    def is_lost(self, time_s: float) -> bool:
        """On a slow device a second can pass between frames, so a track must also have been looked for and missed."""
        gone_s = time_s - self.seen_s
        return gone_s > HIDDEN_LOST_AFTER_S or (self.missing and gone_s > LOST_AFTER_S and time_s - self.hidden_s > 0.6)

    def is_near(self, other: "Track") -> bool:
        return other is not self and self.box.distance(other.box) < self.box.size + other.box.size

    def is_behind(self, other: "Track", time_s: float) -> bool:
        """Whether the head or body of `other`, who must be about as near or nearer, covers the expected place."""
        front, place = other.box, self.expected(time_s)
        head = front.scaled(1.6)
        body = Box(front.centre[0] - 1.6 * front.width, front.y + front.height, 3.2 * front.width, 8 * front.height)
        return front.size > 0.8 * place.size and place.share_inside(head) + place.share_inside(body) > 0.2


def associate(tracks: Sequence[Track], boxes: Sequence[Box], time_s: float) -> dict[int, Track]:
    """The track that each box continues, by the box's index. The best fits go first, and so do tracks just seen."""
    pairs = [
        (mismatch + min(time_s - track.detected_s, 0.5), number, index)
        for number, track in enumerate(tracks)
        for index, box in enumerate(boxes)
        if (mismatch := track.mismatch(box, time_s)) < 1
    ]
    continued: dict[int, Track] = {}
    for _, number, index in sorted(pairs):
        if index not in continued and tracks[number] not in continued.values():
            continued[index] = tracks[number]
    return continued
