"""What reviewing each resident's first passage gains on the passages that were not reviewed.

SCENE holds enrol/, clip.mp4 and truth.csv. The truth answers in place of the person at the review page.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from measuring import BIN, MODELS, scorer

# isort: split
from doorsight.publish.recording.visit_file import read_visit, visit_files
from doorsight.vision.faces import Box
from doorsight_tools.household.answers import teaches
from doorsight_tools.household.home import Home, Recipe

SAME_MOMENT_S, LEAST_OVERLAP = 0.25, 0.3


class Truth:
    def __init__(self, path: Path) -> None:
        with path.open(newline="") as file:
            self.rows = list(csv.DictReader(file))
        self._by_second = defaultdict(list)
        for row in self.rows:
            self._by_second[int(float(row["time_s"]))].append(row)

    def first_passages(self) -> dict[str, str]:
        """Each resident's name, by the id of their first passage."""
        latest_first = sorted(self.rows, key=lambda row: -float(row["time_s"]))
        firsts = {row["name"]: row["passage"] for row in latest_first if row["name"]}
        return {passage: name for name, passage in firsts.items()}

    def passage_at(self, time_s: float, box: list[int]) -> str | None:
        near = (row for second in (-1, 0, 1) for row in self._by_second[int(time_s) + second])
        then = (row for row in near if abs(float(row["time_s"]) - time_s) <= SAME_MOMENT_S)
        overlaps = ((Box(*box).overlap(Box(*(float(row[key]) for key in "xywh"))), row["passage"]) for row in then)
        overlap, passage = max(overlaps, default=(0, None))
        return passage if overlap >= LEAST_OVERLAP else None

    def write_without(self, passages: dict[str, str], path: Path) -> None:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, self.rows[0].keys())
            writer.writeheader()
            writer.writerows(row for row in self.rows if row["passage"] not in passages)


def watch(gallery: Path, clip: Path, *options: object) -> list[dict]:
    command = [BIN / "doorsightd", "--gallery", gallery, "--source", clip, *options]
    command.append("--no-picture-check")  # rendered visitors are photographs
    return [
        json.loads(line) for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--engine", choices=["hybrid", "classic"], default="hybrid")
    parser.add_argument("--models", type=Path, default=MODELS)
    arguments = parser.parse_args()
    score, clip = scorer().score, arguments.scene / "clip.mp4"
    truth = Truth(arguments.scene / "truth.csv")
    reviewed = truth.first_passages()

    with tempfile.TemporaryDirectory() as folder:
        people, visits, gallery, rest = (Path(folder, name) for name in ("people", "visits", "gallery", "rest.csv"))
        os.environ["DOORSIGHT_CACHE"] = folder
        shutil.copytree(arguments.scene / "enrol", people)
        truth.write_without(reviewed, rest)

        def report(stage: str, events: list[dict]) -> None:
            others = [event for event in events if truth.passage_at(event["seen_s"], event["box"]) not in reviewed]
            print(json.dumps({"stage": stage} | score(rest, others)), flush=True)

        home = Home(people, gallery, recipe=Recipe(arguments.engine, "gabor", arguments.models))
        home.adopt(home.propose(home.survey()))
        report("before", watch(gallery, clip, "--visits-dir", visits))

        taught = set()
        for path in visit_files(visits):
            visit = read_visit(path)
            if teaches(visit) and (name := reviewed.get(truth.passage_at(visit.seen_s, visit.box))):
                taught.add(home.answer({path.stem: path}, {path.stem: None}, name))
        home.adopt(home.propose(home.survey()))
        print(json.dumps({"stage": "review", "residents": len(reviewed), "with_a_usable_visit": len(taught)}))
        report("after", watch(gallery, clip))


if __name__ == "__main__":
    main()
