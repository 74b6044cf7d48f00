"""Draws boxes, per-frame labels and verdicts on frames, from the events alone."""

from collections.abc import Sequence
from pathlib import Path

import cv2
from anyascii import anyascii

from doorsight.base.arrays import Image
from doorsight.capture.frames import Frame
from doorsight.capture.recorded import name_for_opencv
from doorsight.errors import DoorsightError
from doorsight.events import Event

COLOURS = {"recognized": (80, 170, 40), "stranger": (30, 110, 230), "unsure": (130, 130, 130), "frame": (170, 120, 60)}
SHOWN_AFTERWARDS_S = 0.6
FONT = cv2.FONT_HERSHEY_SIMPLEX


class Annotator:
    def __init__(self) -> None:
        self._verdicts: dict[str, Event] = {}
        self._late: list[Event] = []

    def draw(self, frame: Frame, events: Sequence[Event]) -> Image:
        image = frame.image.copy()
        self._verdicts |= {event.visit: event for event in events if event.event_type not in ("frame", "left")}
        for event in events:
            if event.event_type == "frame":
                label = "discarded" if event.discarded else f"{event.name or 'nobody'} {event.confidence:.2f}"
                draw_face(image, event.box, self._verdicts.get(event.visit), label)
            # A verdict that comes as the visit ends has no face left to follow, so it stays a moment where that was.
            elif (
                event.event_type == "left" and (verdict := self._verdicts.pop(event.visit, None)) and verdict in events
            ):
                self._late.append(verdict)
        self._late = [verdict for verdict in self._late if frame.time_s - verdict.offset_s < SHOWN_AFTERWARDS_S]
        for verdict in self._late:
            draw_face(image, verdict.box, verdict, "gone")
        return image


def draw_face(image: Image, box: tuple[int, int, int, int], verdict: Event | None, remark: str) -> None:
    x, y, width, height = box
    colour = COLOURS[verdict.event_type if verdict else "frame"]
    cv2.rectangle(image, (x, y), (x + width, y + height), colour, 2)
    if verdict:
        _caption(image, verdict.name or verdict.reason or verdict.event_type, (x - 1, y - 22), 0.55, colour)
    _caption(image, remark, (x - 1, y + height + 2), 0.38, (40, 40, 40))


def _caption(image: Image, text: str, corner: tuple[int, int], scale: float, colour: tuple[int, int, int]) -> None:
    text = anyascii(text)  # OpenCV's fonts have nothing else
    (width, height), _ = cv2.getTextSize(text, FONT, scale, 1)
    x, y = max(0, min(corner[0], image.shape[1] - width - 8)), max(0, min(corner[1], image.shape[0] - height - 9))
    cv2.rectangle(image, (x, y), (x + width + 8, y + height + 9), colour, cv2.FILLED)
    cv2.putText(image, text, (x + 4, y + height + 4), FONT, scale, (255, 255, 255), 1, cv2.LINE_AA)


class AnnotatedVideo:
    """Frames are repeated where the source is slower than `fps`, so that the video runs at the source's pace."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps, self._annotator = path, fps, Annotator()
        self._writer = cv2.VideoWriter()
        self._size, self._written = (0, 0), 0

    def write(self, frame: Frame, events: Sequence[Event]) -> None:
        if not self._writer.isOpened():
            self._size, self._written = (frame.image.shape[1], frame.image.shape[0]), round(frame.time_s * self._fps)
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            if not self._writer.open(name_for_opencv(self._path), cv2.CAP_FFMPEG, codec, self._fps, self._size):
                raise DoorsightError(f"cannot write the video {self._path}; name an .mp4 file in a folder that exists")
        image = cv2.resize(self._annotator.draw(frame, events), self._size)
        due = round(frame.time_s * self._fps) + 1
        for _ in range(min(due - self._written, round(2 * self._fps))):
            self._writer.write(image)
        self._written = due

    def close(self) -> None:
        self._writer.release()
