"""From a gallery of nobody: name one day's visits, rebuild, and count who is named on other days.

NUAA_DIR is the NUAA Photograph Imposter Database (Tan, Li, Liu and Jiang, 2010), whose ClientRaw folder holds webcam
takes of the same people weeks apart. Each stretch of a take is played to the daemon as a visit, with default settings.
People who appear on one day only are the strangers. The file names answer in place of the person at the page.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from measuring import BIN, MODELS

# isort: split
import cv2

from doorsight.publish.recording.visit_file import read_visit, visit_files
from doorsight_tools.household.answers import teaches
from doorsight_tools.household.home import Home, Recipe

CAMERA_FPS, LEAST_SPACING, SCALE = 20, 4, 0.4
"""At this scale the faces are as large as at a door."""
VISIT_FRAMES = 20


def stretches(person: Path) -> dict[str, list[list[Path]]]:
    """By day. A file's name is PERSON_GLASSES_POSE_DAY_FRAME."""
    takes: dict[tuple[str, ...], list[tuple[int, Path]]] = defaultdict(list)
    for number, path in sorted((int(path.stem.split("_")[4]), path) for path in person.glob("*.jpg")):
        take = takes[tuple(path.stem.split("_")[1:4])]
        if not take or number >= take[-1][0] + LEAST_SPACING:
            take.append((number, path))
    days = defaultdict(list)
    for (*_, day), take in sorted(takes.items()):
        for start in range(0, len(take) - VISIT_FRAMES + 1, VISIT_FRAMES):
            days[day].append([path for _, path in take[start : start + VISIT_FRAMES]])
    return dict(sorted(days.items()))


def play(gallery: Path, frames: list[Path], *options: object) -> str:
    """The name that the door gave, or else its last verdict."""
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(frames):
            small = cv2.resize(cv2.imread(str(path)), None, fx=SCALE, fy=SCALE, interpolation=cv2.INTER_AREA)
            cv2.imwrite(f"{folder}/{number:03}.png", small)
        command = [BIN / "doorsightd", "--gallery", gallery, "--source", folder]
        command += ["--fps", str(CAMERA_FPS / LEAST_SPACING), "--log-level", "warning", *options]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    verdicts = [event for event in map(json.loads, lines) if event["event_type"] not in ("left", "waiting")]
    names = [event["name"] for event in verdicts if event["name"]]
    if names or not verdicts:
        return names[0] if names else "no event"
    return " ".join(filter(None, [verdicts[-1]["event_type"], verdicts[-1].get("reason")]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nuaa_dir", type=Path)
    parser.add_argument("--engine", choices=["hybrid", "classic"], default="hybrid")
    parser.add_argument("--models", type=Path, default=MODELS)
    arguments = parser.parse_args()
    everyone = {folder.name: stretches(folder) for folder in sorted((arguments.nuaa_dir / "ClientRaw").glob("[0-9]*"))}
    residents = [name for name, days in everyone.items() if len(days) > 1]
    counts: dict[str, Counter[str]] = defaultdict(Counter)

    with tempfile.TemporaryDirectory() as folder:
        os.environ["DOORSIGHT_CACHE"] = folder
        (people := Path(folder, "people")).mkdir()
        home = Home(people, Path(folder, "home.gallery"), recipe=Recipe(arguments.engine, "gabor", arguments.models))
        home.adopt(home.propose(home.survey()))
        for name in residents:
            for frames in everyone[name].pop(min(everyone[name])):
                said = play(home.gallery, frames, "--visits-dir", Path(folder, name))
                counts["first day, on a gallery of nobody"][said] += 1
        for name in residents:
            visits = {path.stem: path for path in visit_files(Path(folder, name)) if teaches(read_visit(path))}
            counts["visits answered"][name] = len(visits)
            if visits:
                home.answer(visits, dict.fromkeys(visits), name, new=True)
        home.adopt(home.propose(home.survey()))
        for name, days in everyone.items():
            for frames in (frames for day in days.values() for frames in day):
                said = play(home.gallery, frames)
                outcome = "named" if said == name else "wrong name" if said in residents else said
                for group in [f"{name}, other days", "residents, other days"] if name in residents else ["strangers"]:
                    counts[group][outcome] += 1
    for group, outcomes in counts.items():
        print(f"{group}: {outcomes.total()} {dict(outcomes)}")


if __name__ == "__main__":
    main()
