"""What every source gives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from doorsight.base.arrays import Image


@dataclass(frozen=True, eq=False)
class Frame:
    image: Image
    """Blue, green, red."""
    time_s: float
    """Since the source's start. It never runs backwards."""
    captured_s: float | None = None
    """When a live frame was taken, as near as can be told, by `time.monotonic`."""


class Source(Protocol):
    live: bool

    def frames(self) -> Iterator[Frame | None]:
        """Frames until the source ends. A live source yields None a few times a second while it has no picture."""

    def close(self) -> None: ...


class Pacer:
    """Thins frames to at most `fps` a second, evenly, whatever rate they come at."""

    def __init__(self, fps: float) -> None:
        self._period_s, self._due_s = 1 / fps, -math.inf

    def admits(self, time_s: float) -> bool:
        if time_s < self._due_s - 0.3 * self._period_s:
            return False
        self._due_s = max(self._due_s, time_s - 0.3 * self._period_s) + self._period_s
        return True
