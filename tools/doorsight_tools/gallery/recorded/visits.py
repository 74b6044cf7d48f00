"""Reads a folder of recorded visits, and makes their views comparable."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from doorsight.base.arrays import Array, Image, unit
from doorsight.errors import DoorsightError
from doorsight.publish.recording.visit_file import Crop, RecordedVisit, read_visit
from doorsight.recognition.views import View, ViewSet
from doorsight.vision.crops import PORTRAIT_SIDE
from doorsight.vision.engine import Engine, EngineParts
from doorsight_tools.gallery.training.samples import portrait_sighting
from doorsight_tools.models import pretrained

SAME_MEASURE = 0.9
"""JPEG moves a view's features less than this cosine allows. Another engine's are not even close."""


@dataclass(frozen=True, eq=False)
class LoadedVisit:
    path: Path
    record: RecordedVisit
    views: ViewSet
    """Empty if the face was too poor to match, and so to learn from."""

    @property
    def id(self) -> str:
        return self.path.stem


def portrait_of(crop: Crop, visit: RecordedVisit) -> Image:
    image = cv2.imdecode(np.frombuffer(crop.jpeg or b"\0", np.uint8), cv2.IMREAD_COLOR)
    if image is None or image.shape[:2] != (PORTRAIT_SIDE, PORTRAIT_SIDE):
        raise DoorsightError(f"a picture of the visit {visit.visit} is damaged; discard the visit")
    return image


class VisitLoader:
    """Trusts the daemon's features where one visit shows that they are this engine's, which spares minutes."""

    def __init__(self, parts: EngineParts) -> None:
        self._engine, self._background = Engine(parts), pretrained.background(parts.view_features)
        self._trusted: dict[str, bool] = {}

    def load(self, path: Path) -> LoadedVisit:
        record = read_visit(path)
        return LoadedVisit(path, record, ViewSet(self._views(record)))

    def _views(self, visit: RecordedVisit) -> Sequence[View]:
        crops = [crop for crop in visit.crops if crop.features]
        if crops and visit.measured_by not in self._trusted:
            # The daemon measures every other view in its mirror image.
            stored, fresh = _stored(crops[0]), np.array([self._fresh(crops[0], visit, flip) for flip in (False, True)])
            self._trusted[visit.measured_by] = len(stored) == fresh.shape[1] and max(fresh @ stored) >= SAME_MEASURE
        return [
            View(_stored(crop) if self._trusted[visit.measured_by] else self._fresh(crop, visit), crop.quality)
            for crop in crops
        ]

    def _fresh(self, crop: Crop, visit: RecordedVisit, mirrored: bool = False) -> Array:
        portrait = portrait_of(crop, visit)
        features = self._engine.view_features(portrait, mirrored)
        return self._background.view(features, portrait_sighting(portrait).cues, crop.quality).features


def _stored(crop: Crop) -> Array:
    return unit(np.frombuffer(crop.features, "<f2", len(crop.features) // 2).astype(np.float32))
