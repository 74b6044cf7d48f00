"""What the tests of learning from the door share."""

import os
import shutil
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import cv2
from click.testing import CliRunner

from doorsight.gallery.file import Gallery
from doorsight.publish.recording.visit_file import Crop, Nearness, RecordedVisit, read_visit, visit_files
from doorsight.service.command import TOOLS_EXTRA
from doorsight.vision.engine import Engine
from doorsight_tools.cli import doorsight
from doorsight_tools.gallery.enrolment.finding import faces_of
from doorsight_tools.household.home import Home, Recipe
from doorsight_tools.models import pretrained
from doorsight_tools.simulation.demo.orl import orl_photographs
from support import ROOT, doorsightd

ORL = list(orl_photographs().values())
ADA, BEN, CLEO, VISITOR = ORL[0], ORL[1], ORL[2], ORL[9]

WITHOUT_TOOLS = f"""#!{sys.executable}
import sys
sys.path[:0] = {[str(ROOT / "edge"), str(ROOT / "tools")]}  # ssh passes on no PYTHONPATH
sys.modules.update(dict.fromkeys({sorted(TOOLS_EXTRA)}))
from doorsight_tools.cli import main
main()
"""


def base_install(folder: Path) -> Path:
    """A `doorsight` command that cannot import anything of the tools extra."""
    program = folder / "doorsight"
    program.write_text(WITHOUT_TOOLS)
    program.chmod(0o755)
    return program


@cache
def recorded(gallery: Path, clip: Path) -> tuple[Path, list[dict]]:
    """The folder that the daemon recorded the clip's visits in, and its events. Copy it before changing it."""
    folder = gallery.parent / "recorded"
    return folder, doorsightd(
        "--gallery", gallery, "--source", clip, "--visits-dir", folder / "front", "--no-picture-check"
    )


def visits_in(folder: Path) -> dict:
    return {path: read_visit(path) for path in visit_files(folder) if path.stat().st_size}


def contents(folder: Path) -> dict:
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def eventually(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


def stop(process: subprocess.Popen) -> None:
    process.kill()
    process.communicate()


def cli(*arguments, input=None) -> str:
    """What `doorsight` printed. It runs in this process, which spares a second of imports, and raises its errors."""
    result = CliRunner().invoke(
        doorsight, [*map(str, arguments)], input=input, catch_exceptions=False, standalone_mode=False
    )
    return result.output


def make_home(folder: Path, **albums) -> Home:
    for name, photos in albums.items():
        (folder / "people" / name).mkdir(parents=True)
        for photo in photos:
            shutil.copy(photo, folder / "people" / name)
    for name in ("people", "visits/front"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    recipe = Recipe(models=Path(os.environ["DOORSIGHT_MODELS"]))
    return Home(folder / "people", folder / "home.gallery", folder / "visits", recipe=recipe)


def ids_in(gallery) -> dict:
    return {person.name: person.id for person in Gallery.load(gallery).people}


_engine = cache(Engine)


@cache
def _portrait(photo: Path):
    parts = pretrained.engine_parts("hybrid", "gabor", Path(os.environ["DOORSIGHT_MODELS"]))
    return next(faces_of(photo, _engine(parts)))[-1]


def make_visit(visits: Path, photo: Path, name=None, *, light=1.0, age_s=0, door="front", **fields) -> Path:
    """As a daemon with another engine would have recorded it, so that its features are measured again."""
    jpeg = cv2.imencode(".jpg", cv2.convertScaleAbs(_portrait(photo), alpha=light))[1].tobytes()
    ended = datetime.now(UTC) - timedelta(seconds=age_s)
    given = {
        "verdict": "recognized" if name else "unsure",
        "reason": None if name else "ambiguous",
        "nearest": [Nearness(name or "Ben", 6 if name else -3)],
        "nearest_probability": 0.99 if name else 0,
        "crops": [Crop(jpeg, 0.4 + 0.3 * light, name, b"\0\x3c")],
    }
    fixed = {"door": door, "seen_s": 1, "box": (0, 0, 50, 60), "measured_by": "another engine"}
    visit = RecordedVisit(visit=uuid.uuid4().hex, time=ended.isoformat(), name=name, **fixed, **given | fields)
    (visits / door).mkdir(parents=True, exist_ok=True)
    path = visits / door / f"{ended:%Y%m%dT%H%M%SZ}-{visit.visit}.visit"
    path.write_bytes(visit.encode())
    return path


def say(home: Home, to, *paths, was=None):
    return home.answer({path.stem: path for path in paths}, {path.stem: was for path in paths}, to, new=True)
