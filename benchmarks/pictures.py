"""The picture check on real footage: how many hand-held prints get a name, and how many living people are refused.

NUAA_DIR holds ClientRaw and ImposterRaw (Tan, Li, Liu and Jiang, 2010). ESSEX_DIR holds faces96's numbered folders
(Spacek). Everyone is enrolled, since only a face that is about to be named is checked.
"""

import argparse
import statistics
from collections import Counter, defaultdict
from pathlib import Path

from measuring import SHARED

# isort: split
import cv2
import numpy as np
from footage import between, enrol, essex, nuaa, play, pointing, read, video

RNG = np.random.default_rng(0)
CONDITIONS = {
    "colour": lambda frame: frame,
    "grey": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY),
    "dark": lambda frame: cv2.addWeighted(frame, 0.35, RNG.normal(0, 4, frame.shape), 1, 0, dtype=cv2.CV_8U),
    "blurred": lambda frame: cv2.GaussianBlur(frame, (0, 0), 1.5),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("nuaa_dir", type=Path)
parser.add_argument("essex_dir", type=Path)
parser.add_argument("--engine", choices=["hybrid", "classic"], default="hybrid")
parser.add_argument("--conditions", choices=CONDITIONS, nargs="+", default=list(CONDITIONS))
arguments = parser.parse_args()

living, albums = list(nuaa(arguments.nuaa_dir / "ClientRaw")), defaultdict(list)
for person, _, take in living:
    albums[person] += [frame for _, frame in take[-30::15]]
household = enrol(albums, arguments.engine)
prints = [between(take, 0, 5) for _, _, take in nuaa(arguments.nuaa_dir / "ImposterRaw")]
sets = [(household, [between(take, start_s, start_s + 4) for *_, take in living for start_s in (0, 6, 12)])]
walkers = dict(essex(arguments.essex_dir))
sets.append(
    (
        enrol({name: [take[-1][1]] for name, take in walkers.items()}, arguments.engine),
        [take[:8] for take in walkers.values()],
    )
)
sets.append(
    (enrol({name: [take[4][1]] for name, take in pointing(1)}, arguments.engine), [take for _, take in pointing(2)])
)
door = SHARED / "data/doorway"
crowd = enrol({person.name: map(read, person.iterdir()) for person in (door / "enrol").iterdir()}, arguments.engine)
sets.append((crowd, [video(door / "clip.mp4")]))
clips = {path.stem: video(path) for path in sorted((SHARED / "data/clips").glob("[abc]?.mkv"))}
sets.append(
    (enrol({name: [frame for _, frame in clips[f"{name}1"][::8]] for name in "abc"}, arguments.engine), clips.values())
)

for condition in arguments.conditions:
    counts, delays = Counter(), []
    for kind, gallery, takes in [("prints", household, prints), *(("living", *each) for each in sets)]:
        for take in takes:
            take = [(time_s, CONDITIONS[condition](frame)) for time_s, frame in take]
            checked, unchecked = (play(gallery, [take], picture_check=check) for check in (True, False))
            after, before = (
                {one.name: one for one in run if one.event_type == "recognized"} for run in (checked, unchecked)
            )
            counts[f"{kind} named unchecked"] += len(before)
            counts[f"{kind} named"] += len(after)
            if kind == "living":
                counts["living refused"] += any(event.reason == "picture" for event in checked) and len(
                    before.keys() - after
                )
                counts["live: true"] += sum(event.live is True for event in after.values())
                delays += [after[name].offset_s - before[name].offset_s for name in after.keys() & before]
    print(
        condition, f"{len(prints)} prints", dict(counts), f"median delay {statistics.median(delays):.2f} s", flush=True
    )
