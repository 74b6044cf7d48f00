"""The labelled pictures that the papers' protocols run on, and how they are split into training and test."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from doorsight.base.arrays import Array
from doorsight.errors import DoorsightError
from doorsight.vision.faces import Box
from doorsight_tools.gallery.enrolment.folder import STRANGERS, read_people_folder

BOXES, BOX_COLUMNS = "boxes.csv", ("centre_x", "centre_y", "w", "h")
MOST_FILES = 20_000
SERIES = re.compile(r"series[0-9]+")
POSE = re.compile(r"tilt([+-][0-9]+)_pan([+-][0-9]+)")


@dataclass(frozen=True)
class Picture:
    path: Path
    person: str
    series: int = 0
    box: Box | None = None


@dataclass(frozen=True, eq=False)
class Split:
    """For each person, indices into the collection."""

    training: list[Array]
    test: list[Array]


@dataclass(frozen=True, eq=False)
class Collection:
    pictures: Sequence[Picture]
    series: int = 1
    """With more than one, each person's pictures of a series are a sweep, in order."""

    @cached_property
    def names(self) -> list[str]:
        return sorted({picture.person for picture in self.pictures})

    @cached_property
    def sweeps(self) -> list[list[Array]]:
        """series × people: the indices of their pictures."""
        people = np.array([picture.person for picture in self.pictures])
        series = np.array([picture.series for picture in self.pictures])
        return [[np.flatnonzero((people == name) & (series == s)) for name in self.names] for s in range(self.series)]

    def short_of(self, training: int, test: int) -> set[str]:
        """The people who have too few pictures for such a split."""
        counts = Counter((picture.person, picture.series) for picture in self.pictures)
        least = training + test if self.series == 1 else max(training, test)
        return {name for name in self.names if any(counts[name, series] < least for series in range(self.series))}

    def across_series(self, turn: int) -> Split:
        """The series take turns to train, and the next one tests."""
        return Split(self.sweeps[turn % self.series], self.sweeps[(turn + 1) % self.series])

    def split(self, turn: int, count: int | None, rng: np.random.Generator) -> Split:
        """`count` random training pictures a person: by default a whole series, or half of the only one."""
        whole = self.across_series(turn)
        shuffled = [rng.permutation(own) for own in whole.training]
        if self.series > 1:
            return Split([own[:count] for own in shuffled], whole.test)
        training = [own[: count or len(own) // 2] for own in shuffled]
        return Split(training, [own[len(taken) :] for own, taken in zip(shuffled, training, strict=True)])


def owners(groups: Sequence[Array]) -> Array:
    """The person of each picture, when the people's groups are laid end to end."""
    return np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def read_collection(root: Path) -> Collection:
    """`root/PERSON/…`, or `root/series1/PERSON/…` and so on. Either may have a boxes.csv."""
    folders = read_people_folder(root).files
    series = [read_people_folder(root / name).files for name in folders if SERIES.fullmatch(name)] or [folders]
    table = root / BOXES
    if SERIES.fullmatch(root.name) and not table.is_file():
        table = root.parent / BOXES
    boxes = _read_boxes(table) if table.is_file() else {}
    pictures = [
        Picture(path, name, number, boxes.get(path))
        for number, people in enumerate(series)
        for name, paths in people.items()
        if name != STRANGERS
        for path in _in_sweep_order(paths)
    ]
    if len(pictures) > MOST_FILES:
        raise DoorsightError(f"{root} holds {len(pictures)} files, and the limit is {MOST_FILES}; choose fewer")
    if boxes and not any(picture.box for picture in pictures):
        raise DoorsightError(f"{table} names none of the pictures; give each file's path from {table.parent}")
    return Collection(pictures, len(series))


def _in_sweep_order(paths: list[Path]) -> list[Path]:
    """Files that name their pose, as Pointing'04's do, go from profile to profile and back at the next tilt."""
    poses = {path: (int(pose[1]), int(pose[2])) for path in paths if (pose := POSE.search(path.name))}
    if len(poses) < len(paths):
        return paths
    directions = {tilt: (-1) ** row for row, tilt in enumerate(sorted({tilt for tilt, _ in poses.values()}))}
    return sorted(paths, key=lambda path: (poses[path][0], poses[path][1] * directions[poses[path][0]]))


def _read_boxes(path: Path) -> dict[Path, Box]:
    boxes = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, restval="", skipinitialspace=True)
        try:
            for row in rows:
                box = Box.around(*(float(row[column]) for column in BOX_COLUMNS))
                if not all(map(math.isfinite, box)) or min(box.width, box.height) < 1:
                    raise ValueError(box)
                boxes[path.parent / row["file"]] = box
        except (KeyError, ValueError, csv.Error) as error:
            wanted = f"UTF-8 with the columns file,{','.join(BOX_COLUMNS)}, in pixels"
            raise DoorsightError(f"line {rows.line_num} of {path} is not a box; save it as {wanted}") from error
    return boxes
