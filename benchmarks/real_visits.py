"""Whole visits on real footage: a long stay with the face covered now and then, and a visit on another day.

NUAA_DIR holds ClientRaw (Tan, Li, Liu and Jiang, 2010).
"""

import argparse
from collections import Counter
from pathlib import Path

import measuring  # noqa: F401 (it sets up threading before numpy loads)

# isort: split
import cv2
from footage import Take, between, enrol, nuaa, play


def stay(take: Take) -> Take:
    """40 s, forward and back through the take, with the middle of the picture covered for 2 s in every 8."""
    frames = [frame for _, frame in take + take[::-1]]
    covered = cv2.rectangle(frames[0].copy(), (40, 0), (216, 192), (90, 110, 140), -1)
    return [(step / 5, covered if step % 40 >= 30 else frames[step % len(frames)]) for step in range(200)]


def story(events: list) -> str:
    """Of the person at the camera. Others pass in the room behind."""
    near = {event.visit for event in events if event.box[2] > 40}
    return " ".join(event.event_type for event in events if event.visit in near)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("nuaa_dir", type=Path)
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
print("stays of 40 s", dict(stays), "\nvisits of 4 s on another day", dict(visits))
