"""Whole visits on real footage: a long stay with the face covered now and then, another day, and two cameras at once.

NUAA_DIR holds ClientRaw (Tan, Li, Liu and Jiang, 2010). FEI_DIR holds a numbered folder for each person (Thomaz and
Giraldi, 2010), whose poses stand in for cameras on either side of a door.
"""

import argparse
from collections import Counter
from pathlib import Path

import measuring  # noqa: F401 (it sets up threading before numpy loads)

# isort: split
import cv2
import numpy as np
from footage import Take, between, enrol, nuaa, play, read

from doorsight_tools.simulation.rendering import Sensor

LEFT, RIGHT, SMILING = 1, 5, 8
"""FEI's photographs 0 to 6 go from one half-profile to the other."""


def stay(take: Take) -> Take:
    """40 s, forward and back through the take, with the middle of the picture covered for 2 s in every 8."""
    frames = [frame for _, frame in take + take[::-1]]
    covered = cv2.rectangle(frames[0].copy(), (40, 0), (216, 192), (90, 110, 140), -1)
    return [(step / 5, covered if step % 40 >= 30 else frames[step % len(frames)]) for step in range(200)]


def from_afar(photo: Path, seed: int, width: float) -> Take:
    """Three seconds of someone who sways in front of a dim, noisy camera, with a face about `width` pixels wide."""
    rng, small = np.random.default_rng(seed), read(photo, width / 190)
    shifts = (np.array([[1, 0, 30 + 6 * np.sin(step / 4)], [0, 1, 20.0]]) for step in range(30))
    scenes = (cv2.warpAffine(small, shift, (128, 96), borderMode=cv2.BORDER_REPLICATE) for shift in shifts)
    return [(step / 10, Sensor(0.35, 5, 0.8, grey=True).expose(scene, rng)) for step, scene in enumerate(scenes)]


def story(events: list) -> str:
    """Of the person at the camera. Others pass in the room behind."""
    near = {event.visit for event in events if event.box[2] > 40}
    return " ".join(event.event_type for event in events if event.visit in near)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("nuaa_dir", type=Path)
parser.add_argument("fei_dir", type=Path)
parser.add_argument("--width", type=float, default=24, help="of the faces that the two cameras see")
arguments = parser.parse_args()

takes = list(nuaa(arguments.nuaa_dir / "ClientRaw"))
first_days = {}
for person, day, take in takes:
    if len({other_day for other, other_day, _ in takes if other == person}) > 1:
        first_days.setdefault(person, (day, take))
gallery = enrol({person: [frame for _, frame in take[::25]] for person, (_, take) in first_days.items()})
stays, visits = Counter(), Counter()
for person, day, take in takes:
    if day != first_days.get(person, [None])[0]:
        who = "resident" if person in first_days else "stranger"
        stays[who, story(play(gallery, [stay(take)]))] += 1
        for start_s in range(0, 24, 4):
            events = play(gallery, [between(take, start_s, start_s + 4)])
            names = {event.name for event in events} - {None}
            visits[who, "named" if names == {person} else "WRONG NAME" if names else story(events)] += 1
print("stays of 40 s", dict(stays), "\nvisits of 4 s on another day", dict(visits), flush=True)

people = {
    folder.name: sorted(folder.glob("*.jpg"), key=lambda path: int(path.stem))
    for folder in sorted(arguments.fei_dir.glob("[0-9]*"))
}
residents = list(people)[::2]
gallery, counts = enrol({name: [read(people[name][SMILING], 0.5)] for name in residents}), Counter()
views = {
    name: [from_afar(photos[pose], pose, arguments.width) for pose in (LEFT, RIGHT)] for name, photos in people.items()
}
for (name, (left, right)), other in zip(views.items(), [*list(views)[1:], residents[0]], strict=True):
    for cameras, used in {"left": [left], "right": [right], "both": [left, right]}.items():
        events = play(gallery, used, picture_check=False)
        names = {event.name for event in events} - {None}
        counts[cameras, "missed"] += name in residents and name not in names
        counts[cameras, "wrong names"] += bool(names - {name})
        counts[cameras, "more than one visit"] += len({event.visit for event in events}) > 1
    apart = [play(gallery, used, picture_check=False) for used in ([left], [views[other][1]], [left, views[other][1]])]
    if apart[0] and apart[1]:
        counts["two people", "pairs"] += 1
        counts["two people", "taken for one"] += len({event.visit for event in apart[2]}) < 2
print(f"{len(residents)} residents and {len(people) - len(residents)} strangers", dict(counts))
