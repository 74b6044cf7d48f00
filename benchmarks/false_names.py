"""The share of strangers' visits that get a name, by gallery size, photographs and length of visit.

The people are LFW's residents and strangers, whom no statistic was fitted on. Each stranger walks past random cameras,
and those measured walks are then played to the daemon's state machine, against many random galleries.
Usage: false_names.py [hybrid|classic]
"""

import sys
from collections import Counter
from dataclasses import replace

from measuring import MODELS, SHARED

# isort: split
import numpy as np

from doorsight import Settings
from doorsight.gallery.person import Person
from doorsight.recognition.matcher import Matcher
from doorsight.visits.machine import VisitMachine
from doorsight_tools.gallery.training.cohort import fit_templates
from doorsight_tools.gallery.training.people import Album
from doorsight_tools.models import pretrained
from doorsight_tools.models.background.calibration import by_person
from doorsight_tools.models.background.replay import Walk, play
from doorsight_tools.models.background.survey import survey

GALLERIES = [(1, 1, 4), (4, 5, 4), (40, 1, 3), (40, 5, 3), (200, 1, 3)]
"""People, photographs of each, and how many such galleries."""
STAY_S = np.arange(3, 60, 0.8)


def stay(walk: Walk, rng: np.random.Generator) -> Walk:
    """The walk, and then a minute in which its last few views come again and again."""
    again = [walk.observations[-3:][rng.integers(min(3, len(walk.views)))] for _ in STAY_S]
    later = [replace(one, sight=replace(one.sight, time_s=time_s)) for one, time_s in zip(again, STAY_S, strict=True)]
    return replace(walk, observations=[*walk.observations, *later])


def main() -> None:
    parts = pretrained.engine_parts("classic" if "classic" in sys.argv else "hybrid", "gabor", MODELS)
    background, lfw = pretrained.background(parts.view_features), SHARED / "data/lfw"
    photos = [*sorted(lfw.glob("residents/*/[0-4].jpg")), *sorted(lfw.glob("strangers/*/*.jpg"))]
    albums, rng = by_person(survey(photos, [parts])[0]), np.random.default_rng(0)
    walks = {name: [Walk.of(walk, background) for walk in album[0].walks] for name, album in albums.items()}
    print("people photographs visits walk stay")
    for size, photographs, repeats in GALLERIES:
        named: Counter[str] = Counter()
        for _ in range(repeats):
            chosen = rng.choice([name for name in albums if len(albums[name]) >= photographs], size, replace=False)
            enrolled = [Album([[photo.sample] for photo in albums[name][:photographs]]) for name in chosen]
            matcher = Matcher(background, fit_templates(enrolled, size, background))
            people = [Person(name, name, 0, 0) for name in chosen]
            for walk in (walk for name in albums if name not in chosen for walk in walks[name]):
                for kind, visit in (("walk", walk), ("stay", stay(walk, rng))):
                    machine = VisitMachine(matcher, people, Settings(picture_check=False))
                    named[kind] += any(one.named is not None for one, _ in play(visit, machine))
                named["visits"] += 1
        rates = (f"{100 * named[kind] / named['visits']:.2f}%" for kind in ("walk", "stay"))
        print(size, photographs, named["visits"], *rates, flush=True)


if __name__ == "__main__":
    main()
