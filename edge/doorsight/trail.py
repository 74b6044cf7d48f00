"""The pictures that one track has left behind, from which its visit's views are made."""

import math
from collections import deque
from collections.abc import Sequence

from doorsight.arrays import Array, Image
from doorsight.events import Reason
from doorsight.gallery import Person
from doorsight.recognition.views import FAIR_QUALITY, GOOD_QUALITY, View
from doorsight.recognition.visit import Visit
from doorsight.recognition.window import Gate, TimeWindow
from doorsight.vision.faces import Box
from doorsight.vision.restoration import FUSED_SIGHTINGS
from doorsight.vision.sighting import Sighting

WINDOW_FRAMES = 5
GAP_S, JUMP_LIKENESS, REDUNDANT_LIKENESS = 0.45, 0.2, 0.92
CHECK_PAUSE_S = 0.5
CLEAR_SCORE, CLEAR_SHARE = 0.7, 0.9


class Trail:
    def __init__(self, first: Sighting, people: Sequence[Person]) -> None:
        self.people = people
        """Whom the indices in the visit's labels and scores stand for."""
        self.visit = Visit(first.time_s, first.time_s, first.box)
        self.recent: deque[Sighting] = deque(maxlen=FUSED_SIGHTINGS)
        self.best: tuple[float, list[Sighting]] = (0, [first])
        """The highest quality so far, and the sightings that led up to it."""
        self.window = TimeWindow(WINDOW_FRAMES, Gate())
        self.portraits: dict[View, Image] = {}
        self.last_sure: tuple[Box, float] | None = None
        """Set while the track may have jumped to somebody else: where and when it was before that."""
        self._features: Array | None = None
        self._viewed_features: Array | None = None
        self._viewed_s = -math.inf

    def add(self, sighting: Sighting, quality: float, features: Array) -> None:
        """`features` are the whitened Gabor or DoG features of the sighting."""
        if self._features is not None:
            jumped = quality >= FAIR_QUALITY and features @ self._features < JUMP_LIKENESS
            if jumped or sighting.time_s - self.recent[-1].time_s > GAP_S:
                self.last_sure = self.last_sure or (self.visit.box, self.visit.seen_s)
        self._features = features
        self.recent.append(sighting)
        # The last detections of someone who leaves are scraps of a head, with boxes that say little of the face.
        if sighting.face.score >= CLEAR_SCORE and sighting.in_frame > CLEAR_SHARE:
            self.visit.see(sighting.box, sighting.time_s, quality)
        if quality > self.best[0]:
            self.best = quality, list(self.recent)

    def needs_check(self, quality: float) -> bool:
        due = self.recent[-1].time_s - self._viewed_s >= CHECK_PAUSE_S
        return self.last_sure is not None and bool(self.visit.views) and quality >= FAIR_QUALITY and due

    def shows_something_new(self) -> bool:
        if self._viewed_features is None or self._features is None:
            return True
        return bool(self._features @ self._viewed_features < REDUNDANT_LIKENESS)

    def mark_viewed(self) -> None:
        self._viewed_features, self._viewed_s = self._features, self.recent[-1].time_s

    def keep(self, view: View, portrait: Image) -> None:
        """Add a view to the visit's set, and hold on to the portraits of that set alone."""
        self.visit.views = self.visit.views.plus(view)
        portraits = self.portraits | {view: portrait}
        self.portraits = {kept: portraits[kept] for kept in self.visit.views.views}

    def shortcoming(self) -> Reason:
        """Why the best view was not enough."""
        quality, (*_, sighting) = self.best
        if quality >= GOOD_QUALITY:
            return "ambiguous"
        if sighting.brightness < 40 or sighting.noise > 0.2:
            return "too_dark"
        if sighting.box.width < 36:
            return "too_small"
        if sighting.wholeness < 0.9:
            return "turned_away"
        return "ambiguous" if quality >= FAIR_QUALITY else "blurred"
