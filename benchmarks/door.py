"""Scores scenes, with parts of the pipeline switched off on request, and plots how true `confidence` is.

Rendered visitors are photographs, so the picture check is off unless it is asked for.
"""

import argparse
import csv
import json
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from measuring import MODELS, scorer

# isort: split
from doorsight import Doorway, Gallery, Settings
from doorsight.base.arrays import sigmoid
from doorsight.capture.recorded import VideoFile
from doorsight.recognition.window import Label
from doorsight.vision.engine import Engine
from doorsight.visits.machine import VisitMachine
from doorsight.visits.visit import Visit
from doorsight_tools.evaluation.plots import reliability_plot
from doorsight_tools.gallery.enrolment.folder import read_people_folder
from doorsight_tools.gallery.enrolment.household import read_household
from doorsight_tools.models import pretrained

WITHOUT = {
    "nothing": {},
    "sets": {"recognition.tunables.SET_SIZE": 1},
    "rbf": {"recognition.window.Gate.label": lambda *_: Label(0, 0.5, accepted=False)},
    "selection": {"recognition.tunables.LOOK_PRICE_S": 0},
    "fusion": {"vision.features.restoration.FUSED_SPAN_S": 0},
    "cohort": {"recognition.evidence.Cohort.corrected": lambda _, found, expected: (found, expected)},
}


def run(scene: Path, gallery: Gallery) -> tuple[dict, list[Visit]]:
    doorway = Doorway(gallery, Settings(picture_check=arguments.picture_check))
    with (
        patch.object(Engine, "view_features", autospec=True, side_effect=Engine.view_features) as views,
        patch.object(VisitMachine, "_end_visit", autospec=True, side_effect=VisitMachine._end_visit) as ends,
    ):
        frames = VideoFile(scene / "clip.mp4", arguments.fps).frames()
        events = [event for frame in frames for event in doorway.process(frame.picture, frame.time_s)] + doorway.flush()
    score = scorer().score(scene / "truth.csv", [json.loads(event.to_json()) for event in events])
    return score | {"views": views.call_count}, [call.args[1] for call in ends.call_args_list]


def claims(scene: Path, gallery: Gallery, visits: list[Visit]) -> list[tuple[float, bool]]:
    """For each visit, named or not: the confidence in its best resident, and whether that was who came."""
    overlap, rows = scorer().overlap, defaultdict(list)
    with (scene / "truth.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            rows[round(float(row["time_s"]), 1)].append(row)
    return [
        (float(sigmoid(visit.match.name_odds)), gallery.people[visit.match.best].name == row["name"])
        for visit in visits
        if visit.views
        for row in rows[round(visit.last.time_s, 1)]
        if overlap(visit.last.box, [float(row[key]) for key in "xywh"]) > 0.3
    ]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenes", type=Path, nargs="+")
parser.add_argument("--engine", choices=["hybrid", "classic"], default="hybrid")
parser.add_argument("--gallery", type=Path, help="use this one, and build none")
parser.add_argument("--fps", type=float, default=10)
parser.add_argument("--picture-check", action="store_true")
parser.add_argument("--without", choices=WITHOUT, nargs="+", default=["nothing"])
parser.add_argument("--reliability", type=Path, help="write the plot here")
arguments = parser.parse_args()

parts, judged = pretrained.engine_parts(arguments.engine, "gabor", MODELS), []
for scene in arguments.scenes:
    if arguments.gallery:
        gallery = Gallery.load(arguments.gallery)
    else:
        gallery = read_household(read_people_folder(scene / "enrol"), parts).gallery()
    for part in arguments.without:
        with ExitStack() as stack:
            for name, value in WITHOUT[part].items():
                stack.enter_context(patch(f"doorsight.{name}", value))
            score, visits = run(scene, gallery)
        judged += claims(scene, gallery, visits)
        print(json.dumps({"scene": scene.name, "without": part} | score), flush=True)
if arguments.reliability:
    reliability_plot(*zip(*judged, strict=True)).savefig(arguments.reliability)
