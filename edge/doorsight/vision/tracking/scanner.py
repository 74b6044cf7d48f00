"""Joins the motion gate, the detector and the tracker: frames in, tracked sightings out."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import cv2

from doorsight.base.arrays import Image
from doorsight.vision import crops
from doorsight.vision.faces import Box, Detector, Face, without_duplicates
from doorsight.vision.sighting import Sighting
from doorsight.vision.tracking.motion import MotionGate
from doorsight.vision.tracking.static_faces import Anchor, Change, StaticFaces
from doorsight.vision.tracking.tracker import Track, associate

SEARCH_SIDE, MOST_SEARCH_PIXELS = 640, 448 * 336
SCENERY_AFTER_S, EARLY_SCENERY_S = 2.0, 0.35
MOST_TRACKS = 24
MISSING_PAUSE_S, SETTLED_PAUSE_S = 0.25, 0.25
WATCHED_SIZES = 1.9
HEAD_SIDE, HEAD_REACH, HEAD_LIKENESS = 32, 12, 0.6


@dataclass(frozen=True)
class Scan:
    seen: dict[Track, Sighting]
    ended: dict[Track, bool]
    """And whether each ever moved."""


class Scanner:
    def __init__(self, detector: Detector, dropped: Counter[str]) -> None:
        self._detector, self._dropped = detector, dropped
        self._gate, self._static = MotionGate(), StaticFaces()
        self.tracks: list[Track] = []

    def has_moved(self, track: Track) -> bool:
        return track.moved

    def scan(self, frame: Image, time_s: float, settled: Collection[Track] = ()) -> Scan:
        """`settled` tracks need no more pictures, only to be kept apart from the others."""
        ended = self._end([track for track in self.tracks if track.is_lost(time_s)])
        missing = {track for track in self.tracks if track.missing}
        detections = self._detect(frame, time_s, settled)
        checked = [(face, self._static.check(frame, face.box, time_s)) for face in detections]
        faces = [(face, fixture) for face, fixture in checked if fixture is not Change.STILL]
        continued = associate(self.tracks, [face.box for face, _ in faces], time_s)

        seen = {}
        for index, (face, fixture) in enumerate(faces):
            if track := continued.get(index):
                track.move_to(face.box, time_s)
                track.regained = track in missing
                self._watch_for_movement(track, frame)
            elif face.score >= self._detector.sure_score and fixture is not Change.UNLIKE:
                track = self._start(face, frame, time_s, moved=fixture is Change.MOVED)
            if track:
                seen[track] = Sighting.cut(frame, face, time_s)
        for track in self.tracks:
            if track not in seen and any(track.is_behind(other, time_s) for other in seen):
                track.hidden_s = time_s
            elif self._detector.blind_s and track.moved:
                self._hold_by_pixels(track, frame, time_s)

        fixtures = [track for track in seen if not track.moved and self._is_static(track, time_s)]
        for track in fixtures:
            self._static.add(track.anchor)
            del seen[track]
        return Scan(seen, ended | self._end(fixtures))

    def glimpse(self, frame: Image, track: Track, time_s: float) -> Sighting | None:
        """A sighting of a track that this frame's scan passed over. It changes nothing."""
        if track not in self.tracks or track.missing:
            return None
        faces = self._detector.follow(frame, expected := track.expected(time_s))
        return next((Sighting.cut(frame, face, time_s) for face in faces if face.box.overlap(expected) > 0.3), None)

    def _detect(self, frame: Image, time_s: float, settled: Collection[Track]) -> list[Face]:
        due = [track for track in self.tracks if self._is_due(track, time_s, track in settled)]
        for track in due:
            track.followed_s = time_s
        followed = [face for track in due for face in self._detector.follow(frame, track.expected(time_s))]
        resting = [track.expected(time_s) for track in self.tracks if not (track in due or track.missing)]
        watched = [box.scaled(WATCHED_SIZES) for box in [*resting, *(face.box for face in followed)]]
        regions = self._gate.regions(frame, time_s, watched)
        found = [
            face for region in regions for face in self._detector.search(frame, region, search_scale(frame, region))
        ]
        faces = without_duplicates(sorted(followed + found, key=lambda face: -face.score))
        return [face for face in faces if face.box.share_inside(Box.of(frame)) > 0.4]

    def _is_static(self, track: Track, time_s: float) -> bool:
        """A still face that somebody is about to cover is judged early, while its picture is whole."""
        still_s = time_s - track.first_s
        if still_s > SCENERY_AFTER_S:
            return True
        approached = any(other.moved and track.is_near(other) for other in self.tracks)
        return approached and still_s > EARLY_SCENERY_S and track.anchor.unlike_since_s is None

    def _is_due(self, track: Track, time_s: float, settled: bool) -> bool:
        waited_s = time_s - track.followed_s
        if track.missing:
            return waited_s >= MISSING_PAUSE_S or time_s - track.detected_s < MISSING_PAUSE_S
        if not settled or waited_s >= SETTLED_PAUSE_S:
            return True
        fast = math.hypot(*track.velocity) * SETTLED_PAUSE_S > 0.35 * track.box.size
        return fast or any(track.is_near(other) for other in self.tracks)

    def _start(self, face: Face, frame: Image, time_s: float, moved: bool) -> Track | None:
        if len(self.tracks) >= MOST_TRACKS:
            self._dropped["crowd"] += 1
            return None
        track = Track(face.box, time_s, time_s, time_s, Anchor(frame, face.box), moved=moved)
        self.tracks.append(track)
        return track

    def _watch_for_movement(self, track: Track, frame: Image) -> None:
        if not track.moved:
            anchor = track.anchor
            change = anchor.compare(frame, track.seen_s)
            elsewhere = anchor.box.overlap(track.box) < 0.6 and not anchor.holds(track.box)
            if change is Change.MOVED or (change is Change.UNLIKE and elsewhere):
                track.moved = True

    def _hold_by_pixels(self, track: Track, frame: Image, time_s: float) -> None:
        """Stay with a head that has turned further than the detector can see."""
        if track.detected_s < time_s:
            if track.head is None or time_s - track.detected_s > self._detector.blind_s:
                return
            likeness = cv2.matchTemplate(_head(frame, track.box, HEAD_REACH), track.head, cv2.TM_CCOEFF_NORMED)
            _, best, _, at = cv2.minMaxLoc(likeness)
            if best < HEAD_LIKENESS:
                return
            dx, dy = ((offset - HEAD_REACH) * 1.4 * track.box.size / HEAD_SIDE for offset in at)
            track.move_to(track.box.moved(dx, dy), time_s, detected=False)
        track.head = _head(frame, track.box, 0)

    def _end(self, tracks: list[Track]) -> dict[Track, bool]:
        ended = {track: track.moved for track in tracks}
        for track in tracks:
            self.tracks.remove(track)
        return ended


def search_scale(frame: Image, region: Box) -> float:
    return min(1, SEARCH_SIDE / max(frame.shape[:2]), math.sqrt(MOST_SEARCH_PIXELS / region.area))


def _head(frame: Image, box: Box, margin: int) -> Image:
    side = HEAD_SIDE + 2 * margin
    span = 1.4 * box.size * side / HEAD_SIDE
    return crops.grey(crops.window(frame, Box.around(*box.centre, span, span), (side, side)))
