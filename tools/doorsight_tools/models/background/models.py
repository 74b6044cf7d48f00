"""Makes every fitted file in models/ from one folder of people."""

import hashlib
import json
from collections import Counter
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
from doorsight_tools.terminal import counted

FIT_OPTIONS = {
    "sface": FitOptions(128, 0.8, Cohort(0.5, 1.0), 0.1),
    "gabor": FitOptions(256, 0.15, Cohort(2.5, 1.4), 0.7, gabor.mirror_order()),
    "dog": FitOptions(256, 0.3, Cohort(2.5, 1.4), 0.7),
}
LEAST_PEOPLE = 300
"""With fewer, the rare scores are guesswork, and one person might be made out in the aggregates."""


def fit_models(people: Path, out: Path, hybrid: EngineParts, say: Callable[[str], None]) -> None:
    photos, detector = sorted(people.glob("*/*.jpg")), Engine(hybrid).detector
    found = {photo: face for photo in photos if (face := central_face(photo, detector))}
    usable = sum(count > 1 for count in Counter(photo.parent for photo in found).values())
    if usable < LEAST_PEOPLE:
        raise DoorsightError(
            f"{people} holds {counted(usable, 'person')} with two usable photographs, and {LEAST_PEOPLE} are needed;"
            " give each a folder of .jpg files with the face in the middle"
        )
    out.mkdir(parents=True, exist_ok=True)
    say(f"fitting landmarks on {len(found)} photographs")
    faces = [replace(face, face=detector.refine(face.patch, face.face)) for face in found.values()]
    steps = fit_landmark_steps(faces, np.random.default_rng(0)).astype(np.float16)

    files, used = {"landmarks.steps": pack(steps)}, {}
    classic = EngineParts("classic", "gabor", landmark_steps=steps.astype(np.float32))
    engines = hybrid, classic, replace(classic, features="dog")
    say("walking them past cameras")
    for parts, surveyed in zip(engines, survey(list(found), engines), strict=True):
        features = parts.view_features
        say(f"fitting and calibrating {features}")
        files[f"{features}.background"] = _packed(fit_background(surveyed, FIT_OPTIONS[features]))
        used[features] = {"photographs": len(surveyed), "passages": sum(len(photo.walks) for photo in surveyed)}
    files["provenance.json"] = _provenance(list(found), used, files)
    # Only now, since the classic statistics are no good with other landmarks than their own.
    for name, content in files.items():
        (out / name).write_bytes(content)
    say(f"wrote {', '.join(files)} in {out}")


def _packed(background: Background) -> bytes:
    whitening = replace(background.whitening, matrix=background.whitening.matrix.astype(np.float16))
    return pack(replace(background, whitening=whitening))


def _provenance(photos: Sequence[Path], used: dict[str, dict[str, int]], files: dict[str, bytes]) -> bytes:
    record = {
        "command": "doorsight fit-background PEOPLE_DIR -o models",
        "versions": {package: version(package) for package in ("doorsight", "numpy", "opencv-python-headless")},
        "people": len({photo.parent for photo in photos}),
        "photographs": len(photos),
        "photographs_sha256": hashlib.sha256(b"".join(photo.read_bytes() for photo in photos)).hexdigest(),
        "used": used,
        "sha256": {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)},
    }
    return f"{json.dumps(record, indent=2)}\n".encode()
