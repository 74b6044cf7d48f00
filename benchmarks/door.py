"""Scores scenes, with parts of the pipeline switched off on request, and plots how true `confidence` is."""

import argparse
import csv
import json
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from measuring import MODELS, scorer

# isort: split
from doorsight import Doorway, Gallery
from doorsight.capture.recorded import VideoFile
from doorsight.vision.engine import Engine
from doorsight.visits.tracklet import Tracklet
from doorsight_tools.evaluation.plots import reliability_plot
from doorsight_tools.gallery.enrolment.folder import read_people_folder
from doorsight_tools.gallery.enrolment.household import read_household
from doorsight_tools.models import pretrained

WITHOUT = {
    "nothing": {},
    "discard": {"visits.matcher.LEAST_SUPPORT": 0},
    "fusion": {"vision.features.restoration.FUSED_SPAN_S": 0},
    "selection": {
        f"recognition.views.{name}": value
        for name, value in [
            ("QUALITY_POWER", 0),
            ("SET_SIZE", 99),
            ("STEP", -1),
            ("LARGE_STEP", -1),
            ("LEAST_QUALITY", 0),
            ("FIRST_QUALITY", 0),
        ]
    },
    "sets": {"recognition.views.SET_SIZE": 1},
    "covariances": {"recognition.views.MOST_AXES": 0},
    "gabor": {"visits.tracklet.JUMP_SHARE": -99, "visits.tracklet.REDUNDANT_LIKENESS": 2},
}


def run(scene: Path, gallery: Gallery) -> tuple[dict, list[Tracklet]]:
    tracklets: list[Tracklet] = []
    doorway = Doorway(gallery, on_visit_end=tracklets.append)
    with patch.object(Engine, "view_features", autospec=True, side_effect=Engine.view_features) as views:
        frames = VideoFile(scene / "clip.mp4", 10).frames()
        events = [event for frame in frames for event in doorway.process(frame.image, frame.time_s)] + doorway.flush()
    score = scorer().score(scene / "truth.csv", [json.loads(event.to_json()) for event in events])
    return score | {"views": views.call_count}, tracklets


def claims(scene: Path, tracklets: list[Tracklet]) -> list[tuple[float, bool]]:
    """For each visit, named or not: the confidence in its best resident, and whether that was who came."""
    overlap, rows = scorer().overlap, defaultdict(list)
    with (scene / "truth.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            rows[round(float(row["time_s"]), 1)].append(row)
    return [
        (match.confidence, tracklet.people[match.best].name == row["name"])
        for tracklet in tracklets
        if (match := tracklet.visit.match)
        for row in rows[round(tracklet.visit.seen_s, 1)]
        if overlap(tracklet.visit.box, [float(row[key]) for key in "xywh"]) > 0.3
    ]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenes", type=Path, nargs="+")
parser.add_argument("--engine", choices=["hybrid", "classic"], default="hybrid")
parser.add_argument("--without", choices=WITHOUT, nargs="+", default=["nothing"])
parser.add_argument("--reliability", type=Path, help="write the plot here")
arguments = parser.parse_args()

parts, judged = pretrained.engine_parts(arguments.engine, "gabor", MODELS), []
for scene in arguments.scenes:
    household = read_household(read_people_folder(scene / "enrol"), parts)
    for part in arguments.without:
        with ExitStack() as stack:
            for name, value in WITHOUT[part].items():
                stack.enter_context(patch(f"doorsight.{name}", value))
            score, tracklets = run(scene, household.gallery())
        judged += claims(scene, tracklets)
        print(json.dumps({"scene": scene.name, "without": part} | score), flush=True)
if arguments.reliability:
    reliability_plot(*zip(*judged, strict=True)).savefig(arguments.reliability)
