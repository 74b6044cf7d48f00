"""Joins the search, the detector and the tracker: frames in, tracked sightings out."""

import math
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass

from doorsight.base.picture import Picture
from doorsight.vision.detection.roll import Tilt, straightened
from doorsight.vision.faces import Box, Detector, Face, Pixels, noticeable, without_duplicates
from doorsight.vision.sighting import Sighting
from doorsight.vision.tracking import heads
from doorsight.vision.tracking.anchor import Anchor, Change
from doorsight.vision.tracking.scenery import Scenery
from doorsight.vision.tracking.search import Search
from doorsight.vision.tracking.tracker import Track, associate

MOST_TRACKS = 24
IN_VIEW, SMALLEST_FACE = 0.4, 12
"""The least share of a face that must be inside the frame, and its least size in pixels."""
PAUSE_S = 0.25
"""Between looks at a track that is settled."""
COMPARE_S = 3.0
APPROACHED_STILL_S, NEW_STILL_S, STIRRED_STILL_S, ARRIVED_STILL_S = 0.35, 2.0, 30.0, 300.0
"""How long a face may keep as still as a picture before it is scenery. See `_patience`."""
ROLL_SIGHTINGS, ROLL_SETTLED = 16, math.radians(6)
"""A track's roll is measured once in so many sightings, or at the next one if it has changed by more than this."""
UPRIGHT_SCORE = 0.89
"""A face seldom scores this high in a window that leans another way."""


@dataclass(frozen=True)
class Scan:
    seen: dict[Track, Sighting]
    ended: list[Track]


class Scanner:
    def __init__(self, detector: Detector, dropped: Counter[str]) -> None:
        self._detector, self._dropped = detector, dropped
        self.tracks: list[Track] = []
        self._tilt, self._scenery = Tilt(), Scenery()
        self._search = Search(detector, self._tilt)
        self._turned_away = 0
        self._lost: deque[Track] = deque(maxlen=MOST_TRACKS)

    @property
    def tilt(self) -> float:
        """How far this camera's faces lean, clockwise, in radians."""
        return self._tilt.roll

    def scan(self, frame: Pixels, time_s: float, settled: Collection[Track] = ()) -> Scan:
        """`settled` tracks need no more pictures, only to be kept apart from the others."""
        picture = Picture.of(frame)
        ended = self._end([track for track in self.tracks if track.is_lost(time_s)])
        self._lost.extend(ended)
        due = [track for track in self.tracks if self._is_due(track, time_s, track in settled)]
        faces = self._detect(picture, time_s, due)
        continued = associate(self.tracks, [face.box for face in faces], time_s)
        found = {track: self._continue(track, faces[index], picture, time_s) for index, track in continued.items()}
        found |= self._start([face for index, face in enumerate(faces) if index not in continued], picture, time_s)
        for track in due:
            track.followed_s = time_s
        for track in self.tracks:
            if track.moved and time_s - track.detected_s < self._detector.blind_s:
                heads.hold(track, picture, time_s)

        still = [track for track in found if time_s - track.anchor.time_s > self._patience(track)]
        for track in still:
            self._scenery.add(track.anchor)
        seen = {track: Sighting.cut(picture, face, time_s) for track, face in found.items() if track not in still}
        return Scan(seen, ended + self._end(still))

    def glimpse(self, frame: Pixels, track: Track, time_s: float) -> Sighting | None:
        """A sighting of a track that this frame's scan passed over. It changes nothing."""
        if track not in self.tracks or track.missing:
            return None
        faces = self._detector.follow(frame, expected := track.expected(time_s), noticeable(track.roll))
        return next((Sighting.cut(frame, face, time_s) for face in faces if face.box.overlap(expected) > 0.3), None)

    def _is_due(self, track: Track, time_s: float, settled: bool) -> bool:
        waited_s = time_s - track.followed_s
        if track.missing:  # the search sees to a face that comes back
            return waited_s >= 2 * PAUSE_S or time_s - track.detected_s < PAUSE_S
        if not settled or waited_s >= PAUSE_S:
            return True
        fast = math.hypot(*track.velocity) * PAUSE_S > 0.35 * track.box.size
        return (fast and waited_s >= PAUSE_S / 2) or any(track.is_near(other) for other in self.tracks)

    def _detect(self, frame: Picture, time_s: float, due: list[Track]) -> list[Face]:
        whole, places = Box.of(frame), [(track.expected(time_s), noticeable(track.roll)) for track in due]
        followed = [
            face
            for place, roll in places
            if place.share_inside(whole) > IN_VIEW / 2
            for face in self._detector.follow(frame, place, roll)
        ]
        resting = [track.expected(time_s) for track in self.tracks if not (track in due or track.missing)]
        sure = [face.box for face in followed if face.score >= self._detector.sure_score]
        found = self._search.faces(frame, time_s, resting + sure)
        faces = without_duplicates(followed + found)
        in_view = [face for face in faces if face.box.share_inside(whole) > IN_VIEW and face.box.size > SMALLEST_FACE]
        return [face for face in in_view if not self._scenery.explains(frame, face.box)]

    def _continue(self, track: Track, face: Face, frame: Picture, time_s: float) -> Face:
        track.regained = track.missing
        track.move_to(face.box, time_s)
        if track.sightings >= track.roll_due and not (self._tilt.is_known and face.score > UPRIGHT_SCORE):
            face, roll = self._straightened(frame, face, track.roll)
            track.roll_due = track.sightings + (1 if abs(roll - track.roll) > ROLL_SETTLED else ROLL_SIGHTINGS)
            track.roll = roll
        if not track.moved:
            change = track.anchor.compare(frame, face.box, time_s)
            turned = change is Change.UNLIKE and not self._is_approached(track)
            # A head that turns as it goes is unlike itself at each step, and still gets somewhere.
            track.moved = change is Change.MOVED or (turned and face.box.distance(track.first_box) > face.box.size / 4)
            if change is Change.CARRIED:
                track.first_box = face.box
            if change is Change.CARRIED or turned:
                track.anchor = Anchor(frame, face.box, time_s)
        elif time_s - track.compared_s >= COMPARE_S:
            track.compared_s = time_s
            if not track.anchor.is_still(frame):
                track.anchor = Anchor(frame, face.box, time_s)
        return face

    def _start(self, faces: list[Face], frame: Picture, time_s: float) -> dict[Track, Face]:
        started, turned_away, people = {}, 0, [track.expected(time_s) for track in self.tracks if track.moved]
        for face in faces:
            if (alive := self._scenery.has_come_alive(frame, face.box, time_s, people)) is False:
                continue
            if len(self.tracks) >= MOST_TRACKS:
                turned_away += face.score >= self._detector.sure_score
                continue
            roll = self._tilt.roll
            if face.score < self._detector.sure_score or not self._tilt.is_known:
                face, roll = self._straightened(frame, face, roll)
            if face.score >= self._detector.sure_score:
                moved = alive or any(lost.has_returned(face.box, time_s) for lost in self._lost)
                self.tracks.append(Track(face.box, time_s, Anchor(frame, face.box, time_s), roll, moved=moved))
                started[self.tracks[-1]] = face
        # Each search finds those for whom there is no room again, so only a rise in their number counts.
        if turned_away > self._turned_away:
            self._dropped["crowd"] += turned_away - self._turned_away
        self._turned_away = max(turned_away, self._turned_away) if len(self.tracks) > MOST_TRACKS // 2 else 0
        return started

    def _straightened(self, frame: Picture, face: Face, believed: float) -> tuple[Face, float]:
        face, roll = straightened(self._detector, frame, face, believed)
        if face.score >= self._detector.sure_score:
            self._tilt.add(roll)
        return face, roll

    def _patience(self, track: Track) -> float:
        """The more life a face has shown, the longer it may keep still."""
        if track.moved:
            return ARRIVED_STILL_S if track.box.overlap(track.first_box) < 0.5 else STIRRED_STILL_S
        # One that somebody is about to cover is judged early, while its picture is whole.
        whole = track.anchor.unlike_since_s is None
        return APPROACHED_STILL_S if whole and self._is_approached(track) else NEW_STILL_S

    def _is_approached(self, track: Track) -> bool:
        return any(other.moved and track.is_near(other) for other in self.tracks)

    def _end(self, tracks: list[Track]) -> list[Track]:
        self.tracks = [track for track in self.tracks if track not in tracks]
        return tracks
