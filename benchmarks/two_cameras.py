"""Two poor views of one head from either side, as cameras at one door: alone, together, and showing two people.

FEI_DIR holds a numbered folder for each person (Thomaz and Giraldi, 2010). Pointing'04 is Gourier, Hall and Crowley's.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from measuring import SHARED

# isort: split
import cv2
import numpy as np
from footage import Take, enrol, play, read

from doorsight.base.arrays import Image
from doorsight.gallery.loaded import LoadedGallery
from doorsight.vision.detection.roll import faces_in
from doorsight.vision.faces import Box
from doorsight_tools.simulation.rendering import Sensor, paint

VIEWS = {
    "dark, 28 px": (Sensor(0.35, 5, 0.8, grey=True), 28),
    "dark, 40 px": (Sensor(0.35, 5, 0.8, grey=True), 40),
    "by day, 20 px": (Sensor(0.9, 3, 0.7), 20),
}

Poses = Mapping[str, tuple[Path, Path, Path]]
"""For each person: the photograph to enrol, and those from the left and from the right."""


def fei(folder: Path) -> Iterator[Poses]:
    """Photographs 0 to 6 go from one half-profile to the other, and in 8 they face the camera and smile."""
    albums = {
        person.name: sorted(person.glob("*.jpg"), key=lambda path: int(path.stem))
        for person in sorted(folder.glob("[0-9]*"))
    }
    yield {name: (photos[8], photos[0], photos[6]) for name, photos in albums.items()}


def pointing() -> Iterator[Poses]:
    """Enrolled from one series, and seen at 45° in the other."""
    for enrolled, seen in ((1, 2), (2, 1)):
        first, second = (SHARED / f"data/pointing04/series{series}" for series in (enrolled, seen))
        yield {
            name: (
                first / name / "tilt+00_pan+00.jpg",
                second / name / "tilt+00_pan-45.jpg",
                second / name / "tilt+00_pan+45.jpg",
            )
            for name in sorted(person.name for person in first.iterdir())
        }


def swaying(photo: Image, face: Box, sensor: Sensor, width: float, rng: np.random.Generator) -> Take:
    """Three seconds in front of a wall."""
    wall = cv2.resize(rng.normal(150, 20, (5, 5, 1)).repeat(3, 2), (160, 128)).clip(0, 255).astype(np.uint8)
    take = []
    for step in range(30):
        place = Box.around(80 + 6 * np.sin(step / 4), 64, width, width * face.height / face.width)
        paint(scene := wall.copy(), photo, face, place)
        take.append((step / 10, sensor.expose(scene, rng)))
    return take


def tally(gallery: LoadedGallery, takes: Mapping[str, list[Take]]) -> Counter[str]:
    counts, residents, names = Counter(), {person.name for person in gallery.people}, list(takes)
    said = {}
    for name, (left, right) in takes.items():
        for cameras, used in {"left": [left], "right": [right], "both": [left, right]}.items():
            said[name, cameras] = events = play(gallery, used, picture_check=False)
            given = {event.name for event in events} - {None}
            counts[f"missed {cameras}"] += name in residents and name not in given
            counts[f"wrong {cameras}"] += bool(given - {name})
        counts.update(residents=name in residents, visits=1, split=len({event.visit for event in events}) > 1)
    for one, other in zip(names, names[1:] + names[:1], strict=True):
        if said[one, "left"] and said[other, "right"]:
            events = play(gallery, [takes[one][0], takes[other][1]], picture_check=False)
            counts.update(pairs=1, merged=len({event.visit for event in events}) < 2)
    return counts


def row(label: str, counts: Counter[str]) -> None:
    missed, wrong = (
        "; ".join(str(counts[f"{kind} {cameras}"]) for cameras in ("left", "right", "both"))
        for kind in ("missed", "wrong")
    )
    split, merged = f"{counts['split']} of {counts['visits']}", f"{counts['merged']} of {counts['pairs']}"
    print(f"| {label} | {counts['residents']} | {missed} | {wrong} | {split} | {merged} |", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("fei_dir", type=Path)
parser.add_argument("--seed", type=int, default=0)
arguments = parser.parse_args()

print("| view | residents | missed: left; right; both | wrong names | two visits for one | one for two |")
print("| --- " * 6 + "|")
rng, total = np.random.default_rng(arguments.seed), Counter()
for source, casts in {"FEI": fei(arguments.fei_dir), "Pointing'04": pointing()}.items():
    counts = {view: Counter() for view in VIEWS}
    for cast in casts:
        # Each half of the people lives there in turn, and the other half are strangers.
        galleries = [enrol({name: [read(cast[name][0], 0.5)] for name in list(cast)[half::2]}) for half in (0, 1)]
        photos = {name: [read(path, 0.5) for path in paths[1:]] for name, paths in cast.items()}
        detector = galleries[0].engine.detector
        heads = {name: [(one, faces_in(detector, one, 1)[0].box) for one in pair] for name, pair in photos.items()}
        for view, (sensor, width) in VIEWS.items():
            takes = {name: [swaying(*head, sensor, width, rng) for head in pair] for name, pair in heads.items()}
            for gallery in galleries:
                counts[view].update(tally(gallery, takes))
    for view, found in counts.items():
        row(f"{source}, {view}", found)
        total.update(found)
row("All", total)
