"""Draws boxes, per-frame labels and verdicts on frames, from the events alone."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

import cv2
from anyascii import anyascii

from doorsight.base.arrays import Image
from doorsight.base.files import Output, leftovers, marked
from doorsight.base.picture import Picture
from doorsight.errors import DoorsightError
from doorsight.events import Event

MARK = "Annotated by Doorsight"
VIDEO = Output("an annotated video", "--annotate", marked(MARK.encode()))
SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".avi")
COLOURS = {"recognized": (80, 170, 40), "stranger": (30, 110, 230), "unsure": (130, 130, 130), "frame": (170, 120, 60)}
SHOWN_AFTERWARDS_S = 0.6
FONT = cv2.FONT_HERSHEY_SIMPLEX


class Annotator:
    """For one camera. It takes all of its door's events, since a verdict may have been reached through another."""

    def __init__(self, camera: int = 0) -> None:
        self._camera = camera
        self._verdicts: dict[str, Event] = {}
        self._labels: list[Event] = []
        self._late: list[Event] = []

    def note(self, events: Sequence[Event]) -> None:
        own = [event for event in events if event.camera == self._camera]
        self._labels += [event for event in own if event.event_type == "frame"]
        labelled = {event.visit for event in self._labels}
        for event in events:
            if event.event_type == "left":
                self._verdicts.pop(event.visit, None)
            elif event.event_type not in ("frame", "waiting"):
                self._verdicts[event.visit] = event
                # A verdict with no face left to follow stays for a moment where that was.
                if event in own and event.visit not in labelled:
                    self._late.append(event)

    def draw(self, picture: Picture, time_s: float) -> Image:
        image = picture.bgr().copy()
        for event in self._labels:
            label = "discarded" if event.discarded else f"{event.name or 'nobody'} {event.confidence:.2f}"
            draw_face(image, event.box, self._verdicts.get(event.visit), label)
        self._labels = []
        self._late = [verdict for verdict in self._late if time_s - verdict.offset_s < SHOWN_AFTERWARDS_S]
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

    def __init__(self, path: Path, fps: float, camera: int = 0) -> None:
        VIDEO.check(path)
        if path.suffix.lower() not in SUFFIXES:
            raise DoorsightError(f"cannot write the video {path}; give --annotate a name that ends in .mp4")
        self.annotator = Annotator(camera)
        self._path, self._fps, self._files = path, fps, ExitStack()
        self._written: int | None = None

    def write(self, picture: Picture, time_s: float) -> None:
        import av

        with self._discarded_on_failure():
            if self._written is None:
                self._open(picture)
                self._written = round(time_s * self._fps)
            size = self._stream.width, self._stream.height
            image: Image = cv2.resize(self.annotator.draw(picture, time_s), size)
            due = round(time_s * self._fps) + 1
            for _ in range(min(due - self._written, round(2 * self._fps))):
                self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            self._written = due

    def close(self) -> None:
        """Only now does the video take its name."""
        self._files.close()

    def _open(self, picture: Picture) -> None:
        import av

        for leftover in leftovers(self._path):
            leftover.unlink(missing_ok=True)
        scratch = self._files.enter_context(VIDEO.writing(self._path))
        self._container = self._files.enter_context(av.open(str(scratch), "w"))
        self._container.metadata["comment"] = MARK
        self._stream = self._container.add_stream("mpeg4", Fraction(self._fps).limit_denominator(1000))
        height, width, _ = picture.shape
        self._stream.width, self._stream.height = width + width % 2, height + height % 2
        self._stream.bit_rate, self._stream.thread_count = round(width * height * self._fps / 2), 1
        self._files.callback(lambda: self._container.mux(self._stream.encode()))

    @contextmanager
    def _discarded_on_failure(self) -> Iterator[None]:
        with self._files:
            yield
            kept = self._files.pop_all()
        self._files = kept
