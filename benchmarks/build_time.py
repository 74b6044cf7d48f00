"""Time and memory of `doorsight build`: from nothing, after adding a photograph, and on 12-megapixel JPEGs."""

import os
import shutil
import tempfile
from pathlib import Path

from measuring import BIN, SHARED, cost_of

# isort: split
import cv2
import numpy as np

ALBUMS = sorted(sorted(person.iterdir()) for person in (SHARED / "data/lfw/residents").iterdir())


def fill(people: Path, count: int, each: int, size: tuple[int, int]) -> None:
    """Grain makes every file's content new to the cache, and as slow to decode as a phone's."""
    for number in range(count):
        (people / str(number)).mkdir(parents=True)
        grain = np.random.default_rng(number).integers(0, 12, (size[1], size[0], 3), np.uint8)
        for photo in ALBUMS[number % len(ALBUMS)][:each]:
            image = cv2.resize(cv2.imread(str(photo))[: 250 * size[1] // size[0]], size)
            cv2.imwrite(str(people / str(number) / photo.name), cv2.add(image, grain))


for label, count, each, size in [
    ("200 photographs", 20, 10, (250, 250)),
    ("2,000 photographs", 200, 10, (250, 250)),
    ("40 photographs of 12 MP", 8, 5, (4000, 3000)),
]:
    with tempfile.TemporaryDirectory() as scratch:
        people, os.environ["DOORSIGHT_CACHE"] = Path(scratch) / "people", scratch
        fill(people, count, each, size)
        for state in ("from nothing", "after adding one"):
            cost = cost_of(BIN / "doorsight", "build", people, "-o", Path(scratch) / "gallery")
            print(
                f"{label}, {state}: {cost.wall_s:.1f} s, {cost.cpu_s:.1f} s of CPU, {cost.peak_mb:.0f} MB", flush=True
            )
            shutil.copyfile(ALBUMS[0][-1], people / "0" / "added.jpg")
