"""Watches a camera for a few seconds."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from doorsight.base.picture import Picture
from doorsight.capture.blank import BlankWatch
from doorsight.capture.frames import Source
from doorsight.capture.live import NO_KEY_FRAME
from doorsight.errors import DoorsightError
from doorsight_tools.aiming import GOOD_WIDTH
from doorsight_tools.diagnostics.doctor.mount import Shot, best_of

FIRST_FRAME_S, KEY_FRAME_S = 10, 40
TIMING_S, LONGEST_S = 3, 10
SAMPLE_PERIOD_S, ENOUGH_FACES = 0.5, 5
STUCK_S = 5


@dataclass
class Watched:
    shots: list[Shot] = field(default_factory=list)
    blank: BlankWatch = field(default_factory=BlankWatch)
    seconds: float = 0
    fps: float | None = None
    """None if a recording was too short to tell."""

    @property
    def has_seen_enough(self) -> bool:
        """Somebody who is still far off may yet come nearer."""
        faces = sum(bool(shot.faces) for shot in self.shots)
        return faces >= ENOUGH_FACES and best_of(self.shots).face_width >= GOOD_WIDTH

    @property
    def is_black(self) -> bool:
        return self.blank.black_s > self.seconds / 2

    @property
    def is_frozen(self) -> bool:
        return self.blank.stuck_s > min(STUCK_S, 0.8 * self.seconds) > 1


def watch(source: Source, look: Callable[[Picture], Shot], wait_for_faces: bool) -> Watched:
    """Frames are only timed at first, since looking for faces would slow them. Then it goes on until it is sure."""
    watched, waiting, times = Watched(), list[Picture](), list[float]()
    heard_s, due_s = time.monotonic(), 0.0
    for frame in source.frames():
        if not frame:
            if time.monotonic() - heard_s < _patience_s(source.fault):
                continue
            if not times or source.fault:
                raise DoorsightError(source.fault or "it opened, but gave no picture; check its power and its cable")
            break
        heard_s = time.monotonic()
        times.append(frame.time_s)
        watched.seconds = frame.time_s - times[0]
        watched.blank.see(frame.picture, frame.time_s)
        if watched.seconds >= due_s:
            due_s = watched.seconds + 0.9 * SAMPLE_PERIOD_S
            waiting.append(frame.picture)
        if watched.seconds >= TIMING_S:
            watched.fps = watched.fps or (len(times) - 1) / watched.seconds
            watched.shots += map(look, waiting)
            waiting.clear()
            enough = not wait_for_faces or watched.has_seen_enough
            if watched.seconds > LONGEST_S or (enough and not 1 < watched.blank.stuck_s <= STUCK_S):
                break
    if source.live and not watched.fps:
        watched.fps = len(times) / (watched.seconds + FIRST_FRAME_S)
    watched.shots += map(look, waiting)
    return watched


def _patience_s(fault: str) -> float:
    return KEY_FRAME_S if NO_KEY_FRAME in fault else FIRST_FRAME_S
