"""A sequential test of whether a track shows a living face or a picture of one."""

from collections import deque

from doorsight.recognition import tunables
from doorsight.visits.observation import Observation

LEAST_FRAMES, KEPT_FRAMES, DISTINCT_S = 2, 3, 0.08


class PictureCheck:
    def __init__(self) -> None:
        self._unexamined: deque[Observation] = deque(maxlen=KEPT_FRAMES)
        self._added_s = -DISTINCT_S
        self._start(None, 0)

    def _start(self, resident: int | None, now_s: float) -> None:
        self._resident, self._started_s = resident, now_s
        self._evidence, self._examined, self.vouched = 0.0, 0, False
        self.living: bool | None = None
        """None until the test has stopped."""

    def add(self, observation: Observation) -> None:
        if observation.sight.time_s - self._added_s >= DISTINCT_S:
            self._unexamined.append(observation)
            self._added_s = observation.sight.time_s

    def run(self, resident: int, now_s: float, prior: float, over: bool) -> bool | None:
        """Examine what frames there are, the latest first, so that a name seldom has to wait for more."""
        if resident != self._resident:  # that one face was alive says nothing of the next on the same track
            self._start(resident, now_s)
        while self.living is None and self._unexamined:
            found = self._unexamined.pop().liveness()
            # A frame that shows nothing must not let an earlier picture decide for this face.
            self._evidence, self._examined = (
                self._evidence + found.evidence,
                self._examined + bool(found.evidence or prior >= 0),
            )
            self.vouched |= found.vouches
            if found.evidence < 0:
                self.discard_frames()  # they may show whoever has just raised a picture before their face
            if self._examined >= LEAST_FRAMES and abs(self._evidence + prior) >= tunables.LIVENESS_BOUND:
                self._stop(prior)
        if self.living is None and (over or now_s - self._started_s >= tunables.LIVENESS_PATIENCE_S):
            self._stop(prior)
        return self.living

    def discard_frames(self) -> None:
        self._unexamined.clear()

    def _stop(self, prior: float) -> None:
        self.living = self._evidence + prior >= 0
        self.discard_frames()
