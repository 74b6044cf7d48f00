"""Video files, on disk or on a web server."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from doorsight.capture.decoding import Decoder, Packet, open_container
from doorsight.capture.frames import Frame, Pacer, Recording
from doorsight.errors import DoorsightError

log = logging.getLogger(__name__)

MOST_FAILED_READS = 100
SHORTFALL_S = 2
RESTART_S = 1
"""Timestamps that fall back further than this belong to another recording, joined on."""


class Video(Recording):
    def __init__(self, container: InputContainer, name: str, fps: float) -> None:
        super().__init__(Pacer(fps))
        self._container, self._name = container, name
        try:
            self._decoder = Decoder(container, name)
        except DoorsightError:
            container.close()
            raise
        self._tick_s = float(self._decoder.stream.time_base or 0)
        self._period_s = 1 / float(self._decoder.stream.guessed_rate or fps)
        self._failure, self._origin_s = "", math.inf

    @property
    def duration_s(self) -> float:
        """0 if it is not known."""
        return (self._container.duration or 0) / av.time_base

    def thin_to(self, fps: float) -> None:
        self._pacer.fps = fps

    def _read(self) -> Iterator[Frame]:
        time_s = -self._period_s
        for frame in self._decoded():
            stamp_s = None if (ticks := frame.best_effort_timestamp) is None else ticks * self._tick_s
            if stamp_s is None:  # a raw stream
                time_s += self._period_s
            else:
                if stamp_s - self._origin_s < time_s - RESTART_S:
                    self._origin_s = stamp_s - time_s - self._period_s
                time_s = max(time_s, stamp_s - self._origin_s, 0)
            if self._pacer.admits(time_s):
                yield Frame(self._decoder.picture(frame), time_s)
        if time_s < 0:
            raise DoorsightError(f"{self._name} holds no frame that can be decoded; check that it plays")
        if self._failure:
            raise DoorsightError(f"cannot read {self._name} beyond {time_s:.1f} s: {self._failure}; copy it again")
        if self.damaged:
            log.warning("%s is damaged: skipped %d of its packets, whole or in part", self._name, self.damaged)
        if time_s < self.duration_s - 2 * self._period_s - SHORTFALL_S:  # Matroska passes over damage in silence
            log.warning("%s lasts %.1f s, but its pictures end at %.1f s", self._name, self.duration_s, time_s)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        for packet in self._needed(self._packets()) if self._pacer.fps < 1 else self._packets():
            frames = self._decoder.decode(packet, self._stamp_s(packet), self._pacer.period_s)
            self.damaged = self._decoder.damaged
            yield from frames

    def _needed(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """For frames that are seconds apart: only the packets from the last key frame before each."""
        held: list[Packet] = []
        for packet in packets:
            if packet.is_keyframe:
                held.clear()
            held.append(packet)
            stamp_s = self._stamp_s(packet)
            if stamp_s is None or not 0 <= stamp_s - self._origin_s < self._pacer.due_s:
                yield from held
                held.clear()

    def _stamp_s(self, packet: Packet) -> float | None:
        return None if packet.pts is None else packet.pts * self._tick_s

    def _packets(self) -> Iterator[Packet]:
        failures = 0
        while failures < MOST_FAILED_READS:
            try:
                for packet in self._container.demux(self._decoder.stream):
                    failures = 0
                    yield packet
                return
            except av.FFmpegError as error:
                self._decoder.damaged += not failures
                failures += 1 if isinstance(error, av.InvalidDataError) else MOST_FAILED_READS
                cause = str(error.strerror)
        self._failure = cause

    def close(self) -> None:
        self._container.close()


class VideoFile(Video):
    def __init__(self, path: Path, fps: float) -> None:
        try:
            # Absolute, so that FFmpeg cannot take a name with a colon for a protocol.
            container = open_container(str(path.absolute()), {})
        except av.FFmpegError as error:
            remedy = "check that you may read it" if isinstance(error, OSError) else "check that it plays"
            raise DoorsightError(f"cannot read {path} as a video: {error.strerror}; {remedy}") from error
        super().__init__(container, str(path), fps)
