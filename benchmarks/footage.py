"""Reads the real research footage as timed frames, and plays it to a door."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from measuring import MODELS, SHARED

# isort: split
import cv2

from doorsight import Doorway, Event, Gallery, Settings
from doorsight.base.arrays import Image
from doorsight.capture.recorded import VideoFile
from doorsight.gallery.loaded import LoadedGallery
from doorsight.vision.detection.roll import faces_in
from doorsight.vision.engine import Engine
from doorsight.vision.sighting import Sighting
from doorsight_tools.gallery.training.assemble import assemble
from doorsight_tools.gallery.training.people import Album
from doorsight_tools.gallery.training.samples import Sample
from doorsight_tools.models import pretrained

Take = list[tuple[float, Image]]


def read(path: Path, scale: float = 1) -> Image:
    return cv2.resize(cv2.imread(str(path)), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def nuaa(folder: Path) -> Iterator[tuple[str, str, Take]]:
    """The person, the day and the frames of each take, at most five a second, with faces as large as at a door."""
    for name, paths in groupby(sorted(folder.glob("*/*.jpg")), lambda path: path.stem.split("_")[:4]):
        kept: list[tuple[int, Path]] = []
        for number, path in sorted((int(path.stem.split("_")[4]), path) for path in paths):
            if not kept or number >= kept[-1][0] + 4:
                kept.append((number, path))
        yield name[0], name[3], [(number / 20, read(path, 0.4)) for number, path in kept]


def essex(folder: Path) -> Iterator[tuple[str, Take]]:
    for person in sorted(folder.glob("[0-9]*")):
        numbered = ((int(part), path) for path in person.glob("*.jpg") if (part := path.stem.split(".")[-1]).isdigit())
        yield person.name, [(number / 2, read(path, 0.6)) for number, path in sorted(numbered)]


def pointing(series: int) -> Iterator[tuple[str, Take]]:
    """Each head turns from near profile to face the camera, and on to the other side."""
    for person in sorted((SHARED / f"data/pointing04/series{series}").iterdir()):
        yield person.name, [(step / 5, read(person / f"tilt+00_pan{15 * step - 60:+03d}.jpg")) for step in range(9)]


def video(path: Path) -> Take:
    return [(frame.time_s, frame.image) for frame in VideoFile(path, 10).frames()]


def enrol(pictures: Mapping[str, Iterable[Image]], engine_name: str = "hybrid") -> LoadedGallery:
    """From the largest face in each picture."""
    parts = pretrained.engine_parts(engine_name, "gabor", MODELS)
    engine, people = Engine(parts), {}
    for name, images in pictures.items():
        found = ((image, faces_in(engine.detector, image, 1)) for image in images)
        sightings = [Sighting.cut(image, max(faces, key=lambda face: face.box.size)) for image, faces in found if faces]
        if sightings:
            people[name] = Album([[Sample.of(one, engine.portrait([one]), engine)] for one in sightings])
    return LoadedGallery(assemble(people, [], parts))


def play(gallery: Gallery | LoadedGallery, cameras: Sequence[Take], **settings: object) -> list[Event]:
    doorway = Doorway(gallery, Settings(**settings))
    frames = sorted(
        ((time_s, camera, frame) for camera, take in enumerate(cameras) for time_s, frame in take),
        key=lambda item: item[:2],
    )
    return [
        event for time_s, camera, frame in frames for event in doorway.process(frame, time_s, camera)
    ] + doorway.flush()


def between(take: Take, start_s: float, end_s: float) -> Take:
    return [(time_s, frame) for time_s, frame in take if start_s <= time_s < end_s]
