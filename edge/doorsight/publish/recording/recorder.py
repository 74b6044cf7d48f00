"""Keeps a few face crops and the verdict of each visit, for review."""

import logging
import queue
import threading
import uuid
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from doorsight.base.arrays import Image
from doorsight.gallery.file import Person
from doorsight.publish.recording.store import SWEEP_PAUSE_S, VisitStore
from doorsight.publish.recording.visit_file import NEVER_TO_NAME, Crop, Nearness, RecordedVisit
from doorsight.settings import Settings
from doorsight.vision import crops
from doorsight.visits.tracklet import Tracklet

log = logging.getLogger(__name__)

JPEG_QUALITY, NEAREST_PEOPLE = 95, 3
MOST_WAITING, CLOSE_TIMEOUT_S = 64, 5


class VisitRecorder:
    """Writes from a thread of its own, so that a slow, full or missing disk costs recordings and nothing else."""

    def __init__(self, settings: Settings) -> None:
        self._door = settings.door
        self._store = VisitStore(
            Path(settings.visits_dir), settings.visits_max_mb * 1e6, settings.visits_max_days * 86400
        )
        self._people: Sequence[Person] = ()
        self._measured_by = ""
        self._failing = False
        self._waiting: queue.SimpleQueue[RecordedVisit | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def record(self, tracklet: Tracklet) -> None:
        if tracklet.people is not self._people:  # another gallery, whose features may be of another kind
            self._people, self._measured_by = tracklet.people, uuid.uuid4().hex
        if self._waiting.qsize() < MOST_WAITING:
            self._waiting.put(_recording(tracklet, self._door, self._measured_by))
        else:
            self._complain("the disk does not keep up")

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join(CLOSE_TIMEOUT_S)

    def _work(self) -> None:
        while True:
            try:
                pause_s = self._store.sweep_if_due()
            except OSError as error:
                self._complain(error.strerror)
                pause_s = SWEEP_PAUSE_S
            try:
                if (visit := self._waiting.get(timeout=pause_s)) is None:
                    return
                self._store.add(visit)
            except queue.Empty:
                continue
            except OSError as error:
                self._complain(error.strerror)
            else:
                if self._failing:
                    log.info("recording visits again")
                self._failing = False

    def _complain(self, cause: str | None) -> None:
        if not self._failing:
            log.warning("cannot record visits in %s (%s); check visits_dir and its disk", self._store.folder, cause)
        self._failing = True


def _recording(tracklet: Tracklet, door: str, measured_by: str) -> RecordedVisit:
    visit, match = tracklet.visit, tracklet.visit.match
    labels = dict(enumerate([*(person.name for person in tracklet.people), NEVER_TO_NAME]))
    kept = [
        Crop(
            _jpeg(portrait),
            float(view.quality),
            None if view.label is None else labels[view.label],
            view.features.astype("<f2").tobytes(),
        )
        for view, portrait in tracklet.portraits.items()
    ]
    if not kept:
        quality, (*_, best) = tracklet.best
        kept = [Crop(_jpeg(crops.portrait(best.patch, best.face.landmarks)), float(quality))]
    scores = match.scores if match else np.empty(0)
    verdict = visit.verdict or "unsure"
    return RecordedVisit(
        visit=visit.id,
        door=door,
        time=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        seen_s=round(float(visit.seen_s), 3),
        box=visit.box.rounded(),
        verdict=verdict,
        name=visit.person.name if visit.person else None,
        reason=tracklet.shortcoming() if verdict == "unsure" else None,
        nearest=[Nearness(labels[index], float(scores[index])) for index in np.argsort(-scores)[:NEAREST_PEOPLE]],
        nearest_probability=match.confidence if match else 0,
        measured_by=measured_by,
        crops=kept,
    )


def _jpeg(portrait: Image) -> bytes:
    return cv2.imencode(".jpg", portrait, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
