"""Whether a long stay, a crowd or a slow camera costs more than the work in it: python benchmarks/hard_cases.py

It times `Doorway.process` alone, on drawn scenes of 480×360, and counts the runs of SFace.
"""

import math
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from measuring import BIN, cost_of

# isort: split
import cv2
import numpy as np

from doorsight import Doorway, Gallery, Settings
from doorsight.base.arrays import Array, Image
from doorsight.vision import crops
from doorsight.vision.faces import Box
from doorsight.vision.network import Network
from doorsight_tools.simulation.demo.orl import orl_photographs
from doorsight_tools.simulation.demo.scene import ORL_FACE, cast, draw_person, hallway
from doorsight_tools.simulation.rendering import paint

PHOTOS = [np.asarray(cv2.imread(str(album[1]))) for album in orl_photographs().values()]
RESIDENT, STRANGER = 0, 9
SWAY_FRAMES = 37
GRAIN = np.random.default_rng(0).normal(0, 2, (400, 520, 1)).repeat(3, 2).astype(np.int16)

Film = Callable[[int], Image]
"""The picture at each tenth of a second."""


def sway(tenth: int) -> float:
    return 3 * math.sin(math.tau * tenth / SWAY_FRAMES)


def standing(person: int) -> Film:
    @cache
    def draw(x: float) -> Image:
        draw_person(scene := hallway(), PHOTOS[person], Box.around(x, 140, 60, 77))
        return scene

    return lambda tenth: draw(140 + 5 * tenth if tenth < 20 else 240 + sway(tenth % SWAY_FRAMES))


def crowd(count: int) -> Film:
    @cache
    def draw(tenth: int) -> Image:
        scene = hallway()
        for n in range(count):
            place = Box.around(45 + 76 * (n % 6) + sway(tenth + 5 * n), 50 + 85 * (n // 6), 40, 51)
            paint(scene, PHOTOS[n % len(PHOTOS)], ORL_FACE, place)
        return scene

    return lambda tenth: draw(tenth % SWAY_FRAMES)


def report(gallery: Gallery, name: str, film: Film, seconds: int, fps: int = 10, faces: int = 1) -> None:
    doorway, rng, spent_s, run = Doorway(gallery, Settings(picture_check=False)), np.random.default_rng(0), [], 0
    plain = Network.__call__

    def counted(network: Network, tensor: Array) -> Array:
        nonlocal run
        run += tensor.shape[-1] == crops.PORTRAIT_SIDE
        return plain(network, tensor)

    Network.__call__ = counted  # type: ignore[method-assign, assignment]
    for tenth in range(0, 10 * seconds, 10 // fps):
        y, x = rng.integers(40, size=2)
        frame = cv2.add(film(tenth), GRAIN[y : y + 360, x : x + 480], dtype=cv2.CV_8U)
        start_s = time.process_time()
        doorway.process(frame, tenth / 10)
        spent_s.append(time.process_time() - start_s)
    Network.__call__ = plain  # type: ignore[method-assign]
    first, last = (100 * sum(part) / faces for part in (spent_s[: 10 * fps], spent_s[-10 * fps :]))
    print(f"| {name} | {first:.1f} | {last:.1f} | {run / faces:.1f} |", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    cast(Path(scratch) / "people")
    cost_of(BIN / "doorsight", "build", Path(scratch) / "people", "-o", Path(scratch) / "gallery")
    loaded = Gallery.load(Path(scratch) / "gallery")
print("| for each face | CPU ms a second, in the first 10 s | in the last 10 s | SFace runs |\n" + "| --- " * 4 + "|")
for who, number in (("resident", RESIDENT), ("stranger", STRANGER)):
    report(loaded, f"A {who} stands for ten minutes", standing(number), 600)
    report(loaded, "The same at 2 frames a second", standing(number), 600, fps=2)
for size in (1, 6, 24):
    report(loaded, f"{size} at once, for 30 s", crowd(size), 30, faces=size)
