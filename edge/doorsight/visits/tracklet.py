"""The pictures that one track has left behind, from which its visit's views are made."""

import math
from collections import deque
from collections.abc import Sequence

from doorsight.base.arrays import Array, Image
from doorsight.events import Reason
from doorsight.gallery.file import Person
from doorsight.recognition.views import FAIR_QUALITY, GOOD_QUALITY, View, ViewSet
from doorsight.recognition.window import Gate, TimeWindow
from doorsight.vision.faces import Box
from doorsight.vision.features.restoration import FUSED_SIGHTINGS
from doorsight.vision.sighting import Sighting
from doorsight.visits.continuity import Continuity
from doorsight.visits.visit import Visit

WINDOW_FRAMES = 5
GAP_S, JUMP_SHARE, REDUNDANT_LIKENESS = 0.45, 0.6, 0.92
NAMED_LENIENCY = 0.8
"""A named face is looked at less often, so it changes more between looks."""
CHECK_PAUSE_S, NAMELESS_CHECK_PAUSE_S, SUSPICIONS_TO_SPLIT = 0.5, 1.5, 2
KEPT_LIKENESS = 0.3
LARGE_SIZE = 100
"""Sightings of a larger face take much memory, and add little to its portrait."""
CLEAR_SCORE, CLEAR_SHARE = 0.7, 0.9


class Tracklet:
    def __init__(self, first: Sighting, people: Sequence[Person]) -> None:
        self.people = people
        """Whom the indices in the visit's labels and scores stand for."""
        self.visit = Visit(first.time_s, first.time_s, first.time_s, first.box)
        self.recent: deque[Sighting] = deque(maxlen=FUSED_SIGHTINGS)
        self.best: tuple[float, list[Sighting]] = (0, [first])
        """The highest quality so far, and the sightings that led up to it."""
        self.window = TimeWindow(WINDOW_FRAMES, Gate())
        self.portraits: dict[View, Image] = {}
        self.last_sure: tuple[Box, float] | None = None
        """Set while the track may have jumped to somebody else: where and when it was before that."""
        self._suspicions, self._usual_likeness = 0, 0.5
        self._features: Array | None = None
        self._viewed_features: Array | None = None
        self._viewed_s = -math.inf

    def add(self, sighting: Sighting, quality: float, features: Array) -> None:
        """`features` are the whitened Gabor or DoG features of the sighting."""
        if self._features is not None:
            likeness = float(features @ self._features)
            share = JUMP_SHARE * (NAMED_LENIENCY if self.visit.person else 1)
            jumped = quality >= FAIR_QUALITY and likeness < share * self._usual_likeness
            self._usual_likeness += 0.4 * (likeness - self._usual_likeness)
            if jumped or sighting.time_s - self.recent[-1].time_s > GAP_S:
                self.last_sure = self.last_sure or (self.visit.box, self.visit.seen_s)
                self.recent.clear()  # no portrait may blend the faces before and after
        self._features = features
        self.recent.append(sighting)
        while len(self.recent) > 2 and sighting.box.size > LARGE_SIZE:
            self.recent.popleft()
        # The last detections of someone who leaves are scraps of a head, with boxes that say little of the face.
        if sighting.face.score >= CLEAR_SCORE and sighting.in_frame > CLEAR_SHARE:
            self.visit.box, self.visit.seen_s = sighting.box, sighting.time_s
        self.visit.note(sighting.time_s, quality)
        if quality > self.best[0]:
            self.best = quality, list(self.recent)

    def needs_check(self, quality: float) -> bool:
        # Someone who has no name yet will soon be looked at anyway, and that look is a check too.
        pause_s = CHECK_PAUSE_S if self.visit.person else NAMELESS_CHECK_PAUSE_S
        due = self.recent[-1].time_s - self._viewed_s >= pause_s
        return self.last_sure is not None and bool(self.visit.views) and quality >= FAIR_QUALITY and due

    def shows_something_new(self) -> bool:
        if self._viewed_features is None or self._features is None:
            return True
        return bool(self._features @ self._viewed_features < REDUNDANT_LIKENESS)

    def has_jumped(self, finding: Continuity) -> bool:
        """Take in what a new view showed, and say whether the track is now on somebody else."""
        self._viewed_features, self._viewed_s = self._features, self.recent[-1].time_s
        if finding is Continuity.SAME:
            self.last_sure, self._suspicions = None, 0
        elif finding is not Continuity.UNCLEAR:
            before = list(self.recent)[-2:][0]
            self.last_sure = self.last_sure or (before.box, before.time_s)
            self._suspicions += 1 if finding is Continuity.SUSPECT else SUSPICIONS_TO_SPLIT
        return self._suspicions >= SUSPICIONS_TO_SPLIT

    def disown_suspect_end(self) -> None:
        if self._suspicions and self.last_sure:
            self.visit.box, self.visit.seen_s = self.last_sure
            self.visit.tracked_s = self.visit.seen_s

    def keep(self, view: View, portrait: Image) -> None:
        """Hold on to the best portraits, but for any that may be of another person than the very best is."""
        portraits = self.portraits | {view: portrait}
        best, *rest = ViewSet(list(portraits)).views
        alike = [other for other in rest if other.features @ best.features >= KEPT_LIKENESS]
        self.portraits = {kept: portraits[kept] for kept in (best, *alike)}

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
