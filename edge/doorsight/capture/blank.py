"""Notices a camera that sends frames, but no longer shows the door."""

from collections import OrderedDict

import cv2
import numpy as np

from doorsight.base.arrays import Image
from doorsight.base.picture import Picture

SAMPLE = (160, 120)
BLACK_LEVEL, LIT_SHARE = 12, 0.02
"""A caption or a clock may light this much of a black picture."""
MOVED_LEVELS = 24
REMEMBERED, MOST_STUCK_S = 300, 10

BLACK = "the picture is black; uncover the lens, or turn on a light or the camera's night vision"
FROZEN = "the picture is frozen; restart the camera, or the recorder or proxy that passes it on"


class BlankWatch:
    """A sensor's noise makes each picture new. A frozen one repeats, at least from one key frame to the next."""

    def __init__(self) -> None:
        self.black_s = self.frozen_s = 0.0
        """How long it has been so."""
        self.stuck_s = 0.0
        """Like `frozen_s`, but it allows for a few new frames, as an encoder makes while it refines one picture."""
        self._seen: OrderedDict[int, None] = OrderedDict()
        self._last: tuple[Image, float] | None = None

    def see(self, picture: Picture, time_s: float) -> None:
        sample = picture.grey(SAMPLE, cv2.INTER_NEAREST)
        (before, before_s), self._last = self._last or (sample, time_s), (sample, time_s)
        step_s = min(time_s - before_s, 1)  # an outage is no evidence
        fingerprint = hash(sample.tobytes())
        repeated, moved = fingerprint in self._seen, cv2.norm(sample, before, cv2.NORM_INF) >= MOVED_LEVELS
        self._seen[fingerprint] = None
        if len(self._seen) > REMEMBERED:
            self._seen.popitem(last=False)
        black = np.count_nonzero(sample > BLACK_LEVEL) < LIT_SHARE * sample.size
        self.black_s = self.black_s + step_s if black else 0
        if black or moved:
            self.frozen_s = self.stuck_s = 0
        elif repeated:
            self.frozen_s, self.stuck_s = self.frozen_s + step_s, min(self.stuck_s + step_s, MOST_STUCK_S)
        else:
            self.frozen_s, self.stuck_s = 0, max(self.stuck_s - 2 * step_s, 0)
