"""Makes every fitted file in models/ from one folder of people."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from doorsight.base.packing import pack
from doorsight.errors import DoorsightError
from doorsight.recognition.background import Background
from doorsight.recognition.evidence import Cohort
from doorsight.vision.engine import Engine, EngineParts
from doorsight.vision.features import gabor
from doorsight_tools.models.background.fit import FitOptions, fit_background
from doorsight_tools.models.background.landmarks import fit_landmark_steps
from doorsight_tools.models.background.survey import central_face, survey

FIT_OPTIONS = {
    "sface": FitOptions(128, 0.8, Cohort(0.5, 1.0), 0.1),
    "gabor": FitOptions(256, 0.15, Cohort(2.5, 1.4), 0.7, gabor.mirror_order()),
    "dog": FitOptions(256, 0.3, Cohort(2.5, 1.4), 0.7),
}
LEAST_PEOPLE = 300
"""With fewer, the rare scores are guesswork, and one person might be made out in the aggregates."""


def fit_models(people: Path, out: Path, hybrid: EngineParts, say: Callable[[str], None]) -> None:
    photos = sorted(people.glob("*/*.jpg"))
    if len({photo.parent for photo in photos}) < LEAST_PEOPLE:
        raise DoorsightError(
            f"{people} needs at least {LEAST_PEOPLE} folders, each with .jpg photographs of one person"
        )
    out.mkdir(parents=True, exist_ok=True)
    say(f"fitting landmarks on {len(photos)} photographs")
    detector = Engine(hybrid).detector
    found = filter(None, (central_face(photo, detector) for photo in photos))
    faces = [replace(face, face=detector.refine(face.patch, face.face)) for face in found]
    steps = fit_landmark_steps(faces, np.random.default_rng(0)).astype(np.float16)
    (out / "landmarks.steps").write_bytes(pack(steps))

    used = {}
    classic = EngineParts("classic", "gabor", landmark_steps=steps.astype(np.float32))
    engines = hybrid, classic, replace(classic, features="dog")
    say("walking them past cameras")
    for parts, surveyed in zip(engines, survey(photos, engines), strict=True):
        features = parts.view_features
        say(f"fitting and calibrating {features}")
        save_background(fit_background(surveyed, FIT_OPTIONS[features]), out / f"{features}.background")
        used[features] = {"photographs": len(surveyed), "passages": sum(len(photo.walks) for photo in surveyed)}
    _write_provenance(photos, used, out)


def save_background(background: Background, path: Path) -> None:
    whitening = replace(background.whitening, matrix=background.whitening.matrix.astype(np.float16))
    path.write_bytes(pack(replace(background, whitening=whitening)))


def _write_provenance(photos: Sequence[Path], used: dict[str, dict[str, int]], out: Path) -> None:
    fitted = sorted([*out.glob("*.background"), *out.glob("*.steps")])
    record = {
        "command": "doorsight fit-background PEOPLE_DIR -o models",
        "versions": {package: version(package) for package in ("doorsight", "numpy", "opencv-python-headless")},
        "people": len({photo.parent for photo in photos}),
        "photographs": len(photos),
        "photographs_sha256": hashlib.sha256(b"".join(photo.read_bytes() for photo in photos)).hexdigest(),
        "used": used,
        "sha256": {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in fitted},
    }
    (out / "provenance.json").write_text(json.dumps(record, indent=2) + "\n")
