"""Keeps a few face crops and the verdict of each visit, for review."""

import logging
import queue
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from doorsight.base.arrays import sigmoid
from doorsight.base.images import jpeg
from doorsight.doorway import EndedVisit
from doorsight.gallery.person import Person
from doorsight.publish.recording.store import SWEEP_PAUSE_S, VisitStore
from doorsight.publish.recording.visit_file import Crop, Nearness, RecordedVisit
from doorsight.settings import Settings
from doorsight.visits.announcer import local_time

log = logging.getLogger(__name__)

JPEG_QUALITY, NEAREST_PEOPLE, MOST_CROPS = 95, 3, 5
LEAST_QUALITY = 0.2
"""A poorer crop is shown in a review, but nothing is learnt from it."""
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

    def record(self, ended: EndedVisit) -> None:
        if ended.people is not self._people:  # another gallery, whose features may be of another kind
            self._people, self._measured_by = ended.people, uuid.uuid4().hex
        if self._waiting.qsize() < MOST_WAITING:
            self._waiting.put(_recording(ended, self._door, self._measured_by))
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


def _recording(ended: EndedVisit, door: str, measured_by: str) -> RecordedVisit:
    visit, names = ended.visit, [person.name for person in ended.people]
    ratios, verdict = visit.match.log_ratios[: len(names)], visit.verdict or "unsure"
    return RecordedVisit(
        visit=visit.id,
        door=door,
        time=local_time(visit.last),
        seen_s=round(float(visit.last.time_s), 3),
        box=visit.last.box.rounded(),
        verdict=verdict,
        name=None if visit.named is None else names[visit.named],
        reason=visit.reason if verdict == "unsure" else None,
        nearest=[Nearness(names[index], float(ratios[index])) for index in np.argsort(-ratios)[:NEAREST_PEOPLE]],
        nearest_probability=float(sigmoid(visit.match.name_odds)),
        measured_by=measured_by,
        crops=[
            Crop(
                jpeg(portrait, JPEG_QUALITY),
                min(view.quality, 1),
                features=view.features.astype("<f2").tobytes() if view.quality >= LEAST_QUALITY else b"",
            )
            for view, portrait in sorted(ended.portraits.items(), key=lambda item: -item[0].quality)[:MOST_CROPS]
        ],
    )
