"""A network camera: a stream, or a still picture that is fetched again and again.

One thread only receives, so that packets are timed as they arrive and a backlog is ours to see and to drop.
"""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import cast

import av
from av.container import InputContainer
from av.format import Flags

from doorsight.base.picture import Picture
from doorsight.capture import network
from doorsight.capture.clock import ArrivalClock
from doorsight.capture.decoding import Decoder, Packet
from doorsight.capture.frames import Pacer
from doorsight.capture.live import NO_KEY_FRAME, OLDEST_S, TICK_S, Camera
from doorsight.capture.recorded import Video
from doorsight.errors import DoorsightError

LONGEST_BACKLOG_S = 3
WARN_S = 60
"""How long the warning stands after the decoder last fell behind."""
QUIET_S = 3
"""How long packets may come without a picture before that is explained."""
TICKS_A_SECOND = 1e6


@dataclass(frozen=True)
class _Arrival:
    packet: Packet
    arrived_s: float
    taken_s: float


def open_url(url: str, pacer: Pacer) -> "Stream | Video":
    """A file on a web server ends. Opening that again would announce its visits again, for ever."""
    asked_s, container = time.monotonic(), network.connect(url)
    has_an_end = container.duration or (container.size and container.format.name != "mpjpeg")
    if url.startswith("http") and has_an_end and not _holds_stills(container):
        return Video(container, network.name_of(url), pacer.fps)
    return Stream(url, pacer, (container, asked_s))


class Stream(Camera):
    _frame: av.VideoFrame

    def __init__(self, url: str, pacer: Pacer, opened: tuple[InputContainer, float] | None = None) -> None:
        self._url, self._name, self._pacer = url, network.name_of(url), pacer
        asked_s = time.monotonic()
        container, asked_s = opened or (network.connect(url), asked_s)
        try:
            self._decoder = Decoder(container, self._name)
        except DoorsightError:
            container.close()
            raise
        self._clock = ArrivalClock(asked_s)
        self._backlog: deque[_Arrival] = deque()
        self._decoded: list[av.VideoFrame] = []
        self._needs_key, self._failure = True, ""
        self._pictured_s = self._received_s = time.monotonic()
        self._overrun_s = -math.inf
        self._change, self._closing = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._receive, args=(container, asked_s), name="receiver", daemon=True)
        self._thread.start()

    def grab(self) -> float | None:
        if not self._decoded and (arrival := self._next()):
            # The decoder hands a packet's timestamp on to its frame, in whatever order they come.
            arrival.packet.pts = arrival.packet.dts = round(arrival.taken_s * TICKS_A_SECOND)
            stale = time.monotonic() - arrival.taken_s > OLDEST_S
            self._decoded = self._decoder.decode(arrival.packet, arrival.taken_s, self._pacer.period_s, stale)
        self.damaged, self.warning = self._decoder.damaged, self._warning()
        if not self._decoded:
            return None
        self._frame, self._pictured_s = self._decoded.pop(0), time.monotonic()
        return None if self._frame.pts is None else self._frame.pts / TICKS_A_SECOND

    def retrieve(self) -> Picture:
        return self._decoder.picture(self._frame)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1)

    def _next(self) -> _Arrival | None:
        with self._change:
            if self._change.wait_for(lambda: self._backlog or self._failure, TICK_S) and not self._backlog:
                raise DoorsightError(self._failure)
            return self._backlog.popleft() if self._backlog else None

    def _warning(self) -> str:
        if time.monotonic() - self._overrun_s < WARN_S:
            return f"{self._name} comes faster than it can be decoded; use the camera's smaller stream"
        if self._decoded or self._received_s - self._pictured_s < QUIET_S:
            return ""
        if self._needs_key:
            return f"{self._name} {NO_KEY_FRAME}"
        return f"{self._name} cannot be decoded; turn off its encryption, or choose H.264" if self.damaged else ""

    def _receive(self, container: InputContainer, asked_s: float) -> None:
        failure = f"{self._name} stopped sending pictures; check its power and its connection"
        try:
            while self._take_all(container, asked_s):
                if self._closing.wait(asked_s + self._pacer.period_s - time.monotonic()):
                    return
                asked_s, container = time.monotonic(), network.connect(self._url)
        except av.FFmpegError:
            pass
        except DoorsightError as error:
            failure = str(error)
        finally:
            with self._change:
                self._failure = failure
                self._change.notify()

    def _take_all(self, container: InputContainer, asked_s: float) -> bool:
        """Until the connection ends. Returns whether it was one still picture."""
        with container:
            stills, stream = _holds_stills(container), container.streams.best("video")
            # FFmpeg makes up timestamps for a format that has none.
            stamped = not stills and not container.format.flags & cast(int, Flags.no_timestamps.value)
            count, video_s = 0, time.monotonic()
            for packet in container.demux():
                now_s = time.monotonic()
                if self._closing.is_set():
                    return False
                if packet.stream is stream and packet.size:
                    stamp_s = float(packet.pts * packet.time_base) if stamped and packet.pts is not None else None
                    taken_s = self._clock.taken_s(now_s, asked_s if stills and not count else stamp_s)
                    self._queue(_Arrival(cast(Packet, packet), now_s, taken_s))
                    count, video_s = count + 1, now_s
                elif now_s - video_s > network.READ_TIMEOUT_S:
                    break  # sound alone keeps the connection busy
            return stills and count == 1

    def _queue(self, arrival: _Arrival) -> None:
        """Decoding can start afresh at a key frame, so whatever still waits before one is dropped."""
        with self._change:
            self._received_s, is_key = arrival.arrived_s, arrival.packet.is_keyframe
            behind_s = self._backlog[-1].arrived_s - self._backlog[0].arrived_s if self._backlog else 0
            if is_key or behind_s > LONGEST_BACKLOG_S:
                self._backlog.clear()
                self._needs_key = not is_key
                if behind_s > OLDEST_S:
                    self._overrun_s = arrival.arrived_s
            if not self._needs_key:
                self._backlog.append(arrival)
                self._change.notify()


def _holds_stills(container: InputContainer) -> bool:
    return container.format.name in ("image2", "mjpeg") or container.format.name.endswith("_pipe")
