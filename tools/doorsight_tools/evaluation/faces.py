"""Crops one face out of each picture of a collection."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
from PIL import Image as Pillow

from doorsight.base.arrays import Image
from doorsight.base.images import grey
from doorsight.errors import DoorsightError
from doorsight.vision import crops
from doorsight.vision.engine import Engine, EngineParts
from doorsight.vision.faces import Box
from doorsight_tools.evaluation.collection import Collection, Picture, read_collection
from doorsight_tools.gallery.enrolment.cache import content_key
from doorsight_tools.gallery.enrolment.finding import faces_of
from doorsight_tools.gallery.enrolment.media import UnusableFileError, is_video, read_photo
from doorsight_tools.terminal import with_progress

LARGEST_CROP = 160
"""By default, a picture with no side longer than this is taken to be a face already."""


@dataclass(frozen=True, eq=False)
class Faces:
    collection: Collection
    images: list[Image]
    """For each picture: a colour portrait if they are for SFace, and else a grey square."""
    notes: list[str]


class Cropper:
    """`crop` is `whole`, `detect` or `auto`. The hybrid engine's faces are for SFace, which needs them aligned."""

    def __init__(self, parts: EngineParts, crop: str = "auto", side: int = crops.THUMBNAIL_SIDE) -> None:
        self._parts, self._crop = parts, crop
        self._portraits = parts.name == "hybrid"
        self._size = (crops.PORTRAIT_SIDE,) * 2 if self._portraits else (side, side)
        self.undetected = 0

    @cached_property
    def engine(self) -> Engine:
        return Engine(self._parts)

    def __call__(self, picture: Picture) -> Image:
        photo = read_photo(picture.path)
        box = _box_in(photo, picture) if self._crop != "whole" else None
        framed = box is not None or max(photo.shape[:2]) <= LARGEST_CROP
        if self._crop == "detect" or (self._crop == "auto" and (self._portraits or not framed)):
            for face in faces_of(picture.path, self.engine):
                if box is None or face.sighting.box.overlap(box) > 0:
                    return self._resized(face.portrait if self._portraits else face.sighting.thumbnail)
            self.undetected += 1
        if box:
            photo = crops.window(photo, box, (round(box.width), round(box.height)))
        return self._resized(photo)

    def _resized(self, face: Image) -> Image:
        return cv2.resize(face if self._portraits else grey(face), self._size, interpolation=cv2.INTER_AREA)


def read_faces(root: Path, cropper: Cropper, training: int, test: int) -> Faces:
    """Of the people who have enough usable pictures for `training` and `test`."""
    listed = read_collection(root)
    notes: list[str] = []
    images = dict(_usable(listed, cropper, root, notes))
    short = Collection(list(images), listed.series).short_of(training, test)
    short |= set(listed.names) - {picture.person for picture in images}
    needed = f"{training + test} photographs" if listed.series == 1 else f"{max(training, test)} photographs a series"
    if len(listed.names) - len(short) < 2:
        remedy = "add some, lower --train, or use `doorsight evaluate people`, which also reads videos"
        raise DoorsightError(f"{root} holds fewer than two people with {needed}; {remedy}")
    if short:
        notes.append(f"Left out for having fewer than {needed}: {', '.join(sorted(short))}.")
    if cropper.undetected:
        notes.append(f"No face was detected in {cropper.undetected} of the pictures, which are used without alignment.")
    kept = [picture for picture in images if picture.person not in short]
    return Faces(Collection(kept, listed.series), [images[picture] for picture in kept], notes)


def _usable(listed: Collection, cropper: Cropper, root: Path, notes: list[str]) -> Iterator[tuple[Picture, Image]]:
    originals: dict[tuple[str, str], Path] = {}
    for picture in with_progress(iter(listed.pictures), len(listed.pictures)):
        path = picture.path
        try:
            if is_video(path) or not path.is_file():
                raise UnusableFileError("not a photograph")
            # A copy could be on both sides of a split.
            if (original := originals.setdefault((picture.person, content_key(path)), path)) != path:
                raise UnusableFileError(f"a copy of {original.name}")
            yield picture, cropper(picture)
        except (UnusableFileError, OSError) as error:
            notes.append(f"Left out {path.relative_to(root)}: {error}.")


def _box_in(photo: Image, picture: Picture) -> Box | None:
    """A large photograph was reduced as it was read."""
    if picture.box is None:
        return None
    with Pillow.open(picture.path) as stored:
        scale = max(photo.shape[:2]) / max(stored.size)
    box = Box(*(value * scale for value in picture.box))
    if box.share_inside(Box.of(photo)) < 0.25 or min(box.width, box.height) < 1:
        raise UnusableFileError("its box is outside the picture, or too small; correct boxes.csv")
    return box
