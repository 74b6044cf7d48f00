"""What every source gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

from doorsight.base.arrays import Image
from doorsight.base.picture import Picture

IDLE_FPS = 5
"""Enough to notice that somebody is coming."""


@dataclass(frozen=True, eq=False)
class Frame:
    picture: Picture
    time_s: float
    """Since the source's start. It never runs backwards."""
    captured_s: float | None = None
    """When a live frame was taken, as near as can be told, by `time.monotonic`."""
    taken_at: float | None = None
    """The same moment, in Unix time."""

    @property
    def image(self) -> Image:
        """All of it in blue, green and red, converted at each call."""
        return self.picture.bgr()


class Pacer:
    """Thins frames to at most `fps` a second, evenly, whatever rate they come at."""

    def __init__(self, fps: float) -> None:
        self.fps, self._last_s = fps, -math.inf
        self.idle: bool | None = None

    @property
    def period_s(self) -> float:
        return 1 / (min(self.fps, IDLE_FPS) if self.idle else self.fps)

    @property
    def due_s(self) -> float:
        return self._last_s + 0.7 * self.period_s

    def admits(self, time_s: float) -> bool:
        if time_s < self.due_s:
            return False
        self._last_s = max(self._last_s + self.period_s, time_s - 0.3 * self.period_s)
        return True


class Source(ABC):
    live = False
    fault = ""
    """What is wrong now, with its remedy. It holds no secret."""
    damaged = 0
    """How many packets could not be decoded whole."""
    rotation = 0
    aspect: float | None = None

    def __init__(self, pacer: Pacer) -> None:
        self._pacer = pacer

    @property
    def idle(self) -> bool | None:
        """Whether the door is empty, if the reader has said. Fewer frames are decoded while it is."""
        return self._pacer.idle

    @idle.setter
    def idle(self, idle: bool | None) -> None:
        self._pacer.idle = idle

    def frames(self) -> Iterator[Frame | None]:
        """Upright frames until the source ends. A live source yields None a few times a second while it has none."""
        for frame in self._read():
            if frame and (self.rotation or self.aspect):
                picture = frame.picture.with_aspect(self.aspect) if self.aspect else frame.picture
                frame = replace(frame, picture=picture.turned(self.rotation))
            yield frame

    @abstractmethod
    def _read(self) -> Iterator[Frame | None]: ...

    @abstractmethod
    def close(self) -> None: ...


class Recording(Source):
    """Read as fast as it can be, on its own timestamps."""

    def frames(self) -> Iterator[Frame]:
        return filter(None, super().frames())
