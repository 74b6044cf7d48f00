"""Renders people walking up to a door, with the truth of who each is."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from doorsight.base.arrays import Image
from doorsight.events import Event
from doorsight.vision.faces import Box
from doorsight_tools.simulation.demo.orl import orl_photographs
from doorsight_tools.simulation.rendering import Sensor, paint

WIDTH, HEIGHT, FPS = 480, 360, 10
WALK_S, PAUSE_S = 2.5, 1.5
FIRST_WIDTH, LAST_WIDTH = 26, 84
RESIDENTS = ("Ada", "Ben", "Cleo", "Dev", "Emil", "Finn", "Gus", "Zoë")
ENROLLED, ROUNDS = (0, 2, 4, 6, 8), (1, 5, 9)
"""Which of each person's ten photographs are enrolled, and which walk up to the door."""
ORL_FACE = Box(10, 18, 72, 92)


@dataclass(frozen=True)
class Passage:
    name: str | None
    """None for a stranger."""
    photo: Path
    start_s: float
    lane: int

    def box(self, time_s: float) -> Box:
        along = (time_s - self.start_s) / WALK_S
        width = 1 / ((1 - along) / FIRST_WIDTH + along / LAST_WIDTH)
        x = WIDTH / 2 + (self.lane - 0.5) * (90 + 1.6 * width) + np.sin(9 * time_s) * width / 16
        return Box.around(x, 105 + 0.8 * width, width, width * ORL_FACE.height / ORL_FACE.width)

    def is_in_view(self, time_s: float) -> bool:
        return -1e-6 <= time_s - self.start_s <= WALK_S + 1e-6

    def is_subject_of(self, event: Event) -> bool:
        return self.is_in_view(event.seen_s) and self.box(event.seen_s).overlap(Box(*event.box)) > 0.3


def cast(people: Path) -> list[Passage]:
    """Fill `people` with the residents' photographs, and say who passes when, two at a time."""
    albums = list(orl_photographs().values())
    for name, photos in zip(RESIDENTS, albums, strict=False):
        (people / name).mkdir(parents=True, exist_ok=True)
        for index in ENROLLED:
            shutil.copyfile(photos[index], people / name / photos[index].name)
    names = [*RESIDENTS, *[None] * (len(albums) - len(RESIDENTS))]
    order = np.random.default_rng(0).permutation(len(albums))
    walks = [(names[person], albums[person][index]) for index in ROUNDS for person in order]
    return [
        Passage(name, photo, PAUSE_S + number // 2 * (WALK_S + PAUSE_S), number % 2)
        for number, (name, photo) in enumerate(walks)
    ]


def is_cast(people: Path) -> bool:
    """Whether `cast` made this folder, or began to."""
    return (people / RESIDENTS[0] / "1.pgm").exists()


def hallway() -> Image:
    """A wall, a floor and an open door."""
    scene = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    scene[:] = np.linspace((150, 160, 168), (112, 122, 130), HEIGHT)[:, None]
    scene[280:] = (72, 92, 118)
    cv2.rectangle(scene, (140, 40), (340, 280), (88, 80, 72), cv2.FILLED)
    cv2.rectangle(scene, (140, 40), (340, 280), (215, 220, 222), 7)
    for x in (30, 385):
        cv2.rectangle(scene, (x, 70), (x + 65, 160), (190, 170, 140), cv2.FILLED)
        cv2.rectangle(scene, (x, 70), (x + 65, 160), (50, 55, 60), 3)
    return scene


def draw_person(scene: Image, photo: Image, box: Box, roll_degrees: float = 0) -> None:
    """An ORL photograph on a pair of shoulders."""
    shoulders = round(box.centre[0]), round(box.y + 2.9 * box.height)
    cv2.ellipse(scene, shoulders, (round(1.15 * box.width), round(1.95 * box.height)), 0, 0, 360, (96, 64, 48), -1)
    paint(scene, photo, ORL_FACE, box, roll_degrees)


def film(passages: Sequence[Passage]) -> Iterator[Image]:
    empty, camera, rng = hallway(), Sensor(), np.random.default_rng(0)
    photos = {passage: np.asarray(cv2.imdecode(np.fromfile(passage.photo, np.uint8), 1)) for passage in passages}
    for number in range(round((passages[-1].start_s + WALK_S + PAUSE_S) * FPS)):
        scene, time_s = empty.copy(), number / FPS
        for passage in passages:
            if passage.is_in_view(time_s):
                draw_person(scene, photos[passage], passage.box(time_s), 4 * np.sin(9 * time_s))
        yield camera.expose(scene, rng)


def write_clip(frames: Iterator[Image], path: Path) -> None:
    # Absolute, so that FFmpeg cannot take a name with a colon for a protocol.
    with av.open(str(path.absolute()), "w") as video:
        stream = video.add_stream("mpeg4", FPS, options={"qmin": "3", "qmax": "3"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = WIDTH, HEIGHT
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        video.mux(stream.encode())
